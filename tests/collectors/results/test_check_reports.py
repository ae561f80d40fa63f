import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turfwatch.collectors.documents import Document
from turfwatch.collectors.results import junit, sarif
from turfwatch.schemas.errors import BadInput

FIXTURES = Path(__file__).parents[2] / "fixtures" / "results"
JUNIT, SARIF = ((FIXTURES / name).read_text(encoding="utf-8") for name in ("junit.xml", "review.sarif"))


def events(reader, text, encoding="utf-8", name="report"):
    document = Document(name, content=text.encode(encoding))
    assert reader.recognises(document)
    return [record.event for batch in reader.read(document, None) for record in batch.records]


def test_a_junit_report_is_one_check():
    [event] = events(junit, JUNIT)
    assert (event["what"], event["outcome"], event["commit"]) == ("test", "fail", "3f9a2c1d5e7b")
    assert (event["time"], event["counts"]) == (
        "2026-03-04T08:30:00Z",
        {"passed": 2, "failed": 2, "skipped": 1},
    )
    assert event["findings"] == [
        {"test": "tests.test_tax::test_café", "message": "assert 2 < 1"},
        {"test": "tests.test_tax::test_setup", "message": "fixture 'db' not found"},
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (JUNIT.replace("\n", "\r\n"), "utf-16"),
        ("\n\n" + JUNIT, "cp1252"),
        (JUNIT.replace("utf-8", "macintosh"), "mac-roman"),
        (
            JUNIT.replace("testcase", "TestCase").replace("failure", "FAILURE").replace(" name=", " Name="),
            "utf-8-sig",
        ),
        (JUNIT.replace("<testsuites ", '<!DOCTYPE testsuites><testsuites xmlns="urn:junit" '), "utf-8"),
        (JUNIT.replace("Traceback", "\x1b[31m&#27;&#x1B;\0"), "utf-8"),
    ],
)
def test_junit_as_people_save_it(text, encoding):
    assert events(junit, text, encoding) == events(junit, JUNIT)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("<testsuite><testcase/></testsuite>", "pass"),
        ("<testsuite><testcase><skipped/></testcase></testsuite>", None),
        ("<testsuites/>", None),
        ('<testsuite tests="9" failures="1"/>', "fail"),
        ("<testsuite><error>cannot import</error></testsuite>", "fail"),
        (
            "<testsuites><testsuite><testsuite><testcase><error/></testcase></testsuite></testsuite></testsuites>",
            "fail",
        ),
    ],
)
def test_a_report_passes_only_if_something_ran_and_nothing_failed(text, outcome):
    assert [event.get("outcome") for event in events(junit, text)] == [outcome]


@pytest.mark.parametrize(
    ("name", "commit"),
    [
        ("ci/junit-3F9A2C1.xml", "3f9a2c1"),
        ("junit-20260304.xml", None),
        ("0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f.xml", None),
    ],
)
def test_the_commit_may_be_in_the_name(name, commit):
    assert events(junit, "<testsuite><testcase/></testsuite>", name=name)[0].get("commit") == commit


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '<!DOCTYPE t [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>',
            "declares XML entities",
        ),
        ('<!DOCTYPE t [<!ENTITY a SYSTEM "secret.txt">]><testsuite>&a;</testsuite>', "declares XML entities"),
        (JUNIT[:400], "not well-formed"),
        ("<testsuite>" * 3000 + "</testsuite>" * 3000, "more than 64 deep"),
    ],
    ids=["expansion", "outside file", "cut short", "deep"],
)
def test_unsafe_or_broken_xml_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        events(junit, text)


def test_a_sarif_run_is_a_review_by_its_tool():
    [event] = events(sarif, SARIF)
    assert [event[key] for key in ("what", "reviewer", "outcome", "commit")] == [
        "review",
        "lintel",
        "fail",
        "3f9a2c1d5e7b",
    ]
    assert event["findings"] == [
        {"rule": "S1", "level": "warning", "message": "Naïve query", "path": "src/tax rates.py", "line": 12},
        {"rule": "N2", "level": "note", "message": "Long line"},
    ]
    assert events(sarif, SARIF.replace('"runs"', '"Runs"').replace("ruleId", "RuleID"), "utf-16") == [event]


@pytest.mark.parametrize(
    ("run", "outcome"),
    [
        ({"results": []}, "pass"),
        ({"results": [{"level": "note"}]}, "pass"),
        ({}, None),
        ({"results": [], "invocations": [{"executionSuccessful": False}]}, None),
        ({"results": [{"level": "error", "suppressions": [{"status": "rejected"}]}]}, "fail"),
    ],
)
def test_a_tool_that_did_not_finish_passed_nothing(run, outcome):
    log = json.dumps({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "t"}}, **run}]})
    assert events(sarif, log)[0].get("outcome") == outcome


def test_a_cut_sarif_log_is_named():
    with pytest.raises(BadInput, match="not a whole SARIF log"):
        events(sarif, SARIF[:500])


KEYS = st.sampled_from(
    [
        "level",
        "kind",
        "ruleId",
        "ruleIndex",
        "message",
        "text",
        "locations",
        "physicalLocation",
        "region",
        "suppressions",
    ]
)
ANY = st.recursive(
    st.none() | st.integers(-2, 2) | st.text("a%", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=80)
@given(st.lists(ANY, max_size=3))
def test_results_of_any_shape_give_a_review(results):
    log = json.dumps({"runs": [{"tool": {"driver": {"name": "t", "rules": results}}, "results": results}]})
    assert events(sarif, log)[0]["outcome"] in ("pass", "fail")


def test_imported_reports_meet_on_their_commit(scenario, cli):
    assert cli("import", FIXTURES / "junit.xml", FIXTURES / "review.sarif", "--json").json["accepted"] == 2
    [commit] = scenario.get("fleet/reviews")["commits"]
    assert (commit["reviewers"], commit["tests"]) == ({"lintel": "failed"}, "failed")


def test_the_same_report_for_two_commits_is_two_checks(cli):
    report = "<testsuite><testcase/></testsuite>"
    commits = ("3f9a2c1", "77b0e4d", "3f9a2c1")
    assert [
        cli("import", "-", "--commit", sha, "--json", stdin=report).json["accepted"] for sha in commits
    ] == [1, 1, 0]


def test_a_rules_level_may_stand_in_an_extension():
    pack = {"name": "queries", "rules": [{"id": "py/long", "defaultConfiguration": {"level": "note"}}]}
    run = {"tool": {"driver": {"name": "CodeQL"}, "extensions": [pack]}, "results": [{"ruleId": "py/long"}]}
    assert events(sarif, json.dumps({"version": "2.1.0", "runs": [run]}))[0]["outcome"] == "pass"


@pytest.mark.parametrize(
    ("result", "rule", "level"),
    [
        ({"rule": {"index": 0, "toolComponent": {"index": 0}}}, "packed", "note"),
        ({"rule": {"index": 0}}, "own", "error"),
        ({"ruleId": "packed/part"}, "packed/part", "note"),
        ({"ruleIndex": 1}, "lowered", "note"),
        ({"ruleId": "unknown", "ruleIndex": -1}, "unknown", "warning"),
    ],
)
def test_a_result_finds_its_rule_and_its_file_in_every_way_that_sarif_allows(result, rule, level):
    def rules(**levels):
        return [{"id": id, "defaultConfiguration": {"level": level}} for id, level in levels.items()]

    driver = {"name": "lintel", "rules": rules(own="error", lowered="error")}
    override = {"descriptor": {"id": "lowered"}, "configuration": {"level": "note"}}
    run = {
        "tool": {"driver": driver, "extensions": [{"rules": rules(packed="note")}]},
        "invocations": [{"ruleConfigurationOverrides": [override]}],
        "artifacts": [{"location": {"uri": "tax.py"}}],
        "results": [{**result, "locations": [{"physicalLocation": {"artifactLocation": {"index": 0}}}]}],
    }
    [event] = events(sarif, json.dumps({"version": "2.1.0", "runs": [run]}))
    assert event["findings"] == [{"rule": rule, "level": level, "path": "tax.py"}]
