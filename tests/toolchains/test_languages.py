"""One policy in six languages gets the same decisions."""

import re
import shutil

import pytest
from conftest import EXAMPLES, MAIN_FILES

UNIT_TESTS = {
    "rust": [["cargo", "test"]],
    "python": [["pytest"], ["mypy", "--strict", "policy.py"]],
    "js": [["node", "--test"]],
    "ts": [["npm", "test"]],
    "go": [["go", "vet"], ["go", "test"]],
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
    for language in projects:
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


def test_an_edit_makes_the_build_stale(project):
    main_file = project.folder / MAIN_FILES[project.language]
    source = main_file.read_text()
    main_file.write_text(source + "\n")
    assert "is stale" in project.run("callward", "test", status=2).stderr
    main_file.write_text(source)
    project.run("callward", "test")


def test_a_type_error_stops_a_typescript_build(new):
    project = new("ts")
    source = project.folder / "policy.ts"
    source.write_text(source.read_text().replace("askAbove: ask_above", "askAbove: String(ask_above)"))
    assert "policy.ts" in project.run("callward", "build", status=1).stderr


def test_a_compiler_error_leaves_the_last_good_build_which_is_not_tested(new):
    project = new("c")
    project.run("callward", "build")
    (project.folder / "policy.c").write_text("not C")
    project.run("callward", "build", status=1)
    project.run("callward", "check")
    project.run("callward", "test", status=2)


@pytest.mark.parametrize(("found", "target"), [("/sdk/lib/crt1-reactor.o", "wasip1"), ("crt1-reactor.o", "wasi")])
def test_c_is_built_for_the_target_that_has_a_library(new, found, target):
    """The script stands for a WASI SDK, or for a clang that has its library under the old name."""
    project = new("c")
    clang = project.folder / "clang"
    clang.write_text(f'#!/bin/sh\ncase $2 in -print-file-name=*) echo {found} ;; *) echo "$1"; exit 1 ;; esac\n')
    clang.chmod(0o755)
    done = project.run("env", f"CLANG={clang}", "callward", "build", status=1)
    assert f"--target=wasm32-{target}\n" in done.stderr


def test_read_only_sql_is_judged_on_a_real_parser(new):
    project = new("python")
    shutil.rmtree(project.folder / "policies")
    shutil.copytree(EXAMPLES / "sql", project.folder, dirs_exist_ok=True)
    # By its name, the dialect is a module that sqlglot imports only in the sandbox.
    source = (EXAMPLES / "sql/policy.py").read_text()
    late = 'sqlglot.parse("select 1", read="sqlite")\n    try:'
    output = project.build(source.replace("try:", late, 1)).run("callward", "test").stdout
    assert "3 passed, 0 failed" in output and "No scenario reached" not in output


def test_a_native_extension_is_named_as_the_trouble(new):
    project = new("python")
    (project.folder / "fast.cpython-311-x86_64-linux-gnu.so").write_bytes(b"")
    (project.folder / "policy.py").write_text("import fast")
    assert "fast is a native extension" in project.run("callward", "build", status=1).stderr
