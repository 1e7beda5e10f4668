"""Only the right people get in."""

import http.client
import http.server
import re
import ssl
import subprocess
from pathlib import Path

import pytest
from machine import button, on_one_store, serving
from playwright.sync_api import expect

ROUTER = Path(__file__).parents[2] / "host/cli/src/console/routes.rs"
OPEN_PATHS = ["/sign-in", "/console.css", "/console.js", "/icon.svg"]
FORM = {"verdict": "approve", "rules": 1, "kind": "command", "text": "ls"}


@pytest.fixture
def routes(machine):
    """The method and path of each route that needs a sign-in, from the router's source, about a real question."""
    (asked,) = machine.judge(machine.event("Bash", {"command": "git push origin hush"}))
    source = ROUTER.read_text()
    found = re.findall(r'\.route\(\s*"([^"]+)",\s*page\((GET|POST)', source)
    assert len(found) + len(OPEN_PATHS) == source.count(".route(")
    ids = {"/approvals/{id}": f"/approvals/{asked['approval']['id']}", "/records/{id}": f"/records/{asked['id']}"}
    ids["/session"] = "/session?name=s1"
    for pattern, path in ids.items():
        found = [(route.replace(pattern, path), method) for route, method in found]
    return [(method, path) for path, method in found]


def statuses(machine, routes, headers):
    replies = [machine.request(method, path, headers, FORM if method == "POST" else None) for method, path in routes]
    for reply in replies:
        assert reply.status < 400 or "hush" not in reply.text
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
    return {reply.status for reply in replies}


def only(method, routes):
    return [route for route in routes if route[0] == method]


def is_unanswered(machine):
    return [approval["status"] for approval in machine.lines("approvals", "list")] == ["pending"]


def test_every_route_refuses_a_stranger(machine, routes, page):
    real = machine.headers_of(page)
    name = real["Cookie"].split("=")[0]
    invitation = machine.invite("ben").split("#")[1]
    assert statuses(machine, [*routes, ("GET", "/other")], {"Origin": machine.url}) == {401}
    for token in ["", "0" * 64, invitation, real["Callward-Key"]]:
        assert statuses(machine, routes, real | {"Cookie": f"{name}={token}"}) == {401}
    assert is_unanswered(machine)
    assert statuses(machine, routes, real) == {200, 204}


def test_every_route_refuses_a_revoked_person(machine, routes, page):
    ben = machine.sign_in(machine.invite("ben"))
    headers = machine.headers_of(ben)
    unused = machine.invite("ben")
    listed = [(grant["name"], grant["status"]) for grant in machine.lines("console", "list")]
    assert listed == [("olga", "signed_in"), ("ben", "signed_in"), ("ben", "invited")]

    machine.run("console", "revoke", "ben")
    assert statuses(machine, routes, headers) == {401}
    expect(ben.get_by_role("heading", name="Sign in")).to_be_visible()
    assert machine.request("POST", "/sign-in", {"Origin": machine.url}, {"invitation": unused}).status == 401
    assert is_unanswered(machine)

    headers = machine.headers_of(page)
    button(page, "Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert statuses(machine, routes, headers) == {401}


def test_every_route_refuses_another_origin_and_another_host(machine, routes, page):
    real = machine.headers_of(page)
    every = routes + [("GET", path) for path in OPEN_PATHS] + [("POST", "/sign-in")]
    port = machine.url.rsplit(":", 1)[1]
    for origin in ["https://far.example", "null", "http://127.0.0.1:1", f"{machine.url}.far.example"]:
        assert statuses(machine, every, real | {"Origin": origin}) == {403}
    for host in [f"far.example:{port}", "127.0.0.1:1", "127.0.0.1"]:
        assert statuses(machine, every, real | {"Host": host, "Origin": f"http://{host}"}) == {403}
    del real["Origin"]
    assert statuses(machine, only("POST", every), real) == {403}
    assert statuses(machine, every, real | {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"}) == {403}
    assert is_unanswered(machine)


def test_a_reader_sees_and_cannot_answer(machine, routes, page):
    reader = machine.sign_in(machine.invite("ben", "--read-only"))
    expect(reader.get_by_role("article")).to_contain_text("Your access is read-only")
    expect(button(reader, "Approve")).to_have_count(0)
    headers = machine.headers_of(reader)
    assert statuses(machine, only("GET", routes), headers) == {200}
    assert statuses(machine, [route for route in only("POST", routes) if route[1] != "/sign-out"], headers) == {403}
    assert is_unanswered(machine)


def test_no_get_changes_anything(machine, routes, page):
    link = machine.invite("ben")
    before = [machine.lines("log"), machine.lines("console", "list"), machine.lines("approvals", "list")]
    query = f"?verdict=approve&rules=1&invitation={link.split('#')[1]}"
    for path in [path for _, path in routes] + OPEN_PATHS:
        for method in ["GET", "HEAD"]:
            machine.request(method, path.split("?")[0] + query, machine.headers_of(page))
    machine.new_page().goto(link)
    assert before == [machine.lines("log"), machine.lines("console", "list"), machine.lines("approvals", "list")]


def test_a_link_works_once_and_expires_and_no_secret_is_kept(machine):
    link = machine.start()
    page = machine.sign_in(link)
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["expires"]) == (True, "Strict", -1)
    brief = machine.invite("ben", "--for", "1ms")
    for spent in [link, brief]:
        other = machine.new_page()
        other.goto(spent)
        button(other, "Sign in").click()
        expect(other.get_by_role("alert")).to_contain_text("This link does not work")
    unused = machine.invite("cy")

    kept = b"".join(file.read_bytes() for file in machine.folder.rglob("*") if file.is_file())
    if "://" in machine.store:
        kept += subprocess.run(["pg_dump", machine.store], check=True, capture_output=True).stdout
    assert b"sign_in" in kept
    for secret in [link.split("#")[1], unused.split("#")[1], cookie["value"], machine.headers_of(page)["Callward-Key"]]:
        assert secret.encode() not in kept

    other.get_by_label("Sign-in link").fill(f" {unused} ")
    button(other, "Sign in").click()
    expect(other.get_by_role("heading", name="Inbox")).to_be_visible()


@on_one_store
def test_an_agents_own_server_on_this_host_cannot_answer(machine, routes, page):
    cookies = []
    (_, answer), *_ = only("POST", routes)

    class AgentsPage(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            fields = '<input name="verdict" value="approve"><input name="rules" value="1"><button>Go</button>'
            page = f'<form method="post" action="{machine.url}{answer}">{fields}</form><a href="{machine.url}">Open</a>'
            self.wfile.write(page.encode())

    with serving(AgentsPage) as port:
        page.goto(f"http://127.0.0.1:{port}")
        assert page.evaluate("localStorage.length") == 0
        button(page, "Go").click()
        expect(page.get_by_role("heading", name="This request came from another site")).to_be_visible()
        # The browser has given it the cookie, which is not enough.
        assert statuses(machine, only("POST", routes), {"Cookie": cookies[0], "Origin": machine.url}) == {403}
        assert is_unanswered(machine)

        # A link from another site, such as a notice in a chat, still leads to the inbox.
        page.goto(f"http://chat.test:{port}")
        page.get_by_role("link", name="Open").click()
        expect(page.get_by_role("heading", name="Inbox")).to_be_visible()


@on_one_store
def test_size_and_rate_are_bounded_and_a_flood_shuts_out_nobody_who_is_signed_in(machine, page):
    real = machine.headers_of(page)
    assert machine.request("POST", "/policies/try", real, {"kind": "command", "text": "a" * (257 << 10)}).status == 413
    assert machine.request("GET", "/", real | {"Other": "a" * (40 << 10)}).status == 431
    assert any(machine.request("GET", "/").status == 429 for _ in range(5000))
    assert {machine.request("GET", "/", real).status for _ in range(20)} == {200}
    assert any(machine.request("GET", "/console.js", real).status == 429 for _ in range(5000))


@on_one_store
def test_behind_a_tls_proxy(machine):
    key, certificate = machine.folder / "key.pem", machine.folder / "certificate.pem"
    request = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=console.test", "-keyout", key, "-out", certificate]
    subprocess.run(request, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    class Proxy(http.server.BaseHTTPRequestHandler):
        def forward(self):
            upstream = http.client.HTTPConnection(inner)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.read())

        do_GET = do_POST = forward

    with serving(Proxy, tls=tls) as port:
        machine.start("--public-url", f"https://console.test:{port}/")
        inner = machine.listening()
        link = machine.invite("ben")
        assert link.startswith(f"https://console.test:{port}/sign-in#")
        page = machine.sign_in(link, ignore_https_errors=True)
        (cookie,) = page.context.cookies()
        assert (cookie["name"], cookie["secure"], cookie["sameSite"]) == ("__Host-callward", True, "Strict")
        machine.hook("git push")
        button(page, "Approve").click()
        expect(page.get_by_text("Approved by ben.")).to_be_visible()
        assert machine.new_page().goto(f"http://{inner}/sign-in").status == 403
