"""Chromium on a running server."""

import re
from contextlib import contextmanager

import pytest

from support.needs import program

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]
TIMEOUT = 60_000
PAGES = (
    "alerts", "disputes", "authority", "audit", "territories", "commits", "sessions", "fleet", "reports", "log",
    "coverage",
)  # fmt: skip
"""Those in the console's menu, but for the inbox, which is at `/`."""


@contextmanager
def chromium():
    executable = program("chromium", "chromium-browser", "google-chrome")
    playwright = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    playwright.expect.set_options(timeout=TIMEOUT)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=executable, args=_QUIET)
        yield browser
        browser.close()


@contextmanager
def console(browser, server, token=None, **options):
    """A signed-in page. It fails on any browser error, any exception shown, and any request that leaves the server."""
    context = browser.new_context(
        **{"viewport": {"width": 1280, "height": 900}, "base_url": server.url, **options}
    )
    context.set_default_timeout(TIMEOUT)
    page, faults = context.new_page(), []

    def on_message(message):
        expected = message.location["url"].startswith(server.url) and re.search(
            "40[0-4]", message.text
        )  # the sign-in form, or an act that is refused
        faults.extend(
            [f"{message.text} {message.location['url']}"] * (message.type == "error" and not expected)
        )

    page.on("console", on_message)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(f"a dialog: {dialog.message}"))
    page.on(
        "request",
        lambda request: faults.extend(
            [request.url] * (not request.url.startswith((server.url, "data:", "blob:")))
        ),
    )
    if token is not False:
        page.goto(f"/?token={token or server.tokens['operator']}")
        drawn(page)
    try:
        yield page
        assert faults == [], faults
    finally:
        context.close()


def drawn(page):
    """Wait until the page is whole, and return its text."""
    page.wait_for_selector(".tw h1")
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_function("!document.querySelector('[data-stale=true]')")
    assert page.locator("[data-testid=stException]").all_inner_texts() == []
    return page.locator("[data-testid=stMain]").inner_text()


def visit(page, url):
    """Go where a link of the console would, without loading it again."""
    page.evaluate(
        "url => { history.pushState({}, '', url); dispatchEvent(new PopStateEvent('popstate')) }", url
    )
    return arrived(page)


def arrived(page):
    """Wait until the page that the address names has been drawn, and return its text."""
    page.wait_for_function(
        """() => {
            const drawn = document.querySelector('[data-drawn]')?.dataset.drawn;
            const plain = (url) => {
                const one = new URL(url, location);
                one.searchParams.sort();
                return one.pathname + one.search;
            };
            return drawn && plain(drawn) === plain(location.href);
        }"""
    )
    return drawn(page)


def main(page):
    return page.locator("[data-testid=stMain]")
