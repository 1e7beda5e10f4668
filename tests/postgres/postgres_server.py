"""A PostgreSQL server of the tests' own, on loopback, with TLS and a password."""

import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

PASSWORD = "pass-that-must-not-show"


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.process = None
        self.databases = itertools.count()
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
        self.owner = {"user": "postgres", "cwd": folder} if os.geteuid() == 0 else {"cwd": folder}
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        self.run(
            self.bin / "initdb", "-D", "data", "-U", "callward", "--pwfile", "password", "-A", "scram-sha-256", "-N"
        )
        for name in ("server", "other"):
            subject = [
                "-subj",
                "/CN=test",
                "-addext",
                "subjectAltName=IP:127.0.0.1",
                "-addext",
                "basicConstraints=CA:FALSE",
            ]
            self.run(
                "openssl", "req", "-x509", "-nodes", "-keyout", f"data/{name}.key", "-out", f"{name}.crt", *subject
            )

    def run(self, *words):
        subprocess.run(words, check=True, capture_output=True, **self.owner)

    def start(self):
        settings = [f"port={self.port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", "ssl=on"]
        options = [f"--{setting}" for setting in [*settings, f"ssl_cert_file={self.folder}/server.crt"]]
        for _ in range(600):
            # After a kill it cannot start until its last backend has gone.
            if self.process is None or self.process.poll() is not None:
                words = [self.bin / "postgres", "-D", "data", *options]
                self.process = subprocess.Popen(words, stderr=subprocess.DEVNULL, **self.owner)
            if subprocess.run([self.bin / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]).returncode == 0:
                return
            time.sleep(0.1)
        raise AssertionError("PostgreSQL did not start")

    def signal_all(self, number):
        """Signals the server that was started here, and its own children."""
        os.kill(self.process.pid, signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True, text=True).stdout.split()
        for pid in [*map(int, children), self.process.pid]:
            os.kill(pid, number)

    def kill(self):
        self.signal_all(signal.SIGKILL)
        self.process.wait()

    def new_database(self):
        name = f"test{next(self.databases)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def url(self, database):
        return f"postgres://callward:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, url, text):
        return subprocess.run(["psql", url, "-Atqc", text], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="session")
def server():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.start()
        yield server
        server.kill()
