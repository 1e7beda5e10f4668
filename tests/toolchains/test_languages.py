"""One policy in four languages gets the same decisions."""

import re
import shutil

import pytest
from conftest import MAIN_FILES, ROOT

EXAMPLES = ROOT / "policies/examples"
UNIT_TESTS = {
    "rust": [["cargo", "test"]],
    "python": [["pytest"], ["mypy", "--strict", "policy.py"]],
    "js": [["node", "--test"]],
    "c": [
        ["cc", "-g", "-Isdk", "test.c", "policy.c", "sdk/json.c", "sdk/native.c", "sdk/policy.c", "-o", "unit-test"],
        ["valgrind", "--error-exitcode=1", "./unit-test"],
    ],
}


@pytest.fixture(scope="module")
def projects(new):
    """Each language's template, tested as it comes, and then the example built in its place."""
    made = {}
    for language, main_file in MAIN_FILES.items():
        made[language] = project = new(language)
        for command in UNIT_TESTS[language]:
            project.run(*command)
        project.run("callward", "build")
        assert "3 passed, 0 failed" in project.run("callward", "test").stdout
        shutil.copytree(EXAMPLES / "refunds", project.folder / "policies", dirs_exist_ok=True)
        project.build((EXAMPLES / language / main_file).read_text())
    return made


@pytest.fixture(params=MAIN_FILES)
def project(request, projects):
    yield projects[request.param]
    shutil.copy(EXAMPLES / "refunds/refund-guard.toml", projects[request.param].folder / "policies")


@pytest.mark.parametrize("isolation", ["fresh", "reuse"])
def test_the_shared_scenarios_pass(project, isolation):
    project.settings(f"isolation = '{isolation}'\n" + (EXAMPLES / "refunds/refund-guard.toml").read_text())
    output = project.run("callward", "test").stdout
    assert "4 passed, 0 failed" in output and "No scenario reached" not in output


def test_the_decisions_are_identical(projects):
    calls = [{"cents": cents, "note": f"n{cents} 5500005555555559 é\t"} for cents in range(0, 9000, 1300)]
    events = [{"type": "tool_call", "data": {"name": "refund", "arguments": call}} for call in calls + calls]
    keys = ("result", "cause", "policy", "rule", "reason", "data")
    decisions = {}
    for language, project in projects.items():
        decisions[language] = [{key: decision.get(key) for key in keys} for decision in project.judge(*events)]
    assert {decision["result"] for decision in decisions["rust"]} == {"ALLOW", "ASK", "DENY"}
    for language in ("python", "js", "c"):
        assert decisions[language] == decisions["rust"], language


@pytest.mark.parametrize(
    ("config", "problem"),
    [
        ("budget = 1\nask_above = 2", r"toml:3: `ask_above` is more than `budget`"),
        ("budget = 2\nask_above = 1\nbudgte = 3", r"toml:4: unknown setting `budgte`"),
        ("budget = 'all'\nask_above = 1", r"refund-guard\.toml:\d"),
    ],
)
def test_a_mistake_in_the_configuration_is_shown_at_its_line(project, config, problem):
    project.settings(f"[config]\n{config}")
    assert re.search(problem, project.run("callward", "check", status=2).stderr)


def test_the_default_limits_suit_a_large_event(project):
    decision = project.call("refund", cents=1, note="word " * 200_000 + "4111111111111111")
    assert decision["result"] == "ALLOW", decision["reason"]
    assert decision["data"]["arguments"]["note"].endswith("word [card]")


def test_a_compiler_error_leaves_the_last_good_build(new):
    project = new("c")
    project.run("callward", "build")
    (project.folder / "policy.c").write_text("not C")
    project.run("callward", "build", status=1)
    project.run("callward", "test")
