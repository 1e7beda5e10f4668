"""Every page, by axe's rules, in both colour schemes, on a phone and from the keyboard."""

import os
from pathlib import Path

import pytest
from machine import button, on_one_store
from playwright.sync_api import expect

LOOKS = {
    "light": {"color_scheme": "light"},
    "dark phone": {"color_scheme": "dark", "viewport": {"width": 360, "height": 740}},
}


def check(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    page.evaluate(Path(os.environ["CALLWARD_TEST_AXE"]).read_text())
    found = page.evaluate("axe.run({preload: false})")
    assert len(found["passes"]) > 10
    faults = [(fault["id"], [node["html"] for node in fault["nodes"]]) for fault in found["violations"]]
    assert faults == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


@pytest.mark.parametrize(("machine", "look"), [("sqlite", "light"), ("postgres", "dark phone")], indirect=["machine"])
def test_no_page_has_a_fault(machine, look):
    page = machine.sign_in(machine.start(), **LOOKS[look])
    check(page)
    machine.hook("ls", call_id="a")
    machine.hook("ls", call_id="a", output="README.md")
    machine.hook("sudo ls")
    edit = {"file_path": "/srv/" + "long" * 50, "old_string": "a", "new_string": "b\u200b"}
    pushed, *_, denied = machine.judge(
        machine.event("Bash", {"command": "git push $BRANCH"}),
        machine.event("Edit", edit),
        machine.event("Bash", {"command": "cat ~/.ssh/id_rsa"}),
    )
    expect(page.get_by_role("article")).to_have_count(3)
    page.get_by_label("Whole tool").first.check()
    button(page, "Approve").first.click()
    expect(page.get_by_text("Approved by olga.")).to_be_visible()
    page.get_by_label("Whole tool").first.check()
    check(page)

    paths = ["answers", "activity", "activity?since=x", "session?name=s1", "overview", "sign-in", "other"]
    for path in [*paths, f"records/{denied['id']}", f"approvals/{pushed['approval']['id']}", "policies"]:
        page.goto(f"{machine.url}/{path}")
        if path == "policies":
            page.get_by_role("textbox").fill("git push")
            button(page, "Try").click()
            expect(page.locator(".said")).to_be_visible()
        check(page)


@on_one_store
def test_signing_in_and_answering_need_only_the_keyboard(machine):
    machine.hook("git push")
    page = machine.new_page()
    page.goto(machine.start())
    expect(button(page, "Sign in")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("article")).to_be_visible()

    for key in ["Tab", "Enter", "Tab", "Tab", "Tab", "Tab", "ArrowRight"]:
        page.keyboard.press(key)
    expect(page.get_by_label("Same arguments")).to_be_checked()
    for key in ["Enter", "Tab", "Tab", "Tab", "Tab"]:
        page.keyboard.press(key)
    expect(button(page, "Approve")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".outcome")).to_be_focused()
    assert [machine.hook("git push"), machine.hook("git push")] == ["", ""]
