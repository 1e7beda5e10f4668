"""The real coding agents, each against a mock model. `.ci/run clients` installs them, and runs this as root."""

import isolation
import pytest
from clients import ClaudeCode, Codex, CodexCodeMode, Copilot, Gemini, Opencode
from machine import Machine

isolation.enter()

CLIENTS = [ClaudeCode, Codex, Gemini, Copilot, Opencode]
IN_EVERY_MODE = [*CLIENTS, CodexCodeMode]

RULES = """
builtin = "permissions"
[config]
default = "abstain"
read.deny = ["private"]
write.deny = ["locked"]
write.ask = ["review"]
"""


def under(*clients):
    """Runs a test under each of these. Those of one client run in one worker, so that they can share a session."""
    each = [pytest.param(kind, id=kind.__name__, marks=pytest.mark.xdist_group(kind.__name__)) for kind in clients]
    return pytest.mark.parametrize("kind", each, scope="module")


def set_up(kind):
    """A client on a machine of its own, whose project has the folders that RULES names."""
    client = kind(Machine())
    for folder in ("private", "locked", "review", "sub"):
        client.machine.make_folder(client.project / folder)
    return client


def guard(client):
    """Installs the starter folder and RULES for the user."""
    client.machine.callward("init")
    client.machine.write(client.machine.policies / "rules.toml", RULES)
    client.install()
    return client


@pytest.fixture
def client(kind):
    client = set_up(kind)
    yield client
    client.machine.remove()


@pytest.fixture
def guarded(client):
    return guard(client)
