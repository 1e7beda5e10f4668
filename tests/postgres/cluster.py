"""A PostgreSQL server whose TLS can be changed, its certificates, and two clients to compare on it."""

import json
import os
import shutil
import socket
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

from postgres_server import PASSWORD

# What became of a connection. callward denies decisions after a failure that may pass, and refuses to start
# after one that will not. psql does not tell the two apart.
TLS, CLEAR, DENIED, REFUSED, FAILED = "tls", "clear", "denied", "refused", "failed"

BIN = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
LIBPQ_VERSION = int(BIN.parent.name)

ACCESS = """
local     all all          trust
host      all anyone       127.0.0.1/32 trust
hostssl   all tls_only     127.0.0.1/32 trust
hostnossl all clear_only   127.0.0.1/32 trust
hostssl   all holder       127.0.0.1/32 cert
host      all member,"a@b" 127.0.0.1/32 scram-sha-256
"""

AUTHORITY = "basicConstraints=critical,CA:TRUE"
NAMES = "subjectAltName=DNS:db.test,IP:127.0.0.1"
ONLY_OTHER_NAMES = "nameConstraints=critical,permitted;DNS:other.test"

# Name: the issuer (None if self-signed), the common name, and the extensions. With none it is X.509 v1.
CERTIFICATES = {
    "root": (None, "root", [AUTHORITY]),
    "other-root": (None, "other root", [AUTHORITY]),
    "false-root": (None, "root", [AUTHORITY]),
    "v1-root": (None, "v1 root", []),
    "expired-root": (None, "expired root", [AUTHORITY]),
    "last-root": (None, "last root", [f"{AUTHORITY},pathlen:0"]),
    "constrained-root": (None, "constrained root", [AUTHORITY, ONLY_OTHER_NAMES]),
    "middle": ("root", "middle", [AUTHORITY]),
    "false-middle": ("false-root", "middle", [AUTHORITY]),
    "expired-middle": ("root", "expired middle", [AUTHORITY]),
    "surplus-middle": ("last-root", "surplus middle", [AUTHORITY]),
    "unsigning-middle": ("root", "unsigning middle", [AUTHORITY, "keyUsage=digitalSignature"]),
    "constrained-middle": ("root", "constrained middle", [AUTHORITY, ONLY_OTHER_NAMES]),
    "server": ("root", "server", [NAMES]),
    "v1": ("root", "db.test", []),
    "own-root": (None, "db.test", [AUTHORITY]),
    "false-own-root": (None, "db.test", [AUTHORITY]),
    "expired-own-root": (None, "db.test", [AUTHORITY]),
    "no-authority": (None, "no authority", ["basicConstraints=CA:FALSE"]),
    "marked-as-authority": ("root", "db.test", [AUTHORITY]),
    "unknown-extension": ("root", "db.test", [AUTHORITY, "1.2.3.4=critical,ASN1:NULL"]),
    "expired": ("root", "server", [NAMES]),
    "for-clients": ("root", "db.test", [AUTHORITY, "extendedKeyUsage=clientAuth"]),
    "common-name": ("root", "db.test", ["basicConstraints=CA:FALSE"]),
    "common-address": ("root", "127.0.0.1", ["subjectAltName=DNS:db.test"]),
    "other-names": ("root", "db.test", ["subjectAltName=DNS:*.other.test,IP:127.0.0.2"]),
    "holder": ("root", "holder", []),
}


class Certificates:
    """Makes each certificate when it is first asked for. `v1 by middle` is `v1` with another issuer."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "openssl.cnf").write_text("[req]\ndistinguished_name = name\n[name]\n")
        # From version 3.2, OpenSSL makes X.509 v1 only when it is told to.
        usage = subprocess.run(["openssl", "req", "-help"], capture_output=True, text=True)
        self.v1_options = ["-x509v1"] if "-x509v1" in usage.stdout + usage.stderr else []

    def openssl(self, *words):
        subprocess.run(["openssl", *words], cwd=self.folder, check=True, capture_output=True)

    def key(self, name):
        return self.file(name).with_suffix(".key")

    def file(self, name):
        """The certificate, followed by its issuers up to but not including the root."""
        file = self.folder / f"{name.replace(' ', '-')}.crt"
        if file.exists():
            return file
        kind, _, other_issuer = name.partition(" by ")
        issuer, common_name, extensions = CERTIFICATES[kind]
        issuer = other_issuer or issuer
        key = file.with_suffix(".key")
        self.openssl("genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256", "-out", key)
        signer = ["-CA", self.file(issuer), "-CAkey", self.key(issuer)] if issuer else []
        request = ["req", "-new", "-config", "openssl.cnf", "-key", key, "-subj", f"/CN={common_name}"]
        if extensions:
            (self.folder / "extensions").write_text("\n".join(extensions))
            self.openssl(*request, "-out", "request")
            options = ["-extfile", "extensions", "-days", "-1" if kind.startswith("expired") else "2"]
            self.openssl("x509", "-req", "-in", "request", "-out", file, *options, *(signer or ["-signkey", key]))
        else:
            self.openssl(*request, "-x509", *self.v1_options, "-out", file, *signer)
        if issuer and CERTIFICATES[issuer][0]:
            file.write_text(file.read_text() + self.file(issuer).read_text())
        return file


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Cluster:
    def __init__(self, folder, certificates):
        self.folder = folder
        self.certificates = certificates
        self.port = unused_port()
        self.serving = None
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        self.run("initdb", "-D", "data", "-U", "admin", "-E", "UTF8", "--locale=C", "-N")
        (folder / "data/pg_hba.conf").write_text(ACCESS)
        self.serve(None)
        for role in ("anyone", "tls_only", "clear_only", "holder", "member", '"a@b"'):
            self.sql(f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD '{PASSWORD}'")
        self.sql("CREATE DATABASE db")

    def run(self, program, *words):
        done = subprocess.run(
            [BIN / program, *words], cwd=self.folder, user=self.user, env={}, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def sql(self, text):
        return self.run("psql", "-h", self.folder, "-p", str(self.port), "-U", "admin", "-XAtqc", text, "postgres")

    def serve(self, certificate, **settings):
        """Runs the server with this certificate, or with no TLS. A restart, unlike a reload, can be waited for."""
        if self.serving == (certificate, settings):
            return
        self.stop()
        lines = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": self.folder}
        lines |= {"fsync": "off", "shared_buffers": "8MB", **settings}
        if certificate:
            lines |= {"ssl": "on", "ssl_ca_file": "root.crt"}
            self.install(self.certificates.file(certificate), "server.crt")
            self.install(self.certificates.key(certificate), "server.key")
            self.install(self.certificates.file("root"), "root.crt")
        (self.folder / "data/postgresql.conf").write_text("".join(f"{k} = '{v}'\n" for k, v in lines.items()))
        self.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log")
        self.serving = (certificate, settings)

    def install(self, file, name):
        copy = shutil.copy(file, self.folder / "data" / name)
        if self.user:
            shutil.chown(copy, self.user)

    def stop(self):
        if self.serving:
            self.run("pg_ctl", "stop", "-w", "-D", "data", "-m", "fast")
            self.serving = None

    def url(self, query="", user="anyone", host="127.0.0.1", database="db"):
        return f"postgres://{user}@{host}:{self.port}/{database}?{query}"


@dataclass
class Result:
    outcome: str
    output: str
    # The connection's row of pg_stat_ssl and pg_stat_activity, if there was a connection.
    session: dict | None = None


class Clients:
    """Runs callward and psql with a home folder of their own and no other environment than they are given."""

    def __init__(self, cluster, home, policies, cache):
        self.cluster = cluster
        self.home = home
        self.policies = policies
        self.cache = cache

    def put(self, name, content, mode=0o600):
        """Writes text, or a copy of a file, into the home folder."""
        file = self.home / name
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content.read_bytes() if isinstance(content, Path) else content.encode())
        file.chmod(mode)
        return file

    def start(self, url, **variables):
        words = [shutil.which("callward"), "eval", "--policies", self.policies, "--store", url]
        env = {"HOME": self.home, "CALLWARD_CACHE_DIR": self.cache, **variables}
        pipe = subprocess.PIPE
        return subprocess.Popen(words, env=env, stdin=pipe, stdout=pipe, stderr=pipe, text=True)

    def decide(self, process):
        """One decision as a line of JSON, or nothing if callward did not start."""
        event = json.dumps({"type": "tool_call", "data": {"name": "read"}})
        try:
            os.write(process.stdin.fileno(), f"{event}\n".encode())
        except BrokenPipeError:
            return ""
        return process.stdout.readline()

    def callward(self, url, **variables):
        name = variables.setdefault("PGAPPNAME", uuid.uuid4().hex)
        with self.start(url, **variables) as process:
            decision = self.decide(process)
            cause = json.loads(decision)["cause"] if decision else None
            if cause == "default":
                # callward keeps its connection until its input ends.
                view = "pg_stat_ssl JOIN pg_stat_activity USING (pid)"
                row = f"SELECT * FROM {view} WHERE application_name = '{name}' LIMIT 1"
                session = json.loads(self.cluster.sql(f"SELECT to_json(session) FROM ({row}) AS session"))
            output = decision + "".join(process.communicate())
        assert PASSWORD not in output
        if cause == "default":
            return Result(TLS if session["ssl"] else CLEAR, output, session)
        assert (cause, process.returncode) in [("store_unavailable", 0), (None, 2)], output
        return Result(DENIED if cause else REFUSED, output)

    def psql(self, url, **variables):
        words = [BIN / "psql", "-XAtwc", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", url]
        done = subprocess.run(words, env={"HOME": self.home, **variables}, capture_output=True, text=True)
        return Result({"t\n": TLS, "f\n": CLEAR, "": FAILED}[done.stdout], done.stderr)

    def check(self, url, expected, says="", *, libpq=None, since=0, **variables):
        """Checks callward's outcome, and that psql's is the same.

        `libpq` is psql's outcome where the two are meant to differ. `since` is the first libpq with the setting.
        """
        result = self.callward(url, **variables)
        assert result.outcome == expected and says in result.output, result.output
        if since <= LIBPQ_VERSION:
            theirs = self.psql(url, **variables)
            assert theirs.outcome == (libpq or (FAILED if expected in (DENIED, REFUSED) else expected)), theirs.output
        return result.session
