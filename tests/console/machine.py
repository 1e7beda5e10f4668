"""One operator's machine: a folder, a store, a guarded agent, a console and browsers."""

import contextlib
import http.client
import http.server
import itertools
import json
import os
import re
import subprocess
import threading
import time
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

# For a test in which the kind of store plays no part.
on_one_store = pytest.mark.parametrize("machine", ["sqlite"], indirect=True)


class Machine:
    def __init__(self, folder, store, browser):
        self.folder = folder
        self.project = folder / "shop"
        self.project.mkdir()
        self.policies = folder / "policies"
        self.store = store
        self.browser = browser
        self.environment = {
            "PATH": os.environ["PATH"],
            "CALLWARD_CACHE_DIR": os.environ["CALLWARD_CACHE_DIR"],
            "CALLWARD_POLICIES": os.fspath(self.policies),
            "CALLWARD_STORE": store,
            "HOME": os.fspath(folder / "home"),
            "USER": "olga",
        }
        self.console = None
        self.url = None
        self.contexts = []
        self.page_errors = []
        self.call_ids = itertools.count()
        self.run("init", self.policies)

    def run(self, *words, stdin="", **variables):
        done = subprocess.run(
            ["callward", *words],
            input=stdin,
            env=self.environment | variables,
            cwd=self.project,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def lines(self, *words, stdin=""):
        return [json.loads(line) for line in self.run(*words, stdin=stdin).splitlines()]

    def start(self, *options, port=0, **variables):
        """Starts the console, and returns the link that it prints."""
        with open(self.folder / "console.log", "a") as log:
            self.console = subprocess.Popen(
                ["callward", "console", "--listen", f"127.0.0.1:{port}", *options],
                env=self.environment | variables,
                cwd=self.project,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        link = self.console.stdout.readline().strip()
        assert "/sign-in#" in link, self.log()
        self.url = link.split("/sign-in")[0]
        return link

    def log(self):
        return (self.folder / "console.log").read_text()

    def listening(self):
        """The address and port that the console listens on."""
        return eventually(lambda: re.findall(r"Listening on (\S+),", self.log()))[-1]

    def stop(self):
        self.console.terminate()
        self.console.communicate()
        self.console = None

    def close(self):
        for context in self.contexts:
            context.close()
        if self.console:
            self.stop()
        assert self.page_errors == []

    def invite(self, name, *options):
        return self.run("console", "invite", name, *options).strip()

    def new_page(self, **settings):
        """A page in a browser of its own. An error of its script, or a breach of its policy, fails the test."""
        context = self.browser.new_context(**settings)
        self.contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: self.page_errors.append(error.message))
        page.on("console", lambda note: "Content Security" in note.text and self.page_errors.append(note.text))
        return page

    def sign_in(self, link, **settings):
        page = self.new_page(**settings)
        page.goto(link)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
        return page

    def hook(self, command, session="s1", output=None, call_id=None):
        """Puts a call, or its output, to Codex's hook. Returns what the agent is told, which is nothing for a yes."""
        fields = {
            "hook_event_name": "PreToolUse" if output is None else "PostToolUse",
            "session_id": session,
            "cwd": os.fspath(self.project),
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_use_id": call_id or f"call-{next(self.call_ids)}",
        }
        if output is not None:
            fields["tool_response"] = output
        reply = json.loads(self.run("hook", "codex", stdin=json.dumps(fields), USER="ana") or "{}")
        return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason", reply.get("reason", ""))

    def event(self, tool, arguments, **context):
        turn = {"session": "s1", "interactive": True, "workspace": os.fspath(self.project)}
        turn |= {"actor": {"run_as": "ana"}, "home": self.environment["HOME"]}
        return {"type": "tool_call", "data": {"name": tool, "arguments": arguments}, "context": turn | context}

    def judge(self, *events):
        return self.lines("eval", stdin="".join(json.dumps(event) + "\n" for event in events))

    def records(self, kind):
        return [record for record in self.lines("log") if record["kind"] == kind]

    def request(self, method, path, headers=(), form=None):
        """One request as a program makes it, with no header but those given and `Host`."""
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=30)
        headers = dict(headers)
        if form is not None:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        connection.request(method, path, None if form is None else urlencode(form), headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def headers_of(self, page):
        """All that a signed-in page sends with a form."""
        (cookie,) = page.context.cookies()
        key = page.evaluate("localStorage.getItem('callward-key')")
        return {"Cookie": f"{cookie['name']}={cookie['value']}", "Origin": self.url, "Callward-Key": key}


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def eventually(look):
    for _ in range(1200):
        if found := look():
            return found
        time.sleep(0.05)
    raise AssertionError("it never happened")


@contextlib.contextmanager
def serving(handler, port=0, tls=None):
    """Runs a server on loopback, and gives its port."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
