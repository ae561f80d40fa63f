"""Real samples with bytes spliced in or values replaced: each parser gives a result or names the fault."""

import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from support.recordings import RECORDINGS
from turfwatch.analysis.disputes.territory import codeowners
from turfwatch.analysis.parsing import patterns
from turfwatch.collectors.base import Setup
from turfwatch.collectors.documents import Document
from turfwatch.collectors.lines import EVENTS
from turfwatch.collectors.texts import decode, parse_toml
from turfwatch.ledger.drafts import draft_batch
from turfwatch.schemas import times
from turfwatch.schemas.config import Config
from turfwatch.schemas.errors import BadInput, TooLarge
from turfwatch.schemas.fields import explain
from turfwatch.service.sources import all_formats

ROUNDS = 120
RESULTS = RECORDINGS.parent / "results"
MESSAGE = {"messageId": "m", "role": "user", "parts": [{"text": "Hi"}, {"data": {"grant": "g"}}]}
CLOUD = {"specversion": "1.0", "id": "1", "source": "s", "type": "approval.granted", "authtype": "user"}
DIALECTS = [
    {"kind": "approval", "action": "grant", "time": "2026-03-04T09:00:00Z", "expires": "2h", "uses": 1},
    {"jsonrpc": "2.0", "params": {"message": MESSAGE, "metadata": {"agent": "ada"}}},
    {"kind": "task", "time": 1, "history": [MESSAGE], "status": {"message": MESSAGE}},
    {**CLOUD, "authid": "operator", "data": {"grantee": "bo", "actions": ["edit"]}},
    {**CLOUD, "data_base64": "e30=", "datacontenttype": "application/json"},
    {"ts": 1, "source": "gt", "type": "mail", "actor": "mayor/", "payload": {"to": "bo", "subject": "Hi"}},
]
SAMPLES = {
    "dialects": "".join(json.dumps(value) + "\n" for value in DIALECTS).encode(),
    "indented": json.dumps(DIALECTS, indent=1).encode(),
    "event table": b'kind,time,paths,value,fields\nterritory,2026-3-4 9:00,"a,b",,{}\ndecision,,,1.5,\n',
    **{file.name: file.read_bytes() for file in sorted(RESULTS.iterdir())},
    **{
        pattern: max(RECORDINGS.glob(pattern), key=lambda file: file.stat().st_size).read_bytes()
        for pattern in (
            "codex/ask/hooks.jsonl",
            "gemini/ask/hooks.jsonl",
            "claude/team/hooks.jsonl",
            "claude/team/otlp-logs.json",
            "claude/main/transcripts/*/*/subagents/*.jsonl",
            "codex/main/transcripts/**/*a948.jsonl",
            "gemini/main/transcripts/*/chats/*/*.jsonl",
        )
    },
}
CONFIG = b"""[[repos]]
path = "/srv/shop"
protected_branches = ["main"]
[[buses]]
source = "nats://127.0.0.1:4222/FLEET"
mappings = [{kind = "message", when = {type = "chat"}, fields = {text = "body"}}]
[policy.rules.mine]
command = "^make (a|b)"
[markets]
competitive = 1.5
monopoly = 2
reply_within = "2h"
[reports]
schedule = "0 7 * * *"
timezone = "Europe/Paris"
"""
OWNERS = b"# Owners\n* @org/all\n/src/**/*.py @ada bo@example.org # both\ndocs/* @cy\nmy\\ file\n"
NOISE = [bytes([byte]) for byte in b"\0\n\r\"'\\,;:{}[]<>&#*/-.9\xff"]
NOISE += [b"\xef\xbb\xbf", b"\\ud800", b"\\u0000", b"1e999", b"9" * 5000, b"\n{\n", b"<!--", "²٣".encode()]
ODD = [b"null", b"true", b"[]", b"{}", b'""', b"-1", b"1e308", b"281474976710655", b'["x"]', b'"\\u0000"']
ODD += [b"[" * depth + b"]" * depth for depth in (300, 1000)]
VALUE = re.compile(rb'(?<=[:=]) ?("(?:[^"\\]|\\.)*"|[\d.]+|true|false|\[[^\[\]]*\]|\{[^{}]*\})')


def damaged(sample, rounds):
    chance = random.Random(len(sample))
    for _ in range(rounds):
        data, values = sample, list(VALUE.finditer(sample))
        if values and chance.random() < 0.6:
            for value in sorted(chance.sample(values, min(3, len(values))), key=lambda value: -value.start()):
                data = data[: value.start()] + chance.choice(ODD) + data[value.end() :]
        else:
            for _ in range(chance.randint(1, 4)):
                at = chance.randrange(len(data) + 1)
                data = data[:at] + chance.choice(NOISE) + data[at + chance.choice([0, 0, 1, 9, 200]) :]
        yield data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_gives_events_or_a_cause(name):
    stored, formats = 0, [*all_formats(), EVENTS]
    for data in damaged(SAMPLES[name], ROUNDS):
        document = Document("file", content=data)
        try:
            format = next(format for format in formats if format.recognises(document))
            batches = list(format.read(document, Setup(Path(), Config())))
        except (BadInput, TooLarge) as error:
            assert "file" in str(error)
            continue
        for batch in batches:
            drafts, rejects = draft_batch(batch, b"key", 0)
            assert all(bad.cause and bad.where.startswith("file") for bad in rejects)
            stored += len(drafts)
    assert stored > ROUNDS / 20


def test_a_configuration_is_read_or_its_fault_named():
    assert Config.model_validate(parse_toml(CONFIG.decode(), "")).repos
    for data in damaged(CONFIG, 4 * ROUNDS):
        try:
            Config.model_validate(parse_toml(decode(data), "config.toml"))
        except ValidationError as error:
            assert explain(error)
        except (BadInput, TooLarge) as error:
            assert str(error).startswith("config.toml")


def test_every_line_of_codeowners_is_a_rule_a_problem_or_a_remark():
    for data in damaged(OWNERS, 4 * ROUNDS):
        owners = codeowners.parse(decode(data))
        assert all(problem.startswith("Line ") for problem in owners.problems)
        for path in ("src/a/b.py", "docs/a.md", "my file"):
            assert owners.rule_for(path) == next((r for r in reversed(owners.rules) if r.takes(path)), None)


ANY_PATTERN = st.lists(st.sampled_from([*"ab/*?[]!^-\\.: \0\n", "**", "[:digit:]", "[z-a]"]), max_size=9).map(
    "".join
)


@settings(max_examples=2 * ROUNDS)
@given(ANY_PATTERN, ANY_PATTERN)
def test_any_text_serves_as_a_pattern(one, other):
    assert patterns.overlap(one, other) == patterns.overlap(other, one)
    assert patterns.matches(one, one)
    assert {type(patterns.covers(one, other)), type(patterns.matches(one, other))} == {bool}


@pytest.mark.parametrize(
    "sample", [b"Wed, 04 Mar 2026 9:00 PM GMT+1", b"2026-03-04T09:00:00.5+01:00", b"1h 30.5m", b"P1DT2H"]
)
def test_a_time_or_a_duration_is_read_or_refused(sample):
    for text in map(decode, damaged(sample, 4 * ROUNDS)):
        with suppress(ValueError):
            at = times.parse_moment(text, 10**15)
            assert times.parse_time(times.iso(at)) == at
        with suppress(ValueError):
            assert times.parse_duration(text) >= 0
