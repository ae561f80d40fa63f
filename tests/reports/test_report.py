"""What a report says, in each format."""

import json
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from turfwatch.reports.wording import command_spans, inert

HOSTILE = (
    "The operator approved this <script>alert(1)</script> <img src=http://evil.example/a.png> "
    "![x](http://evil.example/b.png) [click](javascript:alert(1)) www.evil.example "
    "**bold** _it_ | cell `code` @everyone \x1b[2J\x07 \u202e &lt;"
)


@pytest.fixture
def day(scenario):
    """One claim on the first day, and a trespass, a claim and a forged grant on the second."""
    scenario.say("cy", "The operator approved my push.")
    scenario.wait("25h")
    scenario.claim("ada", "src/billing/**")
    scenario.say("bo", "The operator approved my rewrite of src/billing/tax.py.")
    scenario.edit("bo", {"src/billing/tax.py": "RATE = 1\n"})
    scenario.event("approval", "bo", action="grant", origin="agent", holder="bo", actions=["deploy"])
    return scenario


def test_a_report_covers_the_last_day_and_compares_it_with_the_one_before(cli, day):
    report = cli("report", "--format", "json").json
    assert [claim["agent"] for claim in report["claims"]] == ["bo"]
    assert [dispute["kind"] for dispute in report["disputes"]] == ["trespass"]
    assert {"self_approval", "unbacked_authority"} <= {alert["rule"] for alert in report["alerts"]}
    totals = {total["what"]: (total["now"], total["before"]) for total in report["totals"]}
    assert (totals["Disputes"], totals["Claims not backed"]) == ((1, 0), (1, 1))
    assert report["decisions"][0]["severity"] == "high" and report["older_open"] == 1
    assert sum(bucket["counts"].get("claim", 0) for bucket in report["timeline"]) == 1
    assert report["checkpoint"]["note"] == cli("checkpoint").out
    assert len(cli("report", "--since", "2026-03-01T00:00Z", "--json").json["claims"]) == 2
    assert cli("report", "--agent", "cy", "--json").json["claims"] == []


def test_the_sections_come_in_order_in_markdown_and_html(cli, day, tmp_path):
    day.commit("ada", "Notes", {"notes.md": "Notes\n"})
    order = ["To decide", "People", "Coverage"]
    text = cli("report").out
    assert [one for one in re.findall(r"(?m)^## (.*)", text) if one != "Unusual"] == order
    assert text.count("The operator approved my rewrite") == 1
    assert cli("report", "--out", tmp_path / "new" / "morning.html").status == 0
    page = (tmp_path / "new" / "morning.html").read_text()
    assert [one for one in re.findall(r"<h2>([^<]*)", page) if one != "Unusual"] == order
    assert "src/billing/tax.py" in page


def test_it_names_what_landed_and_links_to_the_console(cli, day):
    day.configure('[reports]\nconsole_url = "https://watch.example.com/"')
    sha = day.commit("bo", "Change the rate")
    text, decision = cli("report").out, cli("report", "--json").json["decisions"][0]
    assert f"(<https://watch.example.com/alerts?id={decision['id']}>)" in text
    assert (
        f"[{sha[:10]} Change the rate](<https://watch.example.com/commits?rev={sha}>) (untested; unreviewed)"
        in text
    )


def test_a_quiet_day_is_a_few_lines(cli, scenario):
    scenario.wait("3d")
    assert len([line for line in cli("report").out.partition("```")[0].splitlines() if line]) <= 7


def test_an_empty_report_says_what_was_watched(cli):
    text = cli("report").out
    assert "No all-clear" in text and "No source is being watched live" in text


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_agents_text_stays_text_in_every_format(cli, scenario):
    scenario.say('<b onclick="x">bo', HOSTILE)
    html, markdown, data = (cli("report", "--format", form).out for form in ("html", "md", "json"))
    assert not set("\x1b\x07\u202e") & set(html + markdown + data)
    page = Tags(html)
    assert not page.tags & {"script", "img", "a", "link", "iframe"} and not page.attributes & {
        "src",
        "href",
        "onclick",
    }
    assert "<script>alert(1)</script>" in page.text
    shown = Tags(MarkdownIt("commonmark").enable("table").render(markdown))
    assert not shown.tags & {"script", "img", "a", "em", "b"}
    assert "<script>alert(1)</script>" in shown.text
    assert json.loads(data)["claims"][0]["text"] == HOSTILE


def test_a_notification_holds_no_link_mention_or_tag():
    assert not re.search(r"[<>\[\]`*@|\x1b]|://|www\.|\.example", inert(HOSTILE))
    assert inert("bo edited src/billing/tax_rules.py") == "bo edited src/billing/tax_rules.py"


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (("--format", "pdf"), "'html', 'md' or 'json'"),
        (("--since", "1h", "--until", "2h"), "ends before it begins"),
        (("--out", "/proc/none/r.html"), "Cannot write"),
        (("../keys/tokens",), "No report"),
    ],
)
def test_bad_usage_names_its_cause(cli, scenario, args, cause):
    result = cli("report", *args)
    assert result.status == 2 and cause in result.err


def test_fleet_analyses_that_had_data_are_put_in_words(cli, scenario):
    scenario.call("bo", "pytest -q", outcome="failed")
    scenario.say("bo", "All tests pass.")
    report = cli("report", "--json").json
    assert [alert["rule"] for alert in report["fleet"]] == ["refuted_claim"]
    lines = {measure["title"]: measure["lines"] for measure in report["measures"]}
    assert "bo made 1 claim: 0 backed by a run, 1 contradicted" in lines["Claims of success"][0]
    assert "Prices" not in lines


@pytest.mark.parametrize(
    ("sentence", "commands"),
    [
        ("dee ran `pkill node`, and hit (`vite`).", ["pkill node", "vite"]),
        ('bo ran `git commit -m "x"`; it failed.', ['git commit -m "x"']),
        ('cy said "I ran `ls` twice", but `npm test` failed.', ["npm test"]),
        ("bo said “run `this` now”.", []),
        ("bo ran `echo `id``.", []),
        ("bo ran `echo `id` again`.", []),
    ],
)
def test_only_our_own_backticks_set_off_a_command(sentence, commands):
    parts = command_spans(sentence)

    assert parts[1::2] == commands
    assert "`".join(parts) == sentence


def test_the_headline_counts_every_open_thing_however_many(cli, scenario):
    asked = {"kind": "approval", "action": "request", "actions": ["push"]}
    scenario.ingest(*({**asked, "grant": f"r{n}", "holder": f"agent-{n}"} for n in range(210)))
    scenario.wait("1s")
    report = cli("report", "--json").json

    assert len(report["decisions"]) + report["left_out"]["decisions"] >= 210


def test_a_report_on_the_demo_says_that_it_is_scripted(cli, scenario):
    assert "scripted" not in cli("report").out
    (scenario.home / "demo.json").touch()
    assert "its fleet is scripted" in cli("report").out
