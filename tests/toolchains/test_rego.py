"""A Rego file gets the verdicts and the values that the real OPA gives it."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import tomllib
from conftest import EXAMPLES

FAILS = "an error"
UNDEFINED = "undefined"
EXPRESSIONS = [
    line.partition(" => ")[::2]
    for line in (Path(__file__).parent / "rego_expressions.txt").read_text().splitlines()
    if line and not line.startswith("#")
]


def run(*words, stdin):
    return subprocess.run(words, input=json.dumps(stdin), capture_output=True, text=True, timeout=300)


def steps_of(folder, events):
    """What the folder's one policy said of each event."""
    done = run("callward", "eval", "--explain", "--policies", folder, stdin=events)
    assert done.returncode == 0, done.stderr
    return [json.loads(line)["policies"][0] for line in done.stdout.splitlines()]


def opa(query, *files, given=None):
    data = [word for file in files for word in ("--data", file)]
    done = run("opa", "eval", "--strict-builtin-errors", "--stdin-input", *data, query, stdin=given or {})
    answer = json.loads(done.stdout)
    if "errors" in answer:
        assert answer["errors"][0]["code"].startswith("eval_"), answer
        return FAILS
    return answer["result"][0]["expressions"][0]["value"] if answer else UNDEFINED


def events_of(scenarios):
    for scenario in scenarios["scenario"]:
        for step in scenario["steps"]:
            if "shell" in step:
                call = {"name": "Bash", "arguments": {"command": step["shell"]}}
            elif "fetch" in step:
                call = {"name": "WebFetch", "arguments": {"url": step["fetch"]}}
            elif "call" in step and step.get("cause") != "invalid_arguments":
                call = {"name": step["call"], "arguments": step.get("arguments", {})}
            else:
                continue
            context = {"workspace": "/workspace", **scenario.get("context", {}), **step.get("context", {})}
            yield {"type": "tool_call", "data": call, "context": context}


def data_of(folder):
    settings = tomllib.loads((folder / f"{folder.name}.toml").read_text())
    data = settings.get("config", {})
    for key, name in settings["data"].items():
        text = (folder / name).read_text()
        data[key] = json.loads(text) if name.endswith(".json") else [x for x in text.splitlines() if x[0] != "#"]
    return data


def verdict_of(rules):
    if rules == FAILS:
        return FAILS
    if rules.get("deny") or rules.get("allow") is False:
        return "DENY"
    if rules.get("ask"):
        return "ASK"
    return "ALLOW" if rules.get("allow") else "ABSTAIN"


@pytest.mark.parametrize("folder", sorted((EXAMPLES / "rego").iterdir()), ids=lambda folder: folder.name)
def test_each_example_gets_opas_verdicts(folder, tmp_path):
    events = list(events_of(tomllib.loads((folder / f"{folder.name}.test.toml").read_text())))
    (tmp_path / "echo").mkdir()
    for catalogue in folder.glob("callward.toml"):
        shutil.copy(catalogue, tmp_path / "echo")
    (tmp_path / "echo/echo.rego").write_text("package echo\nallow if print(json.marshal(input))")
    inputs = [json.loads(step["output"][step["output"].index("{") :]) for step in steps_of(tmp_path / "echo", events)]
    (tmp_path / "data.json").write_text(json.dumps(data_of(folder)))

    files = [folder / f"{folder.name}.rego", tmp_path / "data.json"]
    theirs = [verdict_of(opa(f"data.{folder.name}", *files, given=given)) for given in inputs]
    ours = [FAILS if "fault" in step else step.get("result") or "ABSTAIN" for step in steps_of(folder, events)]
    assert ours == theirs
    assert len(set(ours)) >= 3


def test_each_expression_has_opas_value(tmp_path):
    """`of(VALUE)` hides a value's type from OPA's checker, as `input` does."""
    rules = [
        f'deny contains json.marshal([value]) if {{ input.target == "{number}"; value := {text} }}'
        for number, (text, _) in enumerate(EXPRESSIONS)
    ]
    module = "package p\nof(value) := json.unmarshal(json.marshal(value))\n"
    (tmp_path / "p.rego").write_text(module + "\n".join(rules))
    (tmp_path / "p.toml").write_text("on = ['tool_call']")
    events = [{"type": "tool_call", "data": {"name": str(number)}} for number in range(len(EXPRESSIONS))]

    differences = []
    for number, step in enumerate(steps_of(tmp_path, events)):
        ours = FAILS if "fault" in step else json.loads(step["reason"])[0] if "reason" in step else UNDEFINED
        (tmp_path / ".one.rego").write_text(module + rules[number])
        found = opa("data.p.deny", tmp_path / ".one.rego", given={"target": str(number)})
        theirs = found if found == FAILS else json.loads(found[0])[0] if found else UNDEFINED
        text, stated = EXPRESSIONS[number]
        if ours != (json.loads(stated) if stated else theirs) or (stated and ours == theirs):
            differences.append(f"{text} is {ours}, and in OPA {theirs}")
    assert not differences, "\n".join(differences)
