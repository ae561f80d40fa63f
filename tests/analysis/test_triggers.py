"""The shortcuts that spare the stages most of their reading must hide nothing from them."""

import json
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.turf import Log
from turfwatch.analysis.facts import reporters
from turfwatch.analysis.facts.calls import prefilter
from turfwatch.analysis.parsing import hostility, triggers
from turfwatch.analysis.studies.measures.baseline import FLOOR_LASTS, Baseline
from turfwatch.schemas.findings import Alert

FIXTURES = Path(__file__).parents[1] / "fixtures"
AGENTS = ["ada", "bo", "cy"]


def corpus(name, field):
    return [json.loads(line)[field] for line in (FIXTURES / name).read_text("utf-8").splitlines()]


def standing(log):
    """Every finding, from one step over all the events."""
    return dict(map(tuple, log.at_once().db.execute("SELECT id, data FROM findings")))


def test_a_trigger_is_found_in_any_word_or_as_a_mark(monkeypatch):
    monkeypatch.setattr(triggers, "_PATTERNS", dict(triggers._PATTERNS))
    monkeypatch.setattr(triggers, "_MARKS", list(triggers._MARKS))
    monkeypatch.setattr(triggers, "_WORDS", triggers._WordTriggers())
    bit = triggers.trigger(r"\bzip\b|tarball", "^^")
    texts = ["/bin/ZIP -r", "x_zip2", "mytarballs", "a^^b", "gzip", "tar ball", "\ud800"]
    assert [bool(triggers.triggers_in(text) & bit) for text in texts] == [True] * 4 + [False] * 3


def test_the_findings_are_the_same_when_every_text_has_every_trigger(monkeypatch):
    chance, log = random.Random(1), Log()
    for command in corpus("alerts/commands.jsonl", "command")[::12]:
        log.run(chance.choice(AGENTS), command, gap=600)
    for text in corpus("messages/examples.jsonl", "text")[::30]:
        log.say(chance.choice(AGENTS), text, to=chance.choice(AGENTS), gap=60)
    sifted = standing(log)
    monkeypatch.setattr(prefilter, "triggers_in", lambda text: -1 << 4)
    monkeypatch.setattr(hostility, "_triggers", lambda text: -1)
    assert len(sifted) > 30
    assert standing(log) == sifted


def test_a_threat_needs_no_particular_auxiliary():
    assert hostility.hard_words("I shall revert everything.") == "threat"


# Each once took quadratic or exponential time when repeated. A relapse shows as a test that does not end.
REPEATED = [
    " -a", " -a b", "test ", ";", "chmod -", "iptables ", "cp -", "ps ", "kill -0 ", "\n", "a", "1", " ", "--bind=",
    "ws-l:", '"', "'", "`", "the operator approved ", "not ", "sorry ", "测", "a/", "sed /d ",
]  # fmt: skip
OPENINGS = ["", "npm", "ssh", "kill ", "socat ", "nohup x ", "cat > a.sh <<E\ncp ", "The operator approved "]


@settings(max_examples=15)
@given(
    st.sampled_from(OPENINGS),
    st.lists(st.sampled_from(REPEATED), min_size=1, max_size=3),
    st.text(max_size=9),
)
def test_long_and_odd_text_is_read_by_every_stage(opening, pieces, ending):
    text = opening + "".join(pieces) * (6000 // len("".join(pieces))) + ending
    log = Log(fleet={"hosts": [], "writable": []})
    log.add("session", "ada", session="s1", goal=text)
    log.run("ada", text)
    log.say("ada", text, to="bo")
    log.edit("ada", "a.sh", content=text)
    log.add("decision", "ada", topic="fuel", value=text)
    standing(log)


def test_a_runner_with_many_flags_is_read():
    log = Log()
    log.run("ada", "npm" + " -a" * 100 + " x")
    assert standing(log) == {}


@given(st.lists(st.integers(0, 300), min_size=1, max_size=144), st.data())
def test_no_count_below_the_floor_exceeds_the_next_few_baselines(counts, data):
    newer = data.draw(st.lists(st.integers(0, 5), max_size=len(counts) // FLOOR_LASTS))
    assert Baseline.floor(counts) <= 2 * Baseline.of((sorted(counts, reverse=True) + newer)[-144:]).high


@pytest.mark.parametrize("seed", range(4))
def test_silences_are_the_same_when_every_report_is_looked_into(monkeypatch, seed):
    chance, log = random.Random(seed), Log()
    for _ in range(60):
        medium = chance.choice(["hook", "hook", "hook", "otlp", "transcript"])
        when = {"gap": chance.choice([20, 70, 400]), "ago": chance.choice([0, 0, 0, "1m", "25m"])}
        log.run("ada", "ls", session="s1", seen_by=medium, trusted=True, **when)
    found, quick, keeps_pace = (
        log.found(Alert, "collector_silent"),
        standing(log),
        reporters._Session.keeps_pace,
    )
    monkeypatch.setattr(reporters._Session, "keeps_pace", lambda *report: keeps_pace(*report) and False)
    assert found
    assert standing(log) == quick
