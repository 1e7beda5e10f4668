"""The activity, a session, a decision, the overview and the policies."""

import json
import re

from machine import button, eventually, on_one_store
from playwright.sync_api import expect

TOKEN = "ghp_" + "aB3dE5fG7h" * 3 + "J9kL1m"


def commands(page):
    return page.locator("tbody .step code").all_inner_texts()


def test_each_filter_is_in_the_address_and_finds_its_records(machine, page):
    machine.judge(
        machine.event("Bash", {"command": "ls"}),
        machine.event("Bash", {"command": "git push"}, session="s 2&"),
        machine.event("Bash", {"command": "cat ~/.ssh/id_rsa"}, actor={"run_as": "ben"}),
        machine.event("mcp__shop__refund", {"order": "A1"}),
        machine.event("Bash", {"command": "git reset --hard; git clean -fd; cat .env"}, actor={"run_as": "cy"}),
    )
    searches = {
        "rule=env-files": ["git reset --hard; git clean -fd; cat .env"],
        "rule=git:+reset": ["git reset --hard; git clean -fd; cat .env"],
        "result=ask&actor=ana": ["git push"],
        "session=s+2%26": ["git push"],
        "actor=ben": ["cat ~/.ssh/id_rsa"],
        "tool=shop/refund": ["A1"],
        "tool=Bash&result=ALLOW&since=1h": ["ls"],
        "rule=permissions:shell:+git+push": ["git push"],
        "rule=permissions&actor=ana&tool=/Bash": ["git push", "ls"],
        "cause=timeout": [],
        "until=1h": [],
        "since=2999-01-01": [],
    }
    for query, expected in searches.items():
        page.goto(f"{machine.url}/activity?{query}")
        assert commands(page) == expected, query
    expect(page.get_by_text("No record matches")).to_be_visible()

    page.get_by_label("From").fill("yesterday")
    page.get_by_label("Actor").fill("ben ")
    page.keyboard.press("Enter")
    expect(page.get_by_text("For “From”, write a time")).to_be_visible()
    page.get_by_label("From").fill("")
    button(page, "Filter").click()
    expect(page).to_have_url(f"{machine.url}/activity?actor=ben+")
    assert commands(page) == ["cat ~/.ssh/id_rsa"]


def test_a_log_of_many_batches_is_paged_whole_and_what_is_pruned_goes(machine):
    for file in machine.policies.iterdir():
        file.unlink()
    (machine.policies / "all.cel").write_text('{"result": "ALLOW"}')
    machine.judge(*(machine.event("t", {"n": str(n)}, actor={"run_as": f"a{n % 20}"}) for n in range(2100)))
    page = machine.sign_in(machine.start())
    eventually(lambda: page.goto(f"{machine.url}/activity?actor=a0") and "still being read" not in page.content())
    seen = commands(page)
    while (older := page.get_by_role("link", name="Older")).count():
        page.goto(machine.url + older.get_attribute("href"))
        seen += commands(page)
    assert seen == [str(n) for n in range(2080, -1, -20)]

    page.goto(f"{machine.url}/session?name=s1")
    page.get_by_role("link", name="Earlier steps").click()
    expect(page.locator(".timeline .step code")).to_have_text([str(n) for n in range(1700, 1900)])

    machine.run("log", "prune", "--before", "0s")
    machine.judge(machine.event("t", {"n": "new"}))
    page.goto(f"{machine.url}/activity")
    assert commands(page) == ["new"]
    expect(page.locator("[data-found]")).to_have_text("1 record")


def test_a_session_has_each_call_beside_its_result(machine, page):
    machine.hook("ls one", call_id="a")
    machine.hook("ls two", call_id="b")
    machine.hook("ls two", call_id="b", output="second")
    machine.hook("ls one", call_id="a", output="first")
    machine.hook("git push")
    button(page, "Approve").click()
    expect(page.get_by_text("Approved by olga.")).to_be_visible()
    machine.hook("git push", call_id="a")
    machine.hook("git push", call_id="a", output="pushed")
    machine.hook("cat ~/.ssh/id_rsa")

    page.get_by_role("link", name="s1").click()
    steps = page.locator(".timeline > li")
    calls = ["ls one", "ls two", re.compile("ASK.*approve.*by olga.*ALLOW", re.DOTALL), "is denied by the rule"]
    expect(steps.locator("> :first-child")).to_contain_text(calls)
    expect(steps.locator("> :last-child")).to_contain_text(["first", "second", "pushed", "Stopped."])
    expect(steps).to_have_count(4)

    steps.last.get_by_role("link").click()
    said = page.get_by_role("table", name="What each policy said").get_by_role("row")
    expect(said.filter(has_text="permissions")).to_contain_text(re.compile("DENY.*read: ~/.ssh", re.DOTALL))
    expect(said.filter(has_text="flow")).to_contain_text(re.compile("monitor.*ABSTAIN", re.DOTALL))


def test_the_overview_counts_what_happened_and_leads_to_it(machine, page):
    page.goto(f"{machine.url}/overview")
    expect(page.get_by_text("No decisions in this period")).to_be_visible()
    (machine.policies / "draft.cel").write_text('{"result": "DENY", "rule": "all"}')
    (machine.policies / "draft.toml").write_text('mode = "monitor"\ntools = ["drafted"]')
    (machine.policies / "flaky.cel").write_text('event.data.arguments.nope ? {"result": "ALLOW"} : {}')
    (machine.policies / "flaky.toml").write_text('on = ["tool_call"]\ntools = ["flaky"]')
    shell = [machine.event("Bash", {"command": text}) for text in ["git push a", "git push b", "sudo cat .env"]]
    decisions = machine.judge(*shell, machine.event("drafted", {}), machine.event("flaky", {}))
    ids = [decision["approval"]["id"] for decision in decisions[:3]]
    machine.run("approvals", "approve", *ids)
    machine.run("approvals", "reject", ids[2])
    machine.hook("env", output=f"KEY={TOKEN}")

    page.reload()
    expect(page.locator(".totals dd")).to_have_text(["2", "3", "1", "1", "1"])
    tables = {
        "Rules that ask most": ["permissions:shell: git push 2", "env-files:read 1", "permissions:shell: sudo 1"],
        "Always approved": ["permissions:shell: git push 2"],
        "What monitors would have done": ["draft:all DENY 1", "flow:undescribed: flaky ASK 1"],
        "Secrets masked, and other changes": ["secrets-in-results tool_result 1"],
        "Faults": ["flaky policy_error 1"],
    }
    for title, rows in tables.items():
        expect(page.get_by_role("region", name=title).get_by_role("listitem")).to_have_text(rows)
    assert {bar.get_attribute("class") for bar in page.locator(".chart rect").all()} == {"allow", "ask", "deny"}
    page.get_by_role("link", name="draft:all").click()
    expect(page.locator("tbody .step a")).to_have_text(["drafted"])


@on_one_store
def test_the_policies_page_follows_the_folder_and_a_dry_run_leaves_nothing(machine, page):
    page.goto(f"{machine.url}/policies")
    expect(page.locator(".policy summary strong")).to_have_text([item["name"] for item in machine.lines("policies")])
    expect(page.get_by_text(machine.run("check").split()[-1])).to_be_visible()
    before = machine.lines("log")
    page.get_by_role("textbox").fill(f"git push https://{TOKEN}@far.example/a")
    button(page, "Try").click()
    expect(page.locator(".decided")).to_contain_text(re.compile("ASK.*shell: git push", re.DOTALL))
    assert TOKEN not in page.locator("[data-trial-result]").inner_text()
    page.get_by_role("radio", name="Event in JSON").check()
    button(page, "Try").click()
    expect(page.locator(".decided")).to_contain_text("invalid_event")
    page.get_by_role("textbox").fill(json.dumps(machine.event("Read", {"file_path": "README.md"})))
    button(page, "Try").click()
    expect(page.locator(".decided")).to_contain_text("ALLOW")
    assert (machine.lines("log"), machine.lines("approvals", "list")) == (before, [])

    (machine.policies / "lax.cel").write_text('size(event.facts.writes) > 9 ? {"result": "DENY"} : {}')
    eventually(lambda: page.reload() and "The folder does not load." in page.content())
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("link", name="See why").click()
    (machine.policies / "callward.toml").write_text("")
    eventually(lambda: page.reload() and "Warnings." in page.content())
    expect(page.locator(".notice")).to_contain_text("lax.cel:1")
