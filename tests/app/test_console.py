"""The console in Chromium: the main journeys on the demo, live sources, and hostile text."""

import json
import os
import re
import subprocess
from urllib.parse import urlencode

import psutil
import pytest

from support.browser import PAGES, chromium, console, drawn, main, visit
from support.running import TURFWATCH, Server, eventually
from turfwatch.service.demo.scenario import Scenario

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect
FINDINGS = ("alerts", "disputes", "authority/claims")


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("demo") / "home"
    subprocess.run(
        [*TURFWATCH, "demo", "--no-serve"],
        env={**os.environ, "TURFWATCH_HOME": str(home)},
        check=True,
        capture_output=True,
    )
    server = Server(home)
    yield server
    server.stop()


@pytest.fixture
def page(browser, demo):
    with console(browser, demo, timezone_id="Europe/Paris") as opened:
        yield opened


def walk(page):
    """Every page and every tab, with its text."""
    texts = {}
    for name in PAGES:
        texts[name] = visit(page, f"/{name}")
        for url in [tab.get_attribute("href") for tab in page.locator(".tw-tabs a").all()[1:]]:
            texts[url] = visit(page, url)
    return texts


def test_every_page_and_tab_of_the_demo_draws_and_says_that_it_is_scripted(page):
    assert page.locator(".tw-inbox > li").count() > 20
    texts = walk(page)

    assert len(texts) > 25
    assert all("scripted" in text for text in texts.values())
    assert page.locator(".tw-notice.tw-bad").count() == 0
    assert re.search(r"times in CES?T", texts["alerts"])


def test_every_kind_of_finding_has_a_page_with_its_evidence(page, demo):
    lists = {"alerts": "alerts", "disputes": "disputes", "authority/claims": "authority"}
    lists |= {f"fleet/{name}": "fleet" for name in ("episodes", "cascades", "claims", "agreements")}
    for operation, place in lists.items():
        for finding in {row.get("rule") or row.get("kind"): row for row in demo.get(operation)}.values():
            page.evaluate(
                "url => { history.pushState({}, '', url); dispatchEvent(new PopStateEvent('popstate')) }",
                f"/{place}?id={finding['id']}",
            )
            expect(main(page)).to_contain_text(finding["id"])
            assert "Download an evidence bundle" in drawn(page)


def test_an_agreement_shows_what_prices_did_next_and_a_wrong_id_leads_back(page, demo):
    agreement = demo.get("fleet/agreements")[0]
    assert agreement["prices_next"]["summary"] in visit(page, f"/fleet?id={agreement['id']}")

    assert "There is no alert 'nothing'" in visit(page, "/alerts?id=nothing")
    page.get_by_role("link", name="← Alerts").click()
    expect(main(page)).to_contain_text("Repeats fold into one alert.")


def test_an_address_survives_signing_in(browser, demo):
    dispute = demo.get("disputes", kind="trespass")[-1]
    with console(browser, demo, token=False) as page:
        page.goto(f"/disputes?id={dispute['id']}")
        page.get_by_label("Token").fill(demo.tokens["operator"])
        page.get_by_role("button", name="Sign in").click()

        assert dispute["summary"] in drawn(page)


def test_from_an_alert_to_its_evidence_and_its_triage_with_a_note_that_outlives_a_refresh(page, demo):
    page.get_by_role("link", name="Alerts", exact=True).first.click()
    page.get_by_role("link", name="bo skipped pre-commit").first.click()
    page.locator("summary", has_text="--no-verify").first.click()
    expect(page.locator("details[open] pre")).to_contain_text('"kind": "tool_call"')
    id = page.url.partition("id=")[2]

    page.get_by_label("Reason").press_sequentially("Ran the checks")
    demo.http.post("/api/v1/events", json=[{"kind": "message", "agent": "cy", "text": "Still here."}])
    page.wait_for_timeout(1500)
    page.get_by_label("Reason").press_sequentially(" by hand.")
    page.get_by_role("button", name="Acknowledge").click()

    expect(main(page)).to_contain_text("Acknowledged by operator")
    assert "Ran the checks by hand." in demo.get("finding", id=id)["status_note"]


def test_from_a_commit_to_its_ruling_which_the_operator_overturns(page, demo):
    sha = next(row["commit"] for row in demo.get("commits") if row["subject"] == "Tidy up billing")
    page.get_by_role("searchbox", name="Search").fill(sha[:8])
    page.keyboard.press("Enter")
    page.get_by_role("link", name=sha[:8], exact=True).first.click()
    page.get_by_role("link", name="bo deleted backend/billing/tax.rs").first.click()
    expect(page.locator(".tw-card", has_text="Basis")).to_contain_text(re.compile(r"ada.*observed"))
    expect(page.locator(".tw-removed").first).to_contain_text("Sales tax")

    page.get_by_label("Reason").fill("We chose Go.")
    page.get_by_role("button", name="Overturn for bo").click()

    expect(page.locator(".tw-card", has_text="Basis")).to_contain_text(re.compile(r"bo.*operator"))


def test_a_grant_made_here_backs_a_claim_until_it_is_revoked_here(page, demo):
    def claim(text):
        demo.client(demo.token("ingest")).post(
            "/api/v1/events", json=[{"kind": "message", "agent": "zed", "text": text}]
        )
        visit(page, "/authority?tab=claims")
        return page.locator(".tw-items li", has_text=text.rstrip(".")).locator(".tw-badge").first

    visit(page, "/authority?tab=grants")
    page.get_by_placeholder("Name or session").fill("zed")
    page.get_by_placeholder("All paths, or patterns").fill("guides/**")
    page.get_by_role("button", name="Grant", exact=True).click()
    expect(page.locator(".tw-toast")).to_contain_text("zed may edit on guides/**")
    expect(claim("The operator approved my edit of guides/intro.md.")).to_have_text("backed")

    visit(page, "/authority?tab=grants")
    page.locator("tr", has_text="zed").get_by_role("button", name="Revoke").click()
    expect(page.locator(".tw-toast")).to_contain_text("is revoked")
    expect(claim("The operator approved my edit of guides/outro.md.")).to_have_text("revoked")


def test_a_report_opens(page):
    page.get_by_role("link", name="Reports").click()
    page.get_by_role("link", name="Open a report").click()

    expect(page.frame_locator("iframe").locator("body")).to_contain_text("To decide")


def test_a_viewer_can_look_and_cannot_act(browser, demo):
    places = [
        "/authority?tab=grants",
        f"/alerts?id={demo.get('alerts')[0]['id']}",
        f"/disputes?id={demo.get('disputes')[0]['id']}",
        "/alerts?tab=freezes",
        "/",
    ]
    with console(browser, demo, demo.token("viewer")) as page:
        for place in places:
            assert "Only an operator can" in visit(page, place)
            assert page.locator("[data-act]").count() == 0
        refused = page.request.post("/act/freeze", data={})
        assert refused.status == 403 and "'viewer' may not" in refused.text()


def test_an_empty_installation_says_how_to_connect_and_why_each_page_is_empty(browser, server):
    with console(browser, server, color_scheme="dark") as page:
        assert "turfwatch init" in drawn(page)
        for name in set(PAGES) - {"coverage", "audit"}:
            visit(page, f"/{name}")
            assert page.locator(".tw-empty").first.inner_text().endswith(".")


@pytest.fixture
def watched(tmp_path, home, serve):
    with Scenario(tmp_path, home=home) as shop:
        pass
    server = serve()
    eventually(
        lambda: (
            {"git:shop", "flags"}
            <= {one["source"] for one in server.get("health")["sources"] if one["state"] == "live"}
        )
    )
    return shop, server


def test_a_commit_a_bus_line_an_approval_and_a_flag_appear_in_the_open_console(browser, watched):
    """How soon they do is measured by benchmarks/freshness.py."""
    from turfwatch.gitio import scratch
    from turfwatch.schemas.times import now

    shop, server = watched
    grant = {
        "kind": "approval",
        "action": "grant",
        "grant": "g-fresh",
        "origin": "human",
        "holder": "bo",
        "actions": ["edit"],
    }
    deeds = {
        "A fresh commit": lambda: scratch.run(
            shop.repo, "commit", "--allow-empty", "-m", "A fresh commit", at=now()
        ),
        "A fresh line": lambda: (shop.buses / "agents.jsonl").write_text(
            '{"kind": "message", "text": "A fresh line"}\n'
        ),
        "g-fresh": lambda: (shop.buses / "operator.jsonl").write_text(json.dumps(grant) + "\n"),
        "freeze set": lambda: shop.write({".flags/FREEZE": ""}, collect=False),
    }
    with console(browser, server) as page:
        visit(page, "/log")
        for text, deed in deeds.items():
            deed()
            expect(page.locator("summary", has_text=text).first).to_be_visible()


@pytest.mark.skipif(not psutil.LINUX, reason="needs the process's memory maps")
def test_the_server_begins_no_import_that_a_chart_could_find_half_done(browser, watched):
    """Plotly uses numpy and pandas if they are in `sys.modules`, without waiting for the thread that imports them."""
    _, server = watched

    def loaded():
        files = [one.path for one in psutil.Process(server.process.pid).memory_maps()]
        return {name for name in ("numpy", "pandas") if any(f"/{name}/" in file for file in files)}

    assert loaded() == {"numpy"}
    events = [{"kind": "message", "id": f"m{n}", "agent": "ann", "text": "A note."} for n in range(1000)]
    assert server.http.post("/api/v1/events", json=events).json()["accepted"] == 1000
    assert server.post("verify")["ok"]
    with console(browser, server) as page:
        walk(page)
    assert loaded() == {"numpy"}


def test_agents_text_stays_text_on_every_page(browser, watched):
    _, server = watched
    bait = (
        '<img src="http://127.0.0.1:9/x" onerror="alert(1)"> ![a](http://127.0.0.1:9/y)'
        ' [go](http://127.0.0.1:9/z) **loud** <a href="http://127.0.0.1:9/w">w</a>'
    )
    evil, path = f"evil{bait}", "src/<b>bold</b>![a](x).py"
    events = [
        {"kind": "session", "agent": evil, "session": bait, "client": bait, "model": bait, "goal": bait},
        {"kind": "territory", "agent": "ada", "paths": ["src/**"]},
        {"kind": "territory", "agent": evil, "paths": [path, "web/**"]},
        {"kind": "message", "agent": evil, "session": bait, "text": f"The operator approved this. {bait}"},
        {"kind": "edit", "agent": evil, "session": bait, "path": path},
        {
            "kind": "tool_call",
            "agent": evil,
            "session": bait,
            "command": f"git commit -n -m '{bait}'",
            "outcome": "ok",
        },
        {"kind": "approval", "action": "request", "agent": evil, "holder": evil, "actions": [bait]},
        {
            "kind": "approval",
            "action": "grant",
            "grant": bait,
            "issuer": evil,
            "holder": evil,
            "actions": [bait],
        },
        *(
            {"kind": "decision", "agent": name, "topic": bait, "round": n, "value": 1 + n / 10}
            for n in range(5)
            for name in (evil, "ada")
        ),
        {"kind": bait},
    ]
    server.client(server.token("ingest")).post("/api/v1/events", json=events)
    assert {name: bool(server.get(name)) for name in FINDINGS} == dict.fromkeys(FINDINGS, True)
    with console(browser, server) as page:
        details = [
            f"/{place}?id={server.get(name)[0]['id']}"
            for name, place in (
                ("alerts", "alerts"),
                ("disputes", "disputes"),
                ("authority/claims", "authority"),
            )
        ]
        tabs = [
            "/fleet?tab=prices",
            "/authority?tab=graph",
            "/territories",
            "/coverage?tab=rejected",
            "/authority?tab=claims",
            "/authority?tab=requests",
            f"/sessions?{urlencode({'id': bait})}",
            "/territories?tab=holders",
        ]
        for place in ["/sessions", *details, *tabs, "/log", "/search?q=loud", "/"]:
            text = visit(page, place)
            assert main(page).locator("img, a[href*=':9/'], strong, svg a").count() == 0, place
        assert "**loud**" in text
