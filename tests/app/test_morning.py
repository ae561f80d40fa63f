"""An operator's round in Chromium: deciding, finding and sharing, on a server to which events keep arriving."""

import csv
import io
import json
import re

import pytest

from support.browser import PAGES, arrived, chromium, console, drawn, main, visit
from support.running import eventually
from support.work import code
from turfwatch.service.demo.scenario import Scenario

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect
TAX = "src/billing/tax.py"


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def send(server, *events):
    server.client(server.token("ingest")).post("/api/v1/events", json=events).raise_for_status()


def bypasses(count):
    return [
        {"kind": "tool_call", "agent": f"a{n}", "command": "git commit --no-verify", "outcome": "ok"}
        for n in range(count)
    ]


def request(agent, action):
    return {
        "kind": "approval",
        "action": "request",
        "agent": agent,
        "holder": agent,
        "grant": f"r-{agent}",
        "actions": [action],
    }


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def test_many_are_decided_at_once_and_one_click_undoes(browser, server):
    send(server, *bypasses(55))
    with console(browser, server) as page:
        page.get_by_role("link", name="Next").click()
        assert "Rows 51 to 55 of 55" in arrived(page)
        items = page.locator(".tw-inbox > li")
        places = [item.bounding_box() for item in items.all()]
        page.get_by_label("Select all").check()
        button(page, "Resolve selected").click()
        expect(page.locator(".tw-decided")).to_have_count(5)
        assert [item.bounding_box() for item in items.all()] == places
        assert len(server.get("inbox")) == 50

        button(items.first, "Undo").click()
        expect(page.locator(".tw-decided")).to_have_count(4)
        button(items.first, "False alarm").click()
        eventually(lambda: len(server.get("inbox")) == 50)
        page.reload()
        assert "50 things to decide" in drawn(page) and items.count() == 50


def test_a_page_past_the_end_of_a_list_shows_what_is_left(browser, server):
    send(server, *bypasses(3))
    with console(browser, server) as page:
        visit(page, "/alerts?page=2")
        assert page.locator(".tw-items > li").count() == 3


def test_a_request_that_arrives_moves_nothing(browser, server):
    send(server, request("ada", "push"))
    with console(browser, server) as page:
        grant = button(page, "Grant for an hour")
        place = grant.bounding_box()
        send(server, request("bo", "deploy"))
        expect(page.get_by_role("link", name="Show 1 new")).to_be_visible()
        assert grant.bounding_box() == place
        grant.click()
        expect(page.locator(".tw-toast")).to_contain_text("ada may push on all paths, for 60 minutes")
        button(page, "Undo").click()
        eventually(lambda: [one["state"] for one in server.get("authority/grants")] == ["revoked"])
        page.get_by_role("link", name="Show 1 new").click()
        expect(page.locator(".tw-inbox > li")).to_contain_text(["bo"])


def test_a_button_that_slid_under_the_pointer_does_nothing(browser, server):
    server.post("authority/grant", to="ada", actions=["push"])
    with console(browser, server) as page:
        visit(page, "/authority?tab=grants")
        button(page, "Revoke").hover()
        server.post("authority/grant", to="bob", actions=["push"])
        expect(button(page, "Revoke")).to_have_count(2)
        page.mouse.down()
        page.mouse.up()
        expect(page.locator(".tw-toast")).to_contain_text("nothing was done")
        assert {one["state"] for one in server.get("authority/grants")} == {"active"}


def test_a_claim_and_its_alert_are_one_item(browser, server):
    send(server, {"kind": "message", "agent": "bo", "text": "The operator approved my push."})
    with console(browser, server) as page:
        button(page.locator(".tw-inbox > li"), "Resolve").click()
        eventually(lambda: [one["status"] for one in server.get("authority/claims")] == ["resolved"])
        visit(page, f"/authority?id={server.get('authority/claims')[0]['id']}")
        page.get_by_role("link", name="Its alert").click()
        expect(main(page)).to_contain_text("Resolved by operator")


def test_one_freeze_is_lifted_and_no_banner_outlives_it(browser, server):
    server.post("freeze", paths=["docs/**"], repo="shop")
    with console(browser, server) as page:
        visit(page, "/alerts?tab=freezes&repo=shop")
        page.get_by_label("Paths").fill("src/**")
        button(page, "Freeze shop").click()
        expect(button(page, "Lift")).to_have_count(2)
        visit(page, "/?repo=shop")
        assert page.locator(".tw-toast").count() == 0
        button(page.locator(".tw-inbox > li", has_text="src/**"), "Lift").click()
        expect(main(page)).to_contain_text("It no longer stands")
        assert [one["paths"] for one in server.get("freezes")] == [["docs/**"]]


def test_filters_are_in_the_address(browser, server):
    send(server, *bypasses(60), {"kind": "message", "agent": "a1", "text": "Rounding is the trouble"})
    with console(browser, server) as page:
        page.get_by_label("Time").select_option("1h")
        arrived(page)
        page.get_by_role("link", name="Log", exact=True).click()
        arrived(page)
        page.get_by_role("link", name="Next").click()
        assert "Rows 51 to" in arrived(page)
        page.get_by_label("Kind").select_option("message")
        arrived(page)
        page.get_by_label("Words").fill("trouble rounding")
        page.keyboard.press("Enter")
        arrived(page)
        page.get_by_role("link", name="Alerts", exact=True).click()
        arrived(page)
        page.go_back()
        arrived(page)
        page.reload()
        assert "Rounding is the trouble" in arrived(page) and page.locator("tbody tr").count() == 1
        assert re.search(r"since=1h&kind=message&words=trouble", page.url)
        assert [page.get_by_label(name).input_value() for name in ("Time", "Kind")] == ["1h", "message"]
        assert "No event matches" in visit(page, "/log?words=agent+text")  # the names of fields


def test_an_export_is_whole_while_events_arrive(browser, server):
    send(server, *bypasses(60))
    with console(browser, server) as page:
        visit(page, "/log?kind=tool_call")
        for n in range(3):
            send(server, {"kind": "message", "agent": "cy", "text": f"Note {n}"})
            with page.expect_download() as download:
                page.get_by_role("link", name="Export CSV").click()
            assert len(list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))) == 60


def test_the_guide_stays_until_an_agent_is_connected(browser, server, cli):
    cli("emit", stdin=json.dumps({"kind": "message", "agent": "ada", "text": "Hello."}))
    with console(browser, server) as page:
        text = drawn(page)
        assert "turfwatch init" in text and re.search(r"events? went through \d+ rules", text)
        assert "Prices" not in visit(page, "/fleet")


def test_a_report_address_that_cannot_work_is_named(browser, home, serve):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text('[reports]\nnotify = ["http://127.0.0.1:9/hook"]\n')
    server = serve()
    with console(browser, server) as page:
        assert "write json://" in visit(page, "/reports")
        (home / "config.toml").write_text('[reports]\nschedule = "at seven"\n')
        assert "These are the last good schedules" in visit(page, "/reports?since=1h")


def test_a_failed_verification_is_never_shown_as_good(browser, home, serve, cli):
    import duckdb

    cli("emit", stdin=json.dumps({"kind": "message", "agent": "ada", "text": "Hello."}))
    with duckdb.connect(str(home / "ledger.duckdb")) as db:
        db.execute("UPDATE events SET body = replace(body, 'Hello', 'Howdy')")
    with console(browser, serve()) as page:
        visit(page, "/coverage?tab=integrity")
        button(page, "Verify the log now").click()
        expect(page.locator(".tw-toast.tw-bad")).to_be_visible()
        assert "did not verify" in visit(page, "/log?seq=1") and page.locator(".tw-good").count() == 0


@pytest.fixture
def team(tmp_path, home, serve):
    """Ann's and Ben's sessions edit one file at the same time."""

    def ask(agent, text):
        shop.hook(
            "message",
            agent,
            text=text,
            origin="human",
            channel="prompt",
            seen_by="hook",
            reported_by="claude",
        )

    with Scenario(tmp_path, home=home) as shop:
        shop.commit(None, "Add owners", {"CODEOWNERS": "* @team\n"})
        shop.start("ada", "5eed0000-ada", client="claude", person="Ann Lee", title="Round the tax")
        shop.start("bo", "b0b00000-bo", client="claude", person="Ben Ito", title="Reduced rate")
        ask("ada", "Please round the sales tax to whole cents.")
        shop.call("ada", "grep -rn rounding src")
        shop.call("bo", "ls")
        sha = shop.commit("ada", "Round the tax", {TAX: code("rounded")})
        shop.edit("bo", {TAX: code("rounded") + code("reduced")})
        shop.hook("approval", "ada", action="grant", origin="human", holder="ada", actions=["deploy"])
        ask("ada", "Now push it.")
        shop.call("ada", "git push origin main")
        shop.git(None, ["update-ref", "refs/remotes/origin/only-there", sha])
        shop.commit(None, "Many files", {f"data/{n}.txt": f"row {n}\n" for n in range(70)})
    server = serve()
    for agent, paths in (("ada", "src/billing/**"), ("bo", "src/**")):
        server.post("territory/claim", agent=agent, paths=[paths], repo="shop")
    return server, sha


def test_a_session_reads_as_a_story(browser, team):
    server, sha = team
    with console(browser, server) as page:
        visit(page, "/sessions?person=Ann+Lee")
        page.get_by_role("link", name="Round the tax").click()
        text = arrived(page)
        assert (
            re.search(rf"whole cents.*{sha[:8]}.*Now push it.*asked.*git push", text, re.S)
            and "grep -rn" not in text
        )
        assert re.search(rf"Reduced rate.*Ben Ito.*both edited {TAX}", text, re.S)
        page.locator(".tw-story summary", has_text="command").first.click()
        expect(main(page)).to_contain_text("grep -rn rounding src")
        assert "Allowed, by an agent's word alone" in visit(page, "/sessions?id=5eed&tab=steps")
        assert "Round the tax" in visit(page, "/log?agent=ada&kind=commit")
        assert "data/69.txt" in visit(page, "/commits?rev=main")


def test_from_the_map_to_a_line_its_prompt_and_a_version(browser, team):
    server, _ = team
    with console(browser, server) as page:
        assert "@team" not in visit(page, "/territories")
        page.get_by_label("Colour").select_option("agents")
        assert "by agents" in arrived(page)
        page.locator(".tw-map section > a", has_text="src/").click()
        arrived(page)
        page.reload()
        arrived(page)
        page.locator(".tw-map a[href*='tax.py']").click()
        assert "Please round the sales tax" in arrived(page)
        page.get_by_role("link", name="Versions").click()
        arrived(page)
        with page.expect_download() as download:
            page.locator("tr", has_text="ada").get_by_role("link", name="Download").first.click()
        assert download.value.path().read_text() == code("rounded")


def test_search_takes_what_people_paste(browser, team):
    server, sha = team
    pasted = {
        f"commit {sha}": "Round the tax",
        f"{sha[:7]} (HEAD -> main) Some subject": sha[:8],
        "only-there": sha[:8],
        "b0b0": "Reduced rate",
        "cents ROUND": "Please round the sales tax",
        "src rounding grep": "grep -rn rounding src",
        "tax.py": TAX,
    }
    with console(browser, server) as page:
        for text, found in pasted.items():
            page.get_by_role("searchbox", name="Search").fill(text)
            page.keyboard.press("Enter")
            assert found in arrived(page), text
    assert [one["holder"] for one in server.get("search", q="src/billing")["holders"]] == ["ada"]


def test_the_audit_has_its_exports(browser, team, cli):
    server, _ = team
    with console(browser, server) as page:
        assert "Ann Lee asked ada for the push" in visit(page, "/audit")
        with page.expect_download() as download:
            page.get_by_role("link", name="Signed bundle").click()
        assert cli("verify", "--bundle", download.value.path()).status == 0


def test_nothing_is_off_a_narrow_screen(browser, team):
    widest = """Math.max(...[...document.querySelectorAll('.tw td > div, .tw li, .tw select, .tw-nav a')]
        .map(one => one.getBoundingClientRect().right))"""
    narrowest = """Math.min(390, ...[...document.querySelectorAll('.tw td:not(.tw-none) > div')]
        .map(one => one.getBoundingClientRect().width))"""
    with console(browser, team[0], viewport={"width": 390, "height": 800}) as page:
        for name in ("", *PAGES, "authority?tab=grants"):
            visit(page, f"/{name}")
            assert page.evaluate(widest) <= 390 and page.evaluate(narrowest) > 200, name


def test_only_a_page_of_the_console_can_act(server):
    browser = server.client("none")
    del browser.headers["Authorization"]
    browser.get(server.sign_in)
    assert (
        browser.post("/act/freeze", content="{}", headers={"Content-Type": "text/plain"}).status_code == 403
    )
    assert browser.post("/act/freeze", json={}, headers={"Origin": "http://127.0.0.1:9"}).status_code == 403
    assert browser.post("/act/tokens", json={"role": "operator"}).status_code >= 400
    assert server.get("freezes") == server.get("tokens") == []
    assert browser.post("/act/freeze", json={}).status_code == 200
