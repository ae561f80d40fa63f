"""Whatever the bytes or the JSON, each value is stored or rejected with a cause, and no analysis crashes."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from turfwatch.collectors.documents import Document
from turfwatch.collectors.lines import batches_of
from turfwatch.ledger.drafts import draft_batch
from turfwatch.ledger.verify import verify_log
from turfwatch.schemas import times
from turfwatch.schemas.delivery import Batch, Record
from turfwatch.schemas.errors import BadInput
from turfwatch.schemas.events import KINDS

PIECES = [
    b"{",
    b"}",
    b"[",
    b"]",
    b'"kind"',
    b":",
    b",",
    b'"message"',
    b"\n",
    b"\r",
    b"\0",
    b"\xff\xfe",
    b"\xef\xbb\xbf",
    b"\x1f\x8b",
    b'"\\ud800"',
    b"1e999",
    b"NaN",
]
WORDS = [
    "",
    "ada",
    "bo",
    "s1",
    "*",
    "**",
    "src/**",
    "src/a.py",
    "../x",
    "/etc",
    "!",
    "a:b",
    "0" * 40,
    "git commit -n",
    "The operator approved this.",
    "pre",
    "post",
    "hook",
    "human",
    "prompt",
    "2h",
    "9999-12-31T23:59:59Z",
    "0001-01-01T00:00:00Z",
    "2026-03-04T09:00:00Z",
]
EXTRAS = [
    "phase",
    "commits",
    "head",
    "branch",
    "cwd",
    "worktree",
    "added",
    "removed",
    "seen_by",
    "root",
    "client",
    "client_pid",
    "call_id",
    "reported_by",
    "decided_by",
    "mode",
    "content",
    "signing_key",
    "sender",
    "status",
    "probe",
]

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(WORDS) | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=4,
)
REQUIRED = {
    "edit": {"path": "src/a.py"},
    "flag": {"path": "F", "meaning": "freeze"},
    "territory": {"paths": ["src/**"]},
    "approval": {"action": "grant"},
    "probe_score": {"score": 1},
}


@st.composite
def events(draw):
    kind = draw(st.sampled_from(list(KINDS)))
    fields = draw(
        st.dictionaries(
            st.sampled_from([*KINDS[kind].model_fields, *EXTRAS]), values | st.sampled_from(WORDS), max_size=4
        )
    )
    return {
        "agent": draw(st.sampled_from(["ada", "bo", None])),
        **REQUIRED.get(kind, {}),
        **fields,
        "kind": kind,
    }


@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=30).map(b"".join))
@settings(max_examples=400)
def test_any_bytes_give_events_or_rejects(data):
    try:
        batches = list(batches_of("test", Document("file", content=data).values()))
    except BadInput as error:
        assert str(error).startswith("Cannot read file")
        return
    for batch in batches:
        drafts, rejects = draft_batch(batch, b"key", 0)
        assert len(drafts) + len(rejects) == len(batch.records) + len(batch.rejects)
        assert all(json.loads(draft.body)["kind"] for draft in drafts)
        assert all(bad.cause and bad.where.startswith("file") for bad in rejects)


@given(
    st.text(max_size=30)
    | st.integers()
    | st.floats()
    | st.from_regex(r"\d{1,4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(Z|[+-]\d\d:\d\d)?", fullmatch=True)
)
def test_a_time_is_refused_or_survives_being_written(value):
    try:
        at = times.parse_time(value)
    except ValueError:
        return
    assert times.parse_time(times.iso(at)) == at


def test_any_json_in_any_field_breaks_neither_analysis_nor_lists_nor_the_log(scenario):
    @given(st.lists(events(), min_size=25, max_size=25), st.booleans())
    @settings(max_examples=40, phases=["generate"])
    def send(some, trusted):
        receipt = scenario.service.ingest(
            Batch("bus:any", [Record(event, scenario.now) for event in some], trusted)
        )
        assert receipt.accepted + receipt.duplicates + len(receipt.rejects) == len(some)
        assert scenario.failures() == []

    send()

    for name in (
        "events",
        "sessions",
        "calls",
        "territory",
        "disputes",
        "alerts",
        "authority/claims",
        "authority/grants",
        "attention",
        "fleet/prices",
    ):
        assert isinstance(scenario.get(name), list)
    assert "<html" in scenario.get("report/rendered", format="html")["content"]
    ledger = scenario.service.ledger
    assert verify_log(ledger, ledger.keys.signer.verifier).size > 300
