"""Connection settings mean what they do to libpq, or are refused by name. Each case is put to psql as well."""

import contextlib
import json
import os
import pwd
import socket
import tempfile
import threading
from pathlib import Path
from urllib.parse import quote

import pytest
from cluster import CLEAR, DENIED, FAILED, REFUSED, TLS, Certificates, Clients, Cluster, unused_port
from postgres_server import PASSWORD

MEMBER = f"member:{PASSWORD}"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def cluster(certificates):
    # Not under pytest's own folder, which the server's user cannot enter and whose path is long for a socket.
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(Path(folder), certificates)
        yield cluster
        cluster.stop()


@pytest.fixture
def clients(cluster, tmp_path, tmp_path_factory):
    policies = tmp_path_factory.mktemp("policies")
    (policies / "a.cel").write_text("{}")
    (policies / "callward.toml").write_text("timeout = '30s'")
    cache = os.environ.get("CALLWARD_CACHE_DIR", tmp_path_factory.getbasetemp() / "cache")
    return Clients(cluster, tmp_path, policies, cache)


@pytest.fixture
def plain(cluster):
    """The server, with no TLS."""
    cluster.serve(None)
    return cluster


@pytest.fixture
def secure(cluster):
    """The server, with a certificate from `root` for db.test and 127.0.0.1."""
    cluster.serve("server")
    return cluster


# Whether TLS is used


@pytest.mark.parametrize(
    ("query", "variables", "expected"),
    [
        ("", {}, CLEAR),
        ("sslmode=require", {}, DENIED),
        ("", {"PGSSLMODE": "require"}, DENIED),
        ("", {"PGSSLMODE": "verify-full"}, DENIED),
        ("", {"PGCHANNELBINDING": "require"}, DENIED),
        ("", {"PGREQUIRESSL": "1"}, DENIED),
        ("", {"PGREQUIRESSL": "1", "PGSSLMODE": "prefer"}, CLEAR),
        ("requiressl=1", {}, DENIED),
        ("ssl=true", {}, DENIED),
        ("ssl%6Dode=require", {}, DENIED),
        ("sslmode=disable&sslmode=require", {}, DENIED),
        ("sslmode=require&sslmode=disable", {}, CLEAR),
        ("sslmode=disable", {"PGSSLMODE": "require"}, CLEAR),
        ("sslmode=", {"PGSSLMODE": "require"}, REFUSED),
    ],
)
def test_a_server_without_tls_is_used_only_if_that_is_allowed(plain, clients, query, variables, expected):
    clients.check(plain.url(query, MEMBER), expected, **variables)


def test_the_systems_roots_imply_verify_full(plain, clients):
    clients.check(plain.url("sslrootcert=system"), DENIED, "does not support TLS", since=16)
    clients.check(plain.url(), DENIED, "does not support TLS", since=16, PGSSLROOTCERT="system")
    clients.check(plain.url("sslrootcert=system&sslmode=prefer"), DENIED, "does not support TLS", since=16)
    clients.check(plain.url("sslrootcert=system&sslmode=disable"), REFUSED, "`sslrootcert`", since=16)


@pytest.mark.parametrize(
    ("mode", "user", "expected"),
    [
        ("disable", "anyone", CLEAR),
        ("disable", "tls_only", REFUSED),
        ("allow", "anyone", CLEAR),
        ("allow", "clear_only", CLEAR),
        ("allow", "tls_only", TLS),
        ("prefer", "anyone", TLS),
        ("prefer", "clear_only", CLEAR),
        ("prefer", "nobody", REFUSED),
        ("require", "anyone", TLS),
        ("require", "clear_only", REFUSED),
    ],
)
def test_only_allow_and_prefer_try_the_other_way(secure, clients, mode, user, expected):
    clients.check(secure.url(f"sslmode={mode}", user), expected)


def test_a_unix_socket_needs_no_tls(secure, clients):
    folder = quote(str(secure.folder), safe="")
    clients.check(secure.url("sslmode=require", host=folder), CLEAR)
    clients.check(secure.url("sslmode=verify-full&sslrootcert=missing", host=folder), CLEAR)
    clients.check("postgres://anyone@/db", CLEAR, PGHOST=secure.folder, PGPORT=str(secure.port))
    clients.check(secure.url("channel_binding=require", host=folder), DENIED, "channel binding")


def test_channel_binding_needs_a_password_exchange_over_tls(secure, clients):
    clients.check(secure.url("channel_binding=require", MEMBER), TLS)
    clients.check(secure.url("channel_binding=require"), DENIED, "channel binding")


def test_the_version_of_tls_stays_within_its_limits(secure, clients):
    assert clients.check(secure.url(), TLS)["version"] == "TLSv1.3"
    assert clients.check(secure.url("ssl_max_protocol_version=tlsv1.2"), TLS)["version"] == "TLSv1.2"
    secure.serve("server", ssl_max_protocol_version="TLSv1.2")
    clients.check(secure.url("sslmode=require&ssl_min_protocol_version=TLSv1"), TLS)
    clients.check(secure.url("sslmode=require&ssl_min_protocol_version=TLSv1.3"), DENIED)
    clients.check(secure.url("sslmode=require"), DENIED, PGSSLMINPROTOCOLVERSION="TLSv1.3")
    clients.check(secure.url("sslmode=prefer&ssl_min_protocol_version=TLSv1.3"), CLEAR)


def test_direct_negotiation_starts_with_the_handshake(clients):
    def first_message(query):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            url = f"postgres://anyone@db.test:{listener.getsockname()[1]}/db?hostaddr=127.0.0.1&{query}"
            listener.settimeout(60)
            with clients.start(url), listener.accept()[0] as connection, connection.makefile("rb") as stream:
                header = stream.read(5)
                assert header.startswith(b"\x16\x03"), "not a TLS handshake"
                return stream.read(int.from_bytes(header[3:], "big"))

    hello = first_message("sslmode=require&sslnegotiation=direct")
    assert b"postgresql" in hello and b"db.test" in hello
    assert b"db.test" not in first_message("sslmode=require&sslnegotiation=direct&sslsni=0")


# Which server is trusted


def test_roots_come_from_the_url_then_the_environment_then_the_home_folder(secure, clients, certificates):
    root, other = certificates.file("root"), certificates.file("other-root")
    clients.check(secure.url("sslmode=require"), DENIED, "UnknownIssuer", PGSSLROOTCERT=other)
    clients.check(secure.url(f"sslmode=require&sslrootcert={root}"), TLS, PGSSLROOTCERT=other)
    clients.put(".postgresql/root.crt", other)
    clients.check(secure.url("sslmode=require"), DENIED, "UnknownIssuer")
    clients.check(secure.url("sslmode=verify-full"), TLS, PGSSLROOTCERT=root)
    clients.put(".postgresql/root.crt", root)
    clients.check(secure.url("sslmode=verify-full"), TLS)


def test_prefer_gives_up_tls_for_a_wrong_root_only_if_nobody_named_it(secure, clients, certificates):
    other = certificates.file("other-root")
    clients.check(secure.url(), DENIED, "UnknownIssuer", libpq=CLEAR, PGSSLROOTCERT=other)
    clients.put(".postgresql/root.crt", other)
    clients.check(secure.url(), CLEAR)
    clients.check(secure.url(user="tls_only"), DENIED, "UnknownIssuer")


def test_a_plus_in_a_path_is_not_a_space(secure, clients, certificates):
    root = clients.put("a+b.crt", certificates.file("root"))
    clients.check(secure.url(f"sslmode=verify-full&sslrootcert={root}"), TLS)


def test_named_roots_that_cannot_be_used_are_refused(secure, clients):
    clients.check(secure.url("sslmode=require&sslrootcert=missing"), REFUSED, "`sslrootcert`", libpq=TLS)
    clients.check(secure.url(f"sslmode=require&sslrootcert={clients.put('empty', '')}"), REFUSED, "`sslrootcert`")


def test_the_systems_roots_are_used_with_the_name_checked(secure, clients, certificates):
    system = {"SSL_CERT_FILE": certificates.file("root")}
    clients.check(secure.url("sslrootcert=system"), TLS, since=16, **system)
    clients.check(secure.url("sslrootcert=system"), DENIED, since=16, SSL_CERT_FILE=certificates.file("other-root"))
    for query in ("sslmode=verify-full", "sslmode=verify-ca", "sslmode=require&sslrootcert=system"):
        clients.check(secure.url(query), TLS, libpq=FAILED, since=16 if "system" in query else 0, **system)
        wrong_name = secure.url(f"{query}&hostaddr=127.0.0.1", host="wrong.test")
        clients.check(wrong_name, DENIED, "NotValidForName", since=16, **system)


def test_a_revocation_list_is_refused_wherever_libpq_would_read_it(secure, clients, certificates):
    clients.put(".postgresql/root.crl", "")
    clients.check(secure.url("sslmode=require"), TLS)
    clients.put(".postgresql/root.crt", certificates.file("root"))
    clients.check(secure.url("sslmode=require"), REFUSED, "root.crl", libpq=TLS)


def test_only_verify_full_checks_the_name(secure, clients, certificates):
    query = f"sslrootcert={certificates.file('root')}&hostaddr=127.0.0.1"
    clients.check(secure.url(f"{query}&sslmode=require", host="wrong.test"), TLS)
    clients.check(secure.url(f"{query}&sslmode=verify-ca", host="wrong.test"), TLS)
    clients.check(secure.url(f"{query}&sslmode=verify-full", host="wrong.test"), DENIED, "NotValidForName")
    clients.check(secure.url(f"{query}&sslmode=verify-ca", host=""), TLS)
    clients.check(secure.url(f"{query}&sslmode=verify-full", host=""), REFUSED, "`hostaddr`")


def verifying(cluster, root, host="db.test", mode="verify-full"):
    return cluster.url(f"sslmode={mode}&sslrootcert={cluster.certificates.file(root)}&hostaddr=127.0.0.1", host=host)


@pytest.mark.parametrize(
    ("certificate", "root", "expected"),
    [
        ("server by middle", "root", TLS),
        ("server by v1-root", "v1-root", TLS),
        ("v1 by middle", "root", TLS),
        ("v1 by last-root", "last-root", TLS),
        ("v1-root", "v1-root", TLS),
        ("own-root", "own-root", TLS),
        ("marked-as-authority", "root", TLS),
        ("false-own-root", "own-root", DENIED),
        ("expired-own-root", "expired-own-root", DENIED),
        ("expired", "root", DENIED),
        ("for-clients", "root", DENIED),
        ("unknown-extension", "root", DENIED),
        ("server", "server", DENIED),
        ("server by constrained-root", "constrained-root", DENIED),
        ("v1 by constrained-root", "constrained-root", DENIED),
        ("v1 by constrained-middle", "root", DENIED),
        ("v1 by unknown-extension", "root", DENIED),
        # X.509 v3 and v1 are checked by different code, so each bad issuer is tried with both.
        *[
            (f"{kind} by {issuer}", root, DENIED)
            for kind in ("server", "v1")
            for issuer, root in [
                ("false-root", "root"),
                ("false-middle", "root"),
                ("common-name", "root"),
                ("v1", "root"),
                ("expired-middle", "root"),
                ("unsigning-middle", "root"),
                ("for-clients", "root"),
                ("surplus-middle", "last-root"),
                ("expired-root", "expired-root"),
                ("no-authority", "no-authority"),
            ]
        ],
    ],
)
def test_a_chain_is_judged_as_libpq_judges_it(cluster, clients, certificate, root, expected):
    cluster.serve(certificate)
    says = "invalid peer certificate" if expected == DENIED else ""
    clients.check(verifying(cluster, root, mode="verify-ca"), expected, says)


@pytest.mark.parametrize(
    ("certificate", "root", "right_names", "wrong_names"),
    [
        ("server", "root", ["db.test", "DB.Test", "127.0.0.1"], ["server", "a.db.test", "127.0.0.2"]),
        ("own-root", "own-root", ["db.test"], ["wrong.test"]),
        ("v1", "root", ["db.test"], ["wrong.test"]),
        ("common-name", "root", ["db.test"], ["wrong.test", "127.0.0.1"]),
        ("common-address", "root", ["127.0.0.1", "db.test"], ["127.0.0.2"]),
        ("other-names", "root", ["a.other.test", "127.0.0.2"], ["db.test", "other.test", "a.b.other.test"]),
        ("other-names by constrained-middle", "root", ["a.other.test"], ["db.test"]),
        ("common-name by constrained-middle", "root", [], ["db.test"]),
        ("common-name by constrained-root", "constrained-root", [], ["db.test"]),
    ],
)
def test_a_name_is_matched_as_libpq_matches_it(cluster, clients, certificate, root, right_names, wrong_names):
    cluster.serve(certificate)
    for name in right_names:
        clients.check(verifying(cluster, root, name), TLS)
    for name in wrong_names:
        clients.check(verifying(cluster, root, name), DENIED, "NotValidForName")


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_a_v1_certificate_serves_every_mode(cluster, clients, version):
    cluster.serve("v1", ssl_max_protocol_version=version)
    clients.check(cluster.url("sslmode=prefer"), TLS)
    clients.check(cluster.url("sslmode=require&channel_binding=require", MEMBER), TLS)
    clients.check(verifying(cluster, "root"), TLS)


@pytest.mark.parametrize("version", ["TLSv1.2", "TLSv1.3"])
def test_rsa_certificates_made_with_openssls_defaults_are_trusted(cluster, clients, certificates, version):
    request = ["req", "-new", "-nodes", "-subj"]
    certificates.openssl(*request, "/CN=root.test", "-x509", "-keyout", "rsa-root.key", "-out", "rsa-root.crt")
    certificates.openssl(*request, "/CN=db.test", "-keyout", "rsa.key", "-out", "request")
    certificates.openssl(
        "x509", "-req", "-in", "request", "-CA", "rsa-root.crt", "-CAkey", "rsa-root.key", "-out", "rsa.crt"
    )
    cluster.serve("rsa-root", ssl_max_protocol_version=version)
    clients.check(verifying(cluster, "rsa-root", "root.test"), TLS)
    cluster.serve("rsa", ssl_max_protocol_version=version)
    clients.check(verifying(cluster, "rsa-root"), TLS)


def test_a_server_must_prove_that_it_holds_its_key(secure, clients):
    """A relay spoils the signature, which TLS 1.2 sends unencrypted at the end of the server's key exchange."""
    key_exchange = 12

    def spoil(client):
        with socket.create_connection(("127.0.0.1", secure.port)) as server, server.makefile("rb") as replies:
            server.sendall(client.recv(8, socket.MSG_WAITALL))
            client.sendall(replies.read(1))
            header = client.recv(5, socket.MSG_WAITALL)
            server.sendall(header + client.recv(int.from_bytes(header[3:], "big"), socket.MSG_WAITALL))
            body = b""
            while body != b"\x0e\0\0\0":  # The server's last message.
                header = replies.read(5)
                body = bytearray(replies.read(int.from_bytes(header[3:], "big")))
                if body[0] == key_exchange:
                    body[-1] ^= 1
                client.sendall(header + body)
            client.recv(1)

    def relay(listener):
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    spoil(client)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        query = f"sslmode=require&ssl_max_protocol_version=TLSv1.2&gssencmode=disable&port={listener.getsockname()[1]}"
        clients.check(secure.url(query), DENIED, "BadSignature")
        listener.shutdown(socket.SHUT_RDWR)


# Logging in


def test_a_client_certificate_logs_in(secure, clients, certificates):
    certificate, key = certificates.file("holder"), certificates.key("holder")
    url = secure.url("sslmode=require", "holder")
    clients.check(url, REFUSED, "certificate")
    assert clients.check(f"{url}&sslcert={certificate}&sslkey={key}", TLS)["client_dn"] == "/CN=holder"
    clients.check(url, TLS, PGSSLCERT=certificate, PGSSLKEY=key)
    certificates.openssl("pkey", "-in", key, "-outform", "DER", "-out", "key.der")
    clients.check(url, TLS, PGSSLCERT=certificate, PGSSLKEY=clients.put("key.der", certificates.folder / "key.der"))
    clients.put(".postgresql/postgresql.crt", certificate)
    clients.put(".postgresql/postgresql.key", key)
    clients.check(url, TLS)
    clients.check(f"{url}&sslcertmode=disable", REFUSED, "certificate", since=16)


def test_a_key_that_cannot_be_used_is_refused(secure, clients, certificates):
    key = certificates.key("holder")
    url = secure.url(f"sslmode=require&sslcert={certificates.file('holder')}", "holder")
    clients.check(url, REFUSED, "`sslkey`")
    clients.check(url, REFUSED, "open to other users", PGSSLKEY=clients.put("open.key", key, 0o644))
    clients.check(url, REFUSED, "does not match", PGSSLKEY=certificates.key("server"))
    certificates.openssl("pkey", "-in", key, "-aes128", "-passout", f"pass:{PASSWORD}", "-out", "encrypted.key")
    encrypted = clients.put("encrypted.key", certificates.folder / "encrypted.key")
    # psql would prompt for the key's password.
    result = clients.callward(url, PGSSLKEY=encrypted)
    assert result.outcome == REFUSED and "encrypted" in result.output


def test_the_environment_fills_in_what_the_url_leaves_out(secure, clients):
    variables = {"PGHOST": "127.0.0.1", "PGPORT": str(secure.port), "PGUSER": "member", "PGPASSWORD": PASSWORD}
    session = clients.check("postgres://", TLS, PGDATABASE="db", **variables)
    assert (session["usename"], session["datname"]) == ("member", "db")
    session = clients.check("postgresql://anyone@127.0.0.1/postgres", TLS, PGDATABASE="db", **variables)
    assert (session["usename"], session["datname"]) == ("anyone", "postgres")
    clients.check(secure.url(), REFUSED, "no_such_option", PGOPTIONS="-c no_such_option=1")


def test_the_default_user_is_the_systems_and_the_default_database_is_the_users(secure, clients):
    clients.check(f"postgres://127.0.0.1:{secure.port}/db", REFUSED, f'user "{pwd.getpwuid(os.geteuid()).pw_name}"')
    clients.check(secure.url(database=""), REFUSED, 'database "anyone" does not exist')


def test_parameters_replace_the_other_parts_of_the_url(secure, clients):
    query = f"host=127.0.0.1&port={secure.port}&dbname=db&user=a@b&password={PASSWORD}"
    session = clients.check(f"postgres://nobody:wrong@127.0.0.1:{unused_port()}/none?{query}", TLS)
    assert (session["usename"], session["datname"]) == ("a@b", "db")


def test_what_is_missing_or_wrong_is_refused_at_the_start(secure, clients):
    clients.check(secure.url(user="member"), REFUSED, "asks for a password")
    clients.check(secure.url(user=f"{MEMBER}x"), REFUSED, "authentication failed")
    clients.check(secure.url(user=f"{MEMBER}x", host="localhost"), REFUSED, "authentication failed")
    # psql would try the machine's own socket.
    result = clients.callward(secure.url(user=MEMBER, host=""))
    assert result.outcome == REFUSED and "`PGHOST`" in result.output


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("127.0.0.1:{port}:db:member:{password}", TLS),
        ("# note\n*:*:other:*:wrong\n*:*:*:mem\\ber:\\{password}:note\r\n*:*:*:*:wrong", TLS),
        ("*:*:*:*:wrong\n*:*:*:*:{password}", REFUSED),
        ("localhost:*:*:*:{password}\n*:1:*:*:{password}\n*:*:d:*:{password}\n*:*:*:members:{password}", REFUSED),
        ("\\*:*:*:*:{password}\n127.*:*:*:*:{password}\n*:*:*:{password}", REFUSED),
    ],
)
def test_the_first_matching_line_of_the_password_file_is_used(secure, clients, lines, expected):
    clients.put(".pgpass", lines.format(port=secure.port, password=PASSWORD))
    clients.check(secure.url(user="member"), expected)


def test_the_password_file_can_be_named_and_must_be_private(secure, clients):
    url = secure.url(user="member")
    file = clients.put("passwords", f"*:*:*:*:{PASSWORD}")
    clients.check(f"{url}passfile={file}", TLS)
    clients.check(url, TLS, PGPASSFILE=file)
    clients.check(url, REFUSED, "authentication failed", PGPASSFILE=file, PGPASSWORD="wrong")
    file.chmod(0o640)
    clients.check(url, REFUSED, "chmod 600", PGPASSFILE=file)


def test_files_are_read_again_for_each_connection(secure, clients, certificates):
    clients.put(".pgpass", "*:*:*:*:wrong")
    clients.put(".postgresql/root.crt", certificates.file("other-root"))
    with clients.start(secure.url("sslmode=verify-full", "member")) as process:
        assert json.loads(clients.decide(process))["cause"] == "store_unavailable"
        clients.put(".pgpass", f"*:*:*:*:{PASSWORD}")
        clients.put(".postgresql/root.crt", certificates.file("root"))
        assert json.loads(clients.decide(process))["cause"] == "default"


def test_a_password_may_hold_a_bare_slash_or_percent_sign(secure, clients):
    secure.sql("ALTER ROLE \"a@b\" PASSWORD 'a/b%zz'")
    try:
        assert clients.callward(secure.url(user="a%40b:a/b%zz")).outcome == TLS
    finally:
        secure.sql(f"ALTER ROLE \"a@b\" PASSWORD '{PASSWORD}'")


# Which server and database


def test_several_hosts_are_tried_in_turn(secure, clients):
    down = f"127.0.0.1:{unused_port()}"
    clients.check(secure.url(host=f"{down},127.0.0.1"), TLS)
    clients.check(secure.url("load_balance_hosts=random", host=f"{down},127.0.0.1"), TLS, since=16)
    clients.check(secure.url("hostaddr=127.0.0.1,127.0.0.1", host="db.test"), REFUSED, "`hostaddr`")
    clients.check(secure.url("port=1,2"), REFUSED, "`port`")
    clients.check(f"postgres://anyone@{down}/db", DENIED)


def test_connect_timeout_passes_over_a_server_that_accepts_and_stays_silent(secure, clients):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        clients.check(secure.url("connect_timeout=2", host=f"127.0.0.1:{silent.getsockname()[1]},127.0.0.1"), TLS)


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [("any", TLS), ("primary", TLS), ("read-write", TLS), ("standby", DENIED), ("read-only", DENIED)],
)
def test_the_server_must_be_of_the_kind_asked_for(secure, clients, wanted, expected):
    clients.check(secure.url(f"target_session_attrs={wanted}"), expected)


@pytest.mark.parametrize(("encoding", "expected"), [("LATIN1", REFUSED), ("SQL_ASCII", TLS)])
def test_a_database_must_be_able_to_hold_any_text(secure, clients, encoding, expected):
    secure.sql(f"CREATE DATABASE \"{encoding}\" ENCODING '{encoding}' TEMPLATE template0")
    says = f"its encoding is {encoding}" if expected == REFUSED else ""
    clients.check(secure.url(database=encoding), expected, says, libpq=TLS)


# Every other keyword


@pytest.mark.parametrize(
    ("query", "since"),
    [
        ("gssencmode=disable&gssencmode=prefer&gsslib=gssapi&krbsrvname=postgres", 0),
        ("client_encoding=LATIN1&sslcompression=1&sslsni=0&replication=false&fallback_application_name=a", 0),
        ("keepalives=1&keepalives_idle=9&keepalives_interval=9&keepalives_count=9&tcp_user_timeout=90000", 0),
        ("keepalives=0&connect_timeout=0&options=-c%20work_mem%3D8MB&sslcrl=&sslcert=missing", 0),
        ("gssdelegation=0&sslcertmode=allow&load_balance_hosts=disable", 16),
        ("sslnegotiation=postgres&min_protocol_version=3.0&max_protocol_version=latest", 18),
    ],
)
def test_harmless_settings_are_accepted(secure, clients, query, since):
    clients.check(secure.url(query), TLS, since=since, PGTZ="UTC", PGDATESTYLE="ISO", PGSERVICEFILE="missing")


def test_the_drivers_name_for_keepalives_count_is_accepted(secure, clients):
    clients.check(secure.url("keepalives_retries=3"), TLS, libpq=FAILED)


@pytest.mark.parametrize(
    ("keyword", "variable", "value"),
    [
        ("service", "PGSERVICE", "main"),
        ("require_auth", "PGREQUIREAUTH", "scram-sha-256"),
        ("requirepeer", "PGREQUIREPEER", "postgres"),
        ("gssencmode", "PGGSSENCMODE", "require"),
        ("sslcrl", "PGSSLCRL", "list"),
        ("sslcrldir", "PGSSLCRLDIR", "lists"),
        ("sslcertmode", "PGSSLCERTMODE", "require"),
        ("sslmode", "PGSSLMODE", PASSWORD),
        ("sslnegotiation", "PGSSLNEGOTIATION", "direct"),
        ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION", "TLSv1.4"),
        ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION", "TLSv1.1"),
        ("min_protocol_version", "PGMINPROTOCOLVERSION", "3.2"),
        ("channel_binding", "PGCHANNELBINDING", "required"),
        ("target_session_attrs", "PGTARGETSESSIONATTRS", "prefer-standby"),
        ("connect_timeout", "PGCONNECT_TIMEOUT", PASSWORD),
        ("hostaddr", "PGHOSTADDR", PASSWORD),
        ("host", None, "@abstract"),
        ("port", None, "65536"),
        ("dbname", None, "a%00b"),
        ("replication", None, "database"),
        ("sslpassword", None, PASSWORD),
        ("sslkeylogfile", None, "keys"),
        ("scram_client_key", None, PASSWORD),
        ("scram_server_key", None, PASSWORD),
        ("oauth_issuer", None, "issuer"),
        ("oauth_client_id", None, "id"),
        ("oauth_client_secret", None, PASSWORD),
        ("oauth_scope", None, "scope"),
        ("ssl_mode", None, "require"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(secure, clients, keyword, variable, value):
    result = clients.callward(secure.url(f"{keyword}={value}", MEMBER))
    assert result.outcome == REFUSED and f"`{keyword}`" in result.output
    if variable:
        result = clients.callward(secure.url(user=MEMBER), **{variable: value})
        assert result.outcome == REFUSED and f"`{variable}`" in result.output


@pytest.mark.parametrize(
    "url",
    [
        "postgres://member:a@{password}@{server}/db",
        "postgres://member:1?{password}=a@{server}/db",
        "postgres://member:1/a?{password}=a@{server}/db",
        "postgres://member:a@b?{password}=a@{server}/db",
        "postgres://member:1/{password}@{server}",
        "postgres://member:{password}",
        "postgres://member@{server}/db?password=a&{password}=b",
        "postgres://member@{server}/db?password=a&{password}",
    ],
)
def test_a_badly_encoded_password_is_not_repeated(secure, clients, url):
    result = clients.callward(url.format(password=PASSWORD, server=f"127.0.0.1:{secure.port}"))
    assert result.outcome == REFUSED and "percent-encoded" in result.output
