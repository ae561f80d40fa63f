"""Whatever a client writes, its reader gives events or names the fault."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.mutations import mutated
from support.recordings import RECORDINGS
from turfwatch.collectors.base import Setup
from turfwatch.collectors.clients import hooks, otlp, transcripts
from turfwatch.collectors.clients.sources import FORMATS
from turfwatch.collectors.documents import Document
from turfwatch.schemas.config import Config
from turfwatch.schemas.errors import BadInput
from turfwatch.schemas.events import check_event

EXAMPLES = 40


def recorded(pattern):
    return [
        [value for _, value in Document(file.name, file).values()]
        for file in sorted(RECORDINGS.rglob(pattern))
    ]


def read(format, content):
    document = Document("/x/chats/s/subagents/agent-a.jsonl", content=content)
    assert all(isinstance(one.recognises(document), bool) for one in FORMATS)
    for batch in format.read(document, Setup(Path(), Config())):
        assert all(reject.cause for reject in batch.rejects)
        for record in batch.records:
            assert check_event(record.event)["kind"] and record.key


@pytest.mark.parametrize(
    ("format", "pattern"),
    [
        (hooks.FORMAT, "hooks.jsonl"),
        (otlp.FORMAT, "otlp-*.json"),
        (transcripts.FORMAT, "transcripts/**/*.json*"),
    ],
    ids=["hooks", "otlp", "transcripts"],
)
def test_a_recording_with_parts_replaced(format, pattern):
    @settings(max_examples=EXAMPLES)
    @given(mutated(recorded(pattern)))
    def check(rows):
        read(format, "\n".join(map(json.dumps, rows)).encode())

    check()


PROTOBUF = [
    gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    for file in sorted(RECORDINGS.rglob("*.pb*"))
]


@settings(max_examples=EXAMPLES)
@given(st.sampled_from(PROTOBUF), st.lists(st.tuples(st.integers(1, 10**5), st.integers(0, 255)), max_size=6))
def test_protobuf_with_bytes_replaced(data, changes):
    spoilt = bytearray(data)
    for at, byte in changes:
        spoilt[at % len(data)] = byte
    try:
        read(otlp.FORMAT, bytes(spoilt))
    except BadInput as error:
        assert "protobuf" in str(error)
