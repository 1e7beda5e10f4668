"""Seeing and answering questions."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from machine import button, eventually, on_one_store
from playwright.sync_api import expect

STOPPED = "callward stopped this call until it is approved"


def card_of(page, text):
    return page.get_by_role("article").filter(has_text=text)


def test_a_hooks_question_appears_is_approved_and_goes_through_once(machine, page):
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    page.evaluate("window.neverReloaded = true")
    assert STOPPED in machine.hook("git push origin main")

    card = page.get_by_role("article")
    expect(card.locator(".command")).to_have_text("git push origin main")
    for part in ["ana", str(machine.project), "codex > main", "s1", "by the rule `shell: git push`", "min left"]:
        expect(card).to_contain_text(part)
    expect(page).to_have_title("(1) Inbox · callward")
    expect(page.get_by_text("Nothing is waiting")).to_be_hidden()

    button(card, "Approve").click()
    expect(card).to_contain_text("Approved by olga.")
    assert page.evaluate("window.neverReloaded")
    assert machine.hook("git push origin main") == ""
    assert STOPPED in machine.hook("git push origin main")
    expect(page.get_by_role("article")).to_have_count(2)
    assert [answer["by"] for answer in machine.records("answer")] == ["olga"]


def test_a_rejections_message_reaches_the_agent(machine, page):
    machine.hook("git push")
    page.get_by_label("Message for the agent").fill("Open a pull request & wait.")
    page.keyboard.press("Enter")
    button(page, "Reject").click()
    expect(page.get_by_role("article")).to_contain_text("Rejected by olga.")
    assert "Open a pull request & wait." in machine.hook("git push")


def test_the_second_of_two_people_is_told_and_changes_nothing(machine, page):
    other = machine.sign_in(machine.invite("ben"))
    watching = machine.sign_in(machine.invite("cy"))
    machine.hook("git push")
    expect(button(other, "Approve")).to_be_visible()
    expect(button(watching, "Approve")).to_be_visible()
    # His page does not hear of the first answer in time.
    other.route("**/waiting", lambda route: route.abort())
    expect(other.get_by_text("This page may be out of date.")).to_be_visible()

    button(page, "Reject").click()
    expect(watching.get_by_role("article")).to_contain_text("Rejected by olga.")
    expect(button(watching, "Approve")).to_have_count(0)
    other.get_by_label("Whole tool").check()
    button(other, "Approve").click()
    expect(other.get_by_role("article")).to_contain_text("This came too late, and changed nothing. Rejected by olga.")
    assert [(item["kind"], item["status"]) for item in machine.lines("approvals", "list")] == [("approval", "rejected")]


def test_of_two_answers_at_once_exactly_one_counts(machine, page):
    people = {"approve": machine.headers_of(page), "reject": machine.headers_of(machine.sign_in(machine.invite("ben")))}
    events = [machine.event("Bash", {"command": f"git push origin b{number}"}) for number in range(10)]
    for event, asked in zip(events, machine.judge(*events), strict=True):
        path = f"/approvals/{asked['approval']['id']}/answer"
        with ThreadPoolExecutor() as pool:
            replies = {
                verdict: pool.submit(machine.request, "POST", path, headers, {"verdict": verdict, "rules": 1})
                for verdict, headers in people.items()
            }
        statuses = {verdict: reply.result().status for verdict, reply in replies.items()}
        assert sorted(statuses.values()) == [200, 409]
        assert machine.judge(event)[0]["result"] == ("ALLOW" if statuses["approve"] == 200 else "DENY")
        # By now a yes has been used, and only the log tells who gave it.
        late = machine.request("POST", path, people["reject"], {"verdict": "reject", "rules": 1})
        assert ("Approved by olga." if statuses["approve"] == 200 else "Rejected by ben.") in late.text
    assert len(machine.records("answer")) == len(events)


def test_what_is_remembered_is_said_first_and_can_be_revoked(machine, page):
    machine.hook("git push origin a")
    coverage = page.get_by_text("Each tool_call of `Bash` whatever its arguments")
    page.get_by_label("Same arguments").check()
    expect(page.get_by_text("with exactly this payload")).to_be_visible()
    expect(coverage).to_be_hidden()
    page.get_by_label("Whole tool").check()
    expect(coverage).to_be_visible()
    page.get_by_label("How long to remember it").select_option("for 8 hours")
    button(page, "Approve").click()
    expect(page.get_by_role("article")).to_contain_text("It is remembered for the whole tool.")
    assert machine.hook("git push origin b") == ""
    assert STOPPED in machine.hook("git push origin b", session="s2")

    page.get_by_role("link", name="Answers").click()
    answer = page.get_by_role("listitem")
    expect(answer).to_contain_text(re.compile(r"Remembered yes\s+Bash\s+with any arguments.*olga.*Until", re.DOTALL))
    button(answer, "Revoke").click()
    expect(answer).to_contain_text("Revoked by olga.")
    assert STOPPED in machine.hook("git push origin a")


def test_a_question_that_expires_or_has_changed_cannot_be_approved(machine, page):
    (asked,) = machine.judge(machine.event("Bash", {"command": "git push --force-with-lease; sudo ls"}))
    path = f"/approvals/{asked['approval']['id']}/answer"
    reply = machine.request("POST", path, machine.headers_of(page), {"verdict": "approve", "rules": 1})
    assert (reply.status, "The question has changed" in reply.text) == (409, True)

    settings = machine.policies / "callward.toml"
    settings.write_text('ask_timeout = "1s"\n')
    (asked,) = machine.judge(machine.event("Bash", {"command": "git push"}))
    page.goto(f"{machine.url}/approvals/{asked['approval']['id']}")
    expect(page.get_by_text("Expired.")).to_be_visible()
    path = f"/approvals/{asked['approval']['id']}/answer"
    assert machine.request("POST", path, machine.headers_of(page), {"verdict": "approve", "rules": 1}).status == 409
    assert machine.records("answer") == []


@on_one_store
def test_an_edit_is_a_diff_and_no_argument_is_left_out(machine, page):
    edit = {"old_string": "a\nb\n", "new_string": "a\n\tc\r  \n", "replace_all": True}
    patch = "*** Begin Patch\n*** Add File: /srv/three\n+d\n*** End Patch"
    machine.judge(
        machine.event("Edit", {"file_path": "/srv/one", **edit}),
        machine.event("MultiEdit", {"file_path": "/srv/two", "edits": [edit, {"other": 1}]}),
        machine.event("apply_patch", {"command": patch}),
        machine.event("Write", {"file_path": "/srv/four", "content": "e\nf"}),
    )
    for name in ["/srv/one", "/srv/two"]:
        expect(card_of(page, name).locator(".diff code")).to_have_text(["a", "- b", "+ cU+000D"])
        assert card_of(page, name).locator(".diff u").all_text_contents() == ["\t", "  "]
        expect(card_of(page, name)).to_contain_text("replace_alltrue")
    expect(card_of(page, "/srv/two")).to_contain_text("edits[1].other1")
    expect(card_of(page, "/srv/three").locator(".added")).to_have_text("+d")
    expect(card_of(page, "/srv/four").locator(".added")).to_have_text(["+ e", "+ f"])
    expect(card_of(page, "/srv/four").locator(".facts li")).to_have_text("writes /srv/four")


@on_one_store
def test_a_card_says_where_it_differs_from_what_would_go_ahead(machine, page):
    (machine.policies / "all.cel").write_text('{"result": "ASK"}')
    (machine.policies / "callward.toml").write_text('namespace = "live"')
    machine.judge(machine.event("pay", {"password": "hunter2hunter2", "account": 10**30 + 1, "dry_run": "false"}))
    for part in ["Namespacelive", 'dry_run"false"', "hidden only from you", "its exact digits go ahead"]:
        expect(page.get_by_role("article")).to_contain_text(part)


@on_one_store
def test_a_store_that_is_replaced_does_not_pass_for_a_quiet_one(machine, page):
    for file in machine.folder.glob("store.db*"):
        file.unlink()
    assert STOPPED in machine.hook("git push")
    expect(page.get_by_text("has been moved, replaced or removed")).to_be_visible()
    eventually(lambda: "Start the console again." in machine.log())


@pytest.mark.parametrize("machine", ["postgres"], indirect=True)
def test_an_answer_that_the_store_could_not_take_can_be_given_again(machine, page, server):
    machine.hook("git push")
    page.get_by_label("Message for the agent").fill("Later.")
    server.kill()
    try:
        button(page, "Reject").click()
        expect(page.get_by_role("article")).to_contain_text("The store cannot be used")
        expect(page.locator(".connection")).to_contain_text("The store cannot be used")
    finally:
        server.start()
    expect(page.get_by_text("The store cannot be used")).to_have_count(0)
    button(page, "Reject").click()
    expect(page.get_by_text("Rejected by olga.")).to_be_visible()
    assert "Later." in machine.hook("git push")


@on_one_store
def test_only_a_call_that_is_shown_whole_can_be_approved(machine, page):
    machine.judge(
        machine.event("Bash", {"command": "git push" + "\n" * 200 + "rm -rf build"}),
        machine.event("Write", {"file_path": "/srv/big", "content": "x" * (2 << 20)}),
    )
    expect(button(page, "Reject")).to_have_count(2)
    expect(button(page, "Approve")).to_have_count(0)
    card_of(page, "/srv/big").get_by_role("link", name="Read all of it").click()
    expect(page.get_by_text("too long for a page")).to_be_visible()
    expect(button(page, "Approve")).to_have_count(0)
    path = page.url.removeprefix(machine.url) + "/answer"
    assert machine.request("POST", path, machine.headers_of(page), {"verdict": "approve", "rules": 1}).status == 403
    page.go_back()
    card_of(page, "git push").get_by_role("link", name="Read all of it").click()
    expect(page.locator(".command")).to_contain_text("rm -rf build")
    button(page, "Approve").click()
    expect(page.get_by_text("Approved by olga.")).to_be_visible()


@on_one_store
def test_a_long_inbox_has_pages(machine, page):
    machine.judge(*(machine.event("Bash", {"command": f"git push origin b{number}"}) for number in range(53)))
    expect(page).to_have_title("(53) Inbox · callward")
    page.get_by_role("link", name="Show the next ones").click()
    expect(page.get_by_role("article")).to_have_count(3)


MARKUP = (
    """'"></code></pre></textarea></title><img src=x onerror=alert(1) class=evil><script class=evil>alert(1)</script>"""
)
HIDDEN = "\u202e\u2066\u200b\u00a0\u3164\ufe0f\U000e0041\x1b\r\x00"


def test_markup_stays_text_and_hidden_characters_are_shown_on_every_page(machine):
    text = MARKUP + HIDDEN
    echo = '{"result": "ASK", "rule": event.data.arguments.command, "reason": event.data.arguments.command}'
    (machine.policies / "echo.cel").write_text(f"has(event.data.arguments.old_string) ? {echo} : {{}}")
    page = machine.sign_in(machine.start("--name", "<b class=evil>olga"))
    page.on("dialog", lambda dialog: machine.page_errors.append(dialog.message))
    requested = []
    page.on("request", lambda request: requested.append(request.url))

    def check():
        expect(page.locator("main")).to_contain_text(MARKUP[:60])
        assert page.locator(".evil").count() == 0
        assert not set(HIDDEN) & set(page.locator("body").text_content())

    arguments = {"command": text, "old_string": text, "new_string": f"{text}!", text: [text]}
    context = {"session": text, "actor": {"run_as": text}, "agents": [text], "harness": text}
    (asked,) = machine.judge(machine.event(text, arguments, **context))
    assert asked["result"] == "ASK"
    check()
    numbers = [f"U+{ord(character):04X}" for character in HIDDEN]
    expect(page.locator(".command mark")).to_have_text(numbers)
    page.get_by_label("Same arguments").check()
    page.get_by_label("Message for the agent").fill(MARKUP)
    button(page, "Reject").click()
    expect(page.locator(".outcome")).to_contain_text(MARKUP)
    check()

    for section in ["Answers", "Overview", "Activity"]:
        page.get_by_role("navigation").get_by_role("link", name=section).click()
        check()
    links = page.locator("tbody a").evaluate_all("links => links.map(link => link.href)")
    filters = (f"{machine.url}/activity?{name}={MARKUP}" for name in ["cause", "result"])
    for link in itertools.chain(links[:4], filters):
        page.goto(link)
        check()
    page.goto(f"{machine.url}/policies")
    page.get_by_role("textbox").fill(MARKUP)
    button(page, "Try").click()
    expect(page.locator(".said")).to_be_visible()
    check()
    assert [url for url in requested if not url.startswith(machine.url) or url.endswith("/x")] == []


def test_the_page_says_when_the_console_is_gone_and_carries_on_when_it_is_back(machine, page):
    machine.stop()
    expect(page.get_by_text("The console cannot be reached.")).to_be_visible()
    assert machine.hook("ls") == ""
    assert STOPPED in machine.hook("git push")
    machine.start(port=machine.url.rsplit(":", 1)[1])
    button(page, "Approve").click()
    expect(page.get_by_text("Approved by olga.")).to_be_visible()
    expect(page.get_by_text("The console cannot be reached.")).to_be_hidden()
