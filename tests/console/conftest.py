"""The console, in Debian's Chromium, on each kind of store."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from machine import Machine
from playwright.sync_api import expect, sync_playwright

sys.path.append(str(Path(__file__).parent.parent / "postgres"))
from postgres_server import server as server

expect.set_options(timeout=30_000)

# Playwright turns off Chromium's own background traffic too. The name is for the tests behind a proxy.
FLAGS = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP *.test 127.0.0.1"]


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium") or "chromium", args=FLAGS)


@pytest.fixture(params=["sqlite", "postgres"])
def machine(request, tmp_path, browser):
    """A machine with the starter folder and a store, on which no console runs yet."""
    if request.param == "sqlite":
        store = os.fspath(tmp_path / "store.db")
    else:
        store = request.getfixturevalue("server").new_database()
    machine = Machine(tmp_path, store, browser)
    yield machine
    machine.close()


@pytest.fixture
def page(machine):
    """The inbox of `olga`, who has started the console."""
    return machine.sign_in(machine.start())
