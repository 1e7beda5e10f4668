"""A scratch machine: an /etc, a user with an empty home, and a project."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from isolation import PATH, ROOT

USER = "op"
USER_ID = 4000
# For one command, hides the caller's home and puts the machine's own /etc in place.
MOUNTING = 'mount -t tmpfs tmpfs "$0" && mount --bind "$1" /etc && shift && exec "$@"'
WITH_ETC = ["unshare", "--mount", "sh", "-c", MOUNTING, Path.home()]
AS_USER = ["setpriv", f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups"]


class Machine:
    def __init__(self):
        self.top = Path(tempfile.mkdtemp(dir=ROOT))
        self.top.chmod(0o755)
        self.etc = self.top / "etc"
        self.home = self.top / "home"
        self.project = self.home / "app"
        self.policies = self.home / ".config/callward/policies"
        self.start_folder = self.project
        self.program = self.top / "bin/callward"
        self.program.parent.mkdir()
        self.program.hardlink_to(ROOT / "bin/callward")
        self.make_etc()
        for folder in (self.project, self.top / "tmp", ROOT / "cache"):
            self.make_folder(folder)
        self.environment = {
            "HOME": str(self.home),
            "TMPDIR": str(self.top / "tmp"),
            "PATH": f"{self.program.parent}:{PATH}",
            "USER": USER,
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "CALLWARD_CACHE_DIR": str(ROOT / "cache"),
        }
        self.run("git", "init", "-q")

    def make_etc(self):
        self.etc.mkdir()
        (self.etc / "passwd").write_text(
            f"root:x:0:0::{self.top}/root:/bin/bash\n{USER}:x:{USER_ID}:{USER_ID}::{self.home}:/bin/bash\n"
        )
        (self.etc / "group").write_text(f"root:x:0:\n{USER}:x:{USER_ID}:\n")
        (self.etc / "hosts").write_text("127.0.0.1 localhost\n")
        shutil.copy("/etc/ld.so.cache", self.etc)
        for folder in ("alternatives", "ssl/certs"):
            shutil.copytree(f"/etc/{folder}", self.etc / folder, symlinks=True)

    def make_folder(self, folder):
        if not folder.exists():
            self.make_folder(folder.parent)
            folder.mkdir()
            os.chown(folder, USER_ID, USER_ID)

    def write(self, path, content):
        """Writes a file of the user's. A relative path starts at the project, and all but text is written as JSON."""
        path = self.project / path
        self.make_folder(path.parent)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        os.chown(path, USER_ID, USER_ID)
        return path

    def merge(self, path, more):
        """Adds keys to a file of JSON."""
        path = self.project / path
        self.write(path, {**(json.loads(path.read_text()) if path.exists() else {}), **more})

    def has(self, path):
        return (self.project / path).exists()

    def start(self, words, as_root=False, **options):
        environment = dict(self.environment)
        if as_root:
            environment.update(HOME=str(self.top / "root"), USER="root", CALLWARD_CACHE_DIR=str(ROOT / "root-cache"))
        options = {"cwd": self.start_folder, "stdin": subprocess.DEVNULL, "env": environment, **options}
        words = [*WITH_ETC, self.etc, *([] if as_root else AS_USER), *words]
        return subprocess.Popen(words, text=True, start_new_session=True, **options)

    def run(self, *words, status=0, **options):
        """Returns all that the command printed."""
        process = self.start(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
        printed, _ = process.communicate(timeout=120)
        assert process.returncode == status, printed
        return printed

    def callward(self, words, **options):
        return self.run("callward", *words.split(), **options)

    def records(self):
        return [json.loads(line) for line in self.callward("log --json").splitlines()]

    def pending(self):
        return [json.loads(line)["id"] for line in self.callward("approvals list --json").splitlines()]

    def remove(self):
        shutil.rmtree(self.top, ignore_errors=True)
