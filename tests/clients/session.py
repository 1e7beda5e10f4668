"""One run of a client against the mock model: with a prompt on its command line, or on a terminal."""

import contextlib
import os
import signal
import subprocess
import threading
import time

from model import MAIN, TIMEOUT, Model


class Session:
    """What both kinds of run share."""

    def __init__(self, client):
        self.client = client
        self.machine = client.machine
        self.model = Model(client.protocol)
        client.point_at(self.model.url)

    def call(self, call):
        return self.model.main.call(call)

    def shell(self, command, **more):
        return self.call(self.client.shell(command, **more))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.model.finish()
        self.stop()
        self.model.close()


class Headless(Session):
    def __init__(self, client, *options, prompt=MAIN):
        super().__init__(client)
        self.output = self.machine.write(self.machine.top / f"tmp/output-{self.model.server.server_port}", "")
        with self.output.open("w") as output:
            words = client.headless(prompt, *options)
            self.process = self.machine.start(words, stdout=output, stderr=subprocess.STDOUT)
        threading.Thread(target=self.watch, daemon=True).start()

    def watch(self):
        self.process.wait()
        self.model.note_client_ended()

    def finish(self):
        """Lets the client end, and returns all that it printed."""
        self.model.finish()
        self.process.wait(TIMEOUT)
        return self.output.read_text()

    def stop(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        print(self.output.read_text())


class Terminal(Session):
    """The client's terminal interface, in a tmux server of its own."""

    def __init__(self, client, *options):
        super().__init__(client)
        self.socket = self.machine.top / f"tmp/tmux-{self.model.server.server_port}"
        self.tmux("new-session", "-d", "-x", "250", "-y", "80", *client.interactive(*options))

    def tmux(self, *words):
        return self.machine.run("tmux", "-u", "-S", self.socket, *words)

    def screen(self):
        """The words on the screen, with one space between each two."""
        words = self.tmux("capture-pane", "-p").split()
        return " ".join(word for word in words if word not in "│┃")

    def wait_for(self, text):
        end = time.monotonic() + TIMEOUT
        while text not in (screen := self.screen()):
            assert time.monotonic() < end, screen
            time.sleep(0.2)
        return screen

    def press(self, key):
        # Some clients take a key that comes at once after others for a part of a paste.
        time.sleep(0.5)
        self.tmux("send-keys", key)

    def prompt(self, text=MAIN):
        self.wait_for(self.client.ready_sign)
        self.tmux("send-keys", "-l", text)
        self.wait_for(text)
        self.press("Enter")

    def stop(self):
        print(self.screen())
        self.tmux("kill-server")
