"""One call is one call, and two are two."""

import sqlite3
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turfwatch.analysis.facts.calls import calls_between, calls_running, calls_with_id, get_call, once
from turfwatch.analysis.facts.calls.duplicates import Duplicates
from turfwatch.analysis.facts.calls.reading import list_calls
from turfwatch.analysis.facts.calls.stage import Calls
from turfwatch.analysis.index.context import Context
from turfwatch.analysis.index.sessions.stage import Sessions
from turfwatch.analysis.index.stage import Batch
from turfwatch.schemas.config import Config
from turfwatch.schemas.entry import Entry
from turfwatch.schemas.times import DAY, FOREVER, HOUR, MINUTE, SECOND

T = 1_772_614_800 * SECOND


def event(seconds=0.0, kind="tool_call", session="s1", observed=None, source=None, **body):
    time = None if seconds is None else T + round(seconds * SECOND)
    seen = None if observed is None else T + round(observed * SECOND)
    at, source = seen or time or T + HOUR, source or str(body.get("seen_by"))
    return Entry(
        0, kind, source, T + HOUR, seen, time, at, False, body.get("agent"), session, body.get("repo"), body
    )


def analysed(*events, size=10_000):
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    cx = Context(db, Config(), lambda seqs: [])
    stages = [stage(cx) for stage in (Sessions, Calls, Duplicates)]
    db.executescript("".join(stage.schema for stage in stages))
    entries = [replace(entry, seq=seq) for seq, entry in enumerate(events, 1)]
    cx.cache["firsts"] = []
    for start in range(0, len(entries), size):
        batch = Batch(entries[start : start + size])
        for stage in stages:
            stage.update(batch)
        cx.cache["firsts"] += [entry.seq for entry in once(batch, "message", "edit", "approval")]
        assert all(get_call(cx, id) == call for id, call in batch.changed("call").items())
    return cx


def calls(*events, **options):
    return calls_between(analysed(*events, **options), 0, FOREVER)


def test_a_repeated_command_with_no_id_is_two_calls():
    found = calls(event(command="make", outcome="failed"), event(command="make", outcome="ok"))
    assert [(call.outcome, call.use, call.evidence) for call in found] == [
        ("failed", "shell", [1]),
        ("ok", "shell", [2]),
    ]


def test_records_with_one_id_are_one_call_unless_the_session_or_the_command_differs():
    found = calls(
        event(0, call_id="1", command="make", tool="Bash"),
        event(1, call_id="1", exit_code=2, session=None),
        event(2, call_id="1", command="make", session="s2"),
        event(3, call_id="1", command="ls", outcome="ok"),
    )
    assert [(call.session, call.command, call.outcome) for call in found] == [
        ("s1", "make", "failed"), ("s2", "make", None), ("s1", "ls", "ok"),
    ]  # fmt: skip


@pytest.mark.parametrize(("later", "count"), [(HOUR, 1), (2 * DAY, 2), (-2 * DAY, 2)])
def test_an_id_that_comes_again_days_apart_is_another_call(later, count):
    found = calls(
        *(
            event(start / SECOND + n, call_id="1", command="make", phase=phase)
            for start in (0, later)
            for n, phase in enumerate(("pre", "post"))
        )
    )
    assert [len(call.evidence) for call in found] == [4 // count] * count


@pytest.mark.parametrize("order", [1, -1])
def test_a_call_that_one_source_files_under_the_parent_is_the_subagents(order):
    records = [
        event(call_id="c", agent="lead", seen_by="otlp"),
        event(call_id="c", session="sub", root="s1", seen_by="hook"),
    ]
    (call,) = calls(*records[::order])
    assert (call.session, call.agent) == ("sub", None)


def test_a_call_that_never_finishes_is_taken_as_denied_only_when_its_turn_ends_and_until_shown_otherwise():
    pre = event(0, call_id="c", phase="pre", seen_by="hook", client="claude", command="git push -f")
    end = event(5, "message", channel="reply", seen_by="hook")
    assert calls(pre)[0].outcome is None
    assert calls(pre, replace(end, session="s2"))[0].outcome is None
    assert [(call.outcome, call.inferred, call.evidence) for call in calls(pre, end)] == [
        ("denied", True, [1, 2])
    ]
    allowed = event(0.1, call_id="c", phase="pre", decided_by="rule", seen_by="otlp")
    assert calls(pre, end, allowed)[0].outcome is None
    late = event(1, call_id="c", outcome="ok", seen_by="otlp")
    assert [(call.outcome, call.inferred) for call in calls(pre, end, late, size=1)] == [("ok", False)]


def test_a_live_call_stands_where_it_was_seen_and_the_hook_times_it_best():
    exported = event(2, call_id="c", outcome="ok", duration_ms=1500, seen_by="otlp", observed=6)
    (call,) = calls(exported)
    assert (call.at, call.started_at, call.ended_at, call.observed) == (
        T + 6 * SECOND,
        T + SECOND // 2,
        T + 2 * SECOND,
        True,
    )
    (call,) = calls(exported, event(0, call_id="c", phase="pre", seen_by="hook", observed=0, head="a1"))
    assert (call.at, call.started_at, call.head_before) == (T, T, "a1")
    (backdated,) = calls(event(-900, command="make", observed=1))
    assert backdated.at == backdated.started_at == T + SECOND


def test_calls_are_found_by_time_session_repository_and_id():
    cx = analysed(
        event(0, call_id="long", phase="pre", repo="shop"),
        event(600, call_id="long", outcome="ok"),
        event(299, call_id="refused", outcome="denied", duration_ms=5),
        event(300.5, call_id="short", outcome="ok", duration_ms=1000, session="s2", repo="docs"),
        event(290, call_id="open", phase="pre", session="s3"),
    )

    def running(seconds, **filters):
        return [call.call_id for call in calls_running(cx, T + seconds * SECOND, **filters)]

    assert running(300) == ["long", "open", "short"]
    assert running(300, repo="shop") == ["long", "open"]
    assert running(300, session="s2") == ["short"]
    assert running(601) == ["open"] and running(601, margin=2 * SECOND) == ["long", "open"]
    assert running(3000) == []
    assert [call.call_id for call in calls_between(cx, T + MINUTE, T + HOUR, session="s1")] == ["refused"]
    assert len(calls_with_id(cx, "short", None, T + HOUR)) == len(calls_with_id(cx, "short", "s2", 0)) == 1
    assert not calls_with_id(cx, "short", "s1", T)


def test_a_record_with_no_session_joins_only_a_call_near_it():
    events = [event(0, call_id="1", phase="pre"), event(3600, call_id="1", exit_code=2, session=None)]
    for size in (1, 2):
        assert len(calls(*events, size=size)) == 2
        assert len(calls(events[0], replace(events[1], at=T + MINUTE), size=size)) == 1


def test_pages_of_a_partys_calls_pass_over_those_that_do_not_fit():
    cx = analysed(*(
        event(n, session=f"s{n // 20}", agent="bo" if n % 20 == 19 else "ada", outcome="ok" if n % 9 else "denied")
        for n in range(100)
    ))  # fmt: skip

    def seconds(**filters):
        return [(call.at - T) // SECOND for call in list_calls(cx, party="ada", **filters)]

    assert seconds(limit=2, newest_first=True) == [98, 97]
    assert seconds(limit=3, offset=1, outcome="denied") == [9, 18, 27]
    assert seconds(limit=5, offset=9, outcome="denied") == [81, 90]
    assert seconds(limit=0) == seconds(limit=5, tool="none") == []


def test_fields_that_the_schema_does_not_declare_may_hold_anything():
    names = ("phase", "seen_by", "root", "cwd", "head", "decided_by", "duration_ms", "client")
    odd = {name: [{}] for name in names}
    (call,) = calls(event(command="ls", commits=[1, None, "ABCDEF1"], exit_code=10**30, **odd))
    assert (call.commits, call.cwd, call.exit_code) == (["abcdef1"], None, None)


def test_a_thing_said_twice_counts_twice_and_a_second_source_adds_nothing():
    def said(seconds, seen_by, text="yes", **more):
        return event(seconds, "message", channel="prompt", text=text, seen_by=seen_by, **more)

    cx = analysed(
        said(0, "hook"), said(9, "hook"), said(0.1, "otlp"), said(9.1, "otlp", ""), said(9.2, "transcript"),
        said(9.2, "transcript", source="import:copy"), said(10, "transcript", "no"), said(900, "transcript"),
        said(0, None), said(0, "span", session="s2"),
    )  # fmt: skip
    assert cx.cache["firsts"] == [1, 2, 7, 8, 9, 10]


def gemini_records(script):
    """What each source makes of some calls, none with an id that another shares."""
    records, now = {"hook": [], "otlp": [], "transcript": []}, 0.0
    for number, (command, outcome, took, pause) in enumerate(script):
        start, now = now, now + took + pause
        call = {"client": "gemini", "tool": "run_shell_command", "command": command}
        end = {**call, "outcome": outcome, "duration_ms": (took + 0.02) * 1000}
        records["hook"].append(event(start, phase="pre", seen_by="hook", **call))
        if outcome != "denied":
            records["hook"].append(event(start + took, outcome=outcome, seen_by="hook", **call))
        records["otlp"].append(event(start + took + 0.02, seen_by="otlp", **end))
        records["transcript"].append(
            event(start + took + 0.021, seen_by="transcript", call_id=f"c{number}", **end)
        )
    return records


STEPS = st.tuples(
    st.sampled_from(["make", "make test", "ls"]),
    st.sampled_from(["ok", "failed", "denied"]),
    st.sampled_from([0.1, 0.5, 4, 400]),
    st.sampled_from([0.1, 0.3, 2, 60]),
)


@settings(max_examples=150)
@given(st.lists(STEPS, min_size=1, max_size=8), st.randoms(), st.integers(1, 5))
def test_calls_without_ids_come_out_right_however_the_sources_interleave(script, random, size):
    queues = gemini_records(script)
    turns = [name for name, queue in queues.items() for _ in queue]
    random.shuffle(turns)
    arrivals = [queues[name].pop(0) for name in turns]
    found = calls(*arrivals)
    assert [(call.command, call.outcome) for call in found] == [batch[:2] for batch in script]
    assert [len(call.evidence) for call in found] == [3 if batch[1] == "denied" else 4 for batch in script]
    assert calls(*arrivals, size=size) == found


def test_spans_of_one_id_are_one_call_only_from_a_known_client_or_while_they_overlap():
    def span(seconds, took, **fields):
        return event(seconds, call_id="call_0", seen_by="span", outcome="ok", duration_ms=took, **fields)

    assert len(calls(span(1, 500), span(1.1, 700), span(9, 500))) == 2
    ran, asked = (span(1, 500, client="claude", command=command) for command in ("export A=1; make", "make"))
    assert [call.command for call in calls(ran, asked)] == ["export A=1; make"]
