"""`callward approvals watch` at a terminal."""

import os
import pty
import select
import subprocess

from machine import eventually, on_one_store


@on_one_store
def test_what_was_typed_before_a_question_does_not_answer_it(machine):
    machine.hook("ls")
    terminal, inner = pty.openpty()
    words = ["callward", "approvals", "watch"]
    shown = bytearray()

    def wait_for(text):
        def has_come():
            while select.select([terminal], [], [], 0)[0]:
                shown.extend(os.read(terminal, 4096))
            return text.encode() in shown

        eventually(has_come)
        shown.clear()

    with subprocess.Popen(words, env=machine.environment, stdin=inner, stdout=inner, stderr=inner) as watching:
        try:
            wait_for("Waiting for a question.")
            os.write(terminal, b"y\n")
            machine.hook("git push")
            wait_for("quit")
            os.write(terminal, b"n Not today.\n")
            wait_for("Rejected.")
        finally:
            watching.terminate()
    assert "Not today." in machine.hook("git push")
