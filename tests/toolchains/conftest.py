"""Builds policies with the real toolchains, as an author would. A missing one is a failure."""

import json
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "policies/examples"
MAIN_FILES = {
    "rust": "src/lib.rs",
    "python": "policy.py",
    "js": "policy.js",
    "ts": "policy.ts",
    "go": "policy.go",
    "c": "policy.c",
}


class Project:
    """A folder that `callward new` made, outside the checkout."""

    def __init__(self, parent, language):
        self.language = language
        self.folder = parent / "refund-guard"
        subprocess.run(["callward", "new", self.folder.name, "--lang", language], cwd=parent, check=True)

    def run(self, *words, status=0, stdin=""):
        done = subprocess.run(words, cwd=self.folder, input=stdin, capture_output=True, text=True, timeout=900)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def build(self, source):
        (self.folder / MAIN_FILES[self.language]).write_text(source)
        self.run("callward", "build")
        return self

    def settings(self, text):
        (self.folder / "policies/refund-guard.toml").write_text(text)

    def judge(self, *events):
        lines = self.run("callward", "eval", "--explain", stdin=json.dumps(events)).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def call(self, name, **arguments):
        return self.judge({"type": "tool_call", "data": {"name": name, "arguments": arguments}})[0]


@pytest.fixture(scope="session")
def new(tmp_path_factory):
    return lambda language: Project(tmp_path_factory.mktemp(language), language)
