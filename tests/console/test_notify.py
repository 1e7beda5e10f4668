"""Notices to a webhook. Their signatures are checked with the Standard Webhooks project's own library."""

import base64
import http.server
import json

from machine import eventually, on_one_store, serving
from standardwebhooks import Webhook

SECRET = base64.b64encode(b"a key that is only for these tests").decode()


def receiver(posts, statuses=()):
    """Keeps each post's headers and body, and answers with these statuses and then with 200."""
    statuses = iter(statuses)

    class Receiver(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(next(statuses, 200))
            self.end_headers()
            posts.append((dict(self.headers), body.decode()))

    return Receiver


def test_a_receiver_that_is_down_and_comes_back_gets_the_notice_once(machine):
    posts = []
    with serving(receiver(posts)) as port:
        machine.start("--notify", f"http://127.0.0.1:{port}/hooks/hush", CALLWARD_NOTIFY_SECRET=SECRET)
    machine.hook("git push origin private-branch")
    eventually(lambda: "the webhook failed" in machine.log())

    with serving(receiver(posts, [503]), port):
        eventually(lambda: "the webhook works again" in machine.log())
        machine.hook("git push origin private-branch")
        machine.hook("git reset --hard")
        eventually(lambda: len(posts) >= 3)
    refused, taken, later = (Webhook(SECRET).verify(body, headers) for headers, body in posts)
    assert refused == taken
    assert later["rules"] == ["destructive:git: reset"]
    approval = machine.lines("approvals", "list")[0]
    inbox = f"{machine.url}/"
    assert taken == {
        "text": f"`Bash` for `ana` needs approval, by `permissions:shell: git push`. <{inbox}|Open the inbox>",
        "unfurl_links": False,
        "type": "approval.asked",
        "approval": approval["id"],
        "tool": "Bash",
        "rules": ["permissions:shell: git push"],
        "actor": "ana",
        "url": inbox,
        "expires_at": approval["expires_at"][:19] + "Z",
    }
    assert posts[0][0]["webhook-id"] == posts[1][0]["webhook-id"] == approval["id"]
    assert "hush" not in machine.log()


@on_one_store
def test_a_notice_holds_nothing_from_the_payload_and_mentions_nobody(machine):
    rules = {"a": '"to: " + event.data.arguments.to', "b": '"pay-" + event.data.arguments.to', "c": '"large"'}
    rules["d"] = 'event.data.arguments.card.replace("-", "")'
    for name, rule in rules.items():
        (machine.policies / f"{name}.cel").write_text(f'{{"result": "ASK", "rule": {rule}, "reason": {rule}}}')
    machine.judge(machine.event("<!channel>`", {"to": "Mallory", "card": "41-11"}, actor={"run_as": "<@U1> & co"}))

    posts = []
    with serving(receiver(posts)) as port:
        machine.start(CALLWARD_NOTIFY=f"http://127.0.0.1:{port}")
        secret = machine.console.stdout.readline().split()[-1]
        ((headers, body),) = eventually(lambda: posts)
    notice = Webhook(secret).verify(body, headers)
    assert notice["rules"] == ["a:to", "b", "c:large", "d"]
    assert "mallory" not in json.dumps(notice).lower()
    assert notice["text"].startswith("`&lt;!channel&gt;'` for `&lt;@U1&gt; &amp; co` needs approval")
