import json
import threading
from contextlib import closing

import duckdb
import pytest

from support.ledgers import edit_file, files_holding, messages
from turfwatch.ledger.migrations import MIGRATIONS, migrate
from turfwatch.ledger.reader import Selection
from turfwatch.ledger.store import Ledger
from turfwatch.ledger.verify import verify_log
from turfwatch.schemas.delivery import Batch, Record
from turfwatch.schemas.errors import BadInput
from turfwatch.schemas.times import HOUR, iso, parse_time

NOW = parse_time("2026-03-04T12:00:00Z")


@pytest.fixture
def ledger(tmp_path):
    with closing(Ledger(tmp_path, lambda: NOW)) as opened:
        yield opened


def store(ledger, event, trusted=False, **seen):
    receipt = ledger.append(Batch("test", [Record(event, **seen)], trusted=trusted))
    return ledger.read.entries([receipt.last_seq])[0] if receipt.accepted else receipt.rejects[0].cause


@pytest.mark.parametrize("count", [3, 700])
def test_repeats_are_dropped_before_a_seq_is_given_also_after_a_restart(tmp_path, count):
    with closing(Ledger(tmp_path)) as ledger:
        twice = messages(count)
        twice.records *= 2
        first = ledger.append(twice)
    with closing(Ledger(tmp_path)) as ledger:
        second = ledger.append(messages(count, start=1))
        elsewhere = ledger.append(messages(1, source="bus:other"))

        assert (first.accepted, first.duplicates) == (count, count)
        assert (second.accepted, second.duplicates, elsewhere.accepted) == (1, count - 1, 1)
        assert [entry.seq for entry in ledger.read.select(Selection(), None)] == list(range(1, count + 3))
        assert verify_log(ledger, ledger.keys.signer.verifier).size == count + 2


def test_an_agent_cannot_take_a_trusted_events_id_first(ledger):
    forged, real = messages(1), messages(1)
    real.trusted = True

    assert ledger.append(forged).accepted == ledger.append(real).accepted == 1


def test_writers_at_once_each_get_their_own_answer(ledger):
    receipts = []
    writers = [
        threading.Thread(
            target=lambda n=n: receipts.extend(ledger.append(messages(2, 100 * n + k)) for k in range(10))
        )
        for n in range(6)
    ]
    [writer.start() for writer in writers]
    [writer.join() for writer in writers]

    assert sorted(receipt.accepted for receipt in receipts) == [1] * 54 + [2] * 6
    assert verify_log(ledger, ledger.keys.signer.verifier).size == 66


def test_a_position_is_saved_with_its_events(tmp_path):
    with closing(Ledger(tmp_path)) as ledger:
        ledger.append(Batch("bus:test", position={"a": {"offset": 3}, "it's": 1}))
        ledger.append(Batch("bus:test", position={"a": {"offset": 9}, "it's": None}))
    with closing(Ledger(tmp_path)) as ledger:
        assert ledger.position("bus:test") == {"a": {"offset": 9}}


@pytest.mark.parametrize(
    ("claimed", "how", "observed", "placed"),
    [
        (NOW - 3 * HOUR, {"observed_at": NOW - 5}, NOW - 5, NOW - 5),
        (NOW - 3 * HOUR, {"trusted": True}, NOW - 3 * HOUR, NOW - 3 * HOUR),
        (NOW - 3 * HOUR, {}, None, NOW - 3 * HOUR),
        (NOW - 3 * HOUR, {"after": NOW - HOUR}, None, NOW - HOUR),
        (NOW + HOUR, {}, None, NOW),
    ],
    ids=["live", "trusted", "history", "absent at the last look", "from the future"],
)
def test_where_an_event_is_placed(ledger, claimed, how, observed, placed):
    entry = store(ledger, {"kind": "message", "time": iso(claimed)}, **how)

    assert (entry.time, entry.observed_at, entry.at) == (claimed, observed, placed)


def test_a_sender_cannot_set_the_ledgers_fields_and_nothing_that_it_sent_is_lost(ledger):
    forged = {
        "seq": 0,
        "source": "operator",
        "observed_at": "2001-01-01T00:00:00Z",
        "trusted": True,
        "via": {"direct": True},
    }
    shown = store(ledger, {"kind": "message", "mood": {"very": ["calm"]}, **forged}).to_json()

    assert (shown["seq"], shown["source"], shown["observed_at"], shown["trusted"]) == (1, "test", None, False)
    assert (shown["sent"], shown["mood"], "via" in shown) == (forged, {"very": ["calm"]}, False)


@pytest.mark.parametrize(
    "text", ['it\'s \\ "so"', "nul \0 byte", "'); DROP TABLE events; --", "😀 ünï", "$1 ?"]
)
def test_any_text_is_stored_as_it_came(ledger, text):
    entry = store(ledger, {"kind": "message", "agent": text, "text": text})

    assert entry.agent == entry.body["text"] == text
    assert ledger.read.count(Selection(agent=text, words=text)) == 1
    assert verify_log(ledger, ledger.keys.signer.verifier).size == 1


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"text": "hi"}, "'kind' is missing"),
        ({"kind": "mesage"}, "did you mean 'message'"),
        ({"kind": "ruling"}, "only from turfwatch itself"),
        ({"kind": "edit"}, "'path' is missing"),
        ({"kind": "edit", "path": "a", "op": "burn"}, "'create', 'modify' or 'delete'"),
        ({"kind": "message", "time": "03/04/2026"}, "day-first or month-first"),
        ({"kind": "message", "agent": "a" * 600}, "longer than 512"),
        ({"kind": "message", "x": json.loads("[" * 70 + "]" * 70)}, "nested deeper than 64"),
        (7, "a JSON object"),
    ],
)
def test_a_bad_event_is_rejected_with_its_cause_and_kept(ledger, event, cause):
    assert cause in store(ledger, event)
    assert json.loads(ledger.quarantine.latest(1)[0]["text"]) == event


def test_secrets_reach_neither_the_ledger_nor_the_quarantine(tmp_path):
    secret = "ghp_" + "a1B2c3D4e5" * 4
    with closing(Ledger(tmp_path)) as ledger:
        entry = store(
            ledger,
            {"kind": "tool_call", "command": f"git clone https://{secret}@example.org/r", "x": [secret]},
        )
        store(ledger, {"kind": "nonsense", "text": secret})

    assert entry.body["command"].startswith("git clone https://")
    assert files_holding(tmp_path, secret) == []


def test_migrations_run_in_order_and_a_failed_one_changes_nothing():
    db = duckdb.connect()
    migrate(db)
    later = [*MIGRATIONS, "ALTER TABLE events ADD COLUMN host VARCHAR"]

    assert migrate(db, later) == migrate(db, later) == len(later)
    with pytest.raises(duckdb.Error):
        migrate(db, [*later, "CREATE TABLE half (a INT); SELECT nonsense"])
    db.execute("ROLLBACK")
    assert ("half",) not in db.execute("SHOW TABLES").fetchall()


def test_a_ledger_of_a_later_version_is_refused_untouched(tmp_path):
    Ledger(tmp_path).close()
    edit_file(tmp_path, "INSERT INTO migrations VALUES (99)")

    with pytest.raises(BadInput, match=r"format version 99.*upgrade"):
        Ledger(tmp_path)


def test_repeats_are_known_across_merges_of_the_fingerprints(ledger, monkeypatch):
    monkeypatch.setattr("turfwatch.ledger.seen._MERGE_AT", 700)
    batches = [
        Batch("bus", [Record({"kind": "message", "id": f"{n}/{m}"}) for m in range(600)]) for n in range(5)
    ]

    assert [ledger.append(batch).accepted for batch in batches] == [600] * 5
    assert [ledger.append(batch).duplicates for batch in batches] == [600] * 5
