"""Runs suite.toml on every adapter, and checks the manual's table against it."""

import json
import os
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import callward
import pytest
import tomllib
from conftest import TOKEN

HERE = Path(__file__).parent
CASES = tomllib.loads((HERE / "suite.toml").read_text().replace("{token}", TOKEN))["case"]

PYTHON = [sys.executable, "-m"]
# For each adapter, the heading of its column in the manual, and the command of its driver.
ADAPTERS = {
    "langchain": ("LangChain", [*PYTHON, "drivers.langchain"]),
    "pydantic-ai": ("Pydantic AI", [*PYTHON, "drivers.pydantic_ai"]),
    "google-adk": ("Google ADK", [*PYTHON, "drivers.google_adk"]),
    "claude": ("Claude Agent SDK", [*PYTHON, "drivers.claude"]),
    "openai-python": ("OpenAI, Python", [*PYTHON, "drivers.openai_agents"]),
    "omnigent": ("omnigent", [os.environ["CALLWARD_TEST_OMNIGENT"], "-m", "drivers.omnigent"]),
    "vercel-ai": ("Vercel AI SDK", ["node", "drivers/serve.js", "./ai.js"]),
    "openai-node": ("OpenAI, Node", ["node", "drivers/serve.js", "./openai-agents.js"]),
}
# Other ways to run a framework, each with the rows that the manual says do not hold for it.
ONLY_TOOLS = ["The request is judged", "The request is masked", "The answer is judged", "The answer is masked"]
ONLY_TOOLS += ["The model's calls are judged", "A tool that it cannot see is refused"]
MODES = {
    "langchain": {"async": [], "graph": ONLY_TOOLS, "async graph": ONLY_TOOLS},
    "openai-python": {"stream": []},
    "vercel-ai": {"stream": ["The answer is masked"]},
    "openai-node": {"stream": []},
}

STORE_IS_DOWN = (
    "CREATE TRIGGER down BEFORE INSERT ON records WHEN NEW.tool != '' BEGIN SELECT RAISE(ABORT, 'down'); END"
)


def as_for(case, adapter):
    instead = [fields for names, fields in case.get("instead", {}).items() if adapter in names.split()]
    return {**case, **instead[0]} if instead else case


def trials():
    for adapter in ADAPTERS:
        for mode, rows_left_out in {"": [], **MODES.get(adapter, {})}.items():
            for case in (as_for(case, adapter) for case in CASES):
                if case["runs"] and case["row"] not in rows_left_out:
                    name = ": ".join(filter(None, [adapter, mode, case["row"], case.get("name")]))
                    yield pytest.param(adapter, mode, case, id=name, marks=pytest.mark.xdist_group(adapter))


@pytest.fixture(scope="session")
def drivers():
    """Starts each driver once. It makes a new process for each run that it is sent."""
    started = {}

    def run(adapter, order):
        if adapter not in started:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            started[adapter] = subprocess.Popen(ADAPTERS[adapter][1], cwd=HERE, text=True, **pipes)
        print(json.dumps(order), file=started[adapter].stdin, flush=True)
        assert started[adapter].stdout.readline() == "0\n", "the driver failed"
        return json.loads((Path(order["folder"]) / "report.json").read_text())

    yield run
    for driver in started.values():
        driver.communicate()


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def answer_from_the_command_line(store_path, call, words):
    tool, text = call.split(" ", 1)
    approvals = callward.Store(store_path).approvals()
    (approval,) = [each for each in approvals if (each.tool["name"], each.data["arguments"]["text"]) == (tool, text)]
    verb, *options = words.split()
    subprocess.run(["callward", "approvals", verb, approval.id, "--store", store_path, *options], check=True)


def check(expected, report, folder):
    read = "\n".join(lines(folder / "read.jsonl"))
    error = report.get("error") or ""
    store = callward.Store(folder / "store.db")
    records = store.records()

    if "told" in expected:
        assert expected["told"] in read + error
    elif "stopped" in expected:
        assert expected["stopped"] in error and report.get("answer") is None
    else:
        assert error == ""
    assert sorted(report.get("paused", [])) == expected.get("paused", [])
    if "ran" in expected:
        assert sorted(lines(folder / "ran.jsonl")) == sorted(expected["ran"])
    if "answer" in expected:
        assert report["answer"] == expected["answer"]
    assert [text for text in expected.get("read", []) if text not in read] == []
    assert [text for text in expected.get("unread", []) if text in read] == []
    assert any(text in read for text in expected.get("read_any", [""]))
    if "background" in expected:
        assert expected["background"] in lines(folder / "background.jsonl")[0]
    for fields in expected.get("recorded", []):
        assert any(fields.items() <= record.items() for record in records)
    if "allowed" in expected:
        allowed = [record for record in records if (record.get("type"), record.get("result")) == ("tool_call", "ALLOW")]
        assert Counter(record["data"]["name"] for record in allowed) == expected["allowed"]
    assert len(store.approvals()) == expected.get("approvals", len(store.approvals()))
    assert len(records) == expected.get("records", len(records))


@pytest.mark.parametrize(("adapter", "mode", "case"), list(trials()))
def test_the_adapter_conforms(drivers, tmp_path, adapter, mode, case):
    store_path = tmp_path / "store.db"
    callward.Store(store_path).records()
    if case.get("fault") == "store":
        with closing(sqlite3.connect(store_path)) as connection:
            connection.execute(STORE_IS_DOWN)

    for number, run in enumerate(case["runs"]):
        for call, words in run.get("commands", {}).items():
            answer_from_the_command_line(store_path, call, words)
        order = {
            **{key: value for key, value in case.items() if key not in ("runs", "instead")},
            "prompt": run.get("prompt") if number else case.get("prompt", "Go."),
            "answers": run.get("answers", {}),
            "mode": mode,
            "token": TOKEN,
            "folder": str(tmp_path),
            "policies": str(HERE / "policies"),
        }
        check(run, drivers(adapter, order), tmp_path)


def test_the_manuals_table_is_what_the_suite_finds():
    expected = {"": [heading for heading, _ in ADAPTERS.values()]}
    for case in CASES:
        cells = [as_for(case, adapter).get("cell", "Yes") for adapter in ADAPTERS]
        assert expected.setdefault(case["row"], cells) == cells

    page = (HERE.parents[1] / "docs/adapters.md").read_text()
    table = page[page.index("| | LangChain") :].split("\n\n")[0].splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in table if not line.startswith("|-")]
    assert {name: cells for name, *cells in rows} == expected
