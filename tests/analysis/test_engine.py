import json
import random
from contextlib import closing

import pytest

from turfwatch.analysis.engine.engine import Engine
from turfwatch.analysis.engine.stages import STAGES
from turfwatch.analysis.index.stage import Stage
from turfwatch.schemas.config import Config
from turfwatch.service.core import Service
from turfwatch.service.demo.script import play

CLAIM = {"kind": "territory", "time": "2026-03-04T08:00:00Z", "agent": "ada", "paths": ["src/**"]}
EDIT = {"kind": "edit", "time": "2026-03-04T08:10:00Z", "agent": "bo", "path": "src/tax.py"}
HANDOFF = {
    "kind": "territory",
    "action": "handoff",
    "time": "2026-03-04T08:05:00Z",
    "agent": "ada",
    "to": "bo",
}


def standing(db):
    return dict(map(tuple, db.execute("SELECT id, data FROM findings WHERE withdrawn_by IS NULL")))


def test_the_demos_findings_do_not_depend_on_where_steps_end(home):
    play(home, lambda *_: None)
    with closing(Service(home)) as service:
        service.analyst.rebuild()
        expected = standing(service.analyst.read().db)
        entries = [entry for page in service.ledger.read.pages(0, service.ledger.size) for entry in page]
        for seed, longest in enumerate((3, 40, 300)):
            chance, engine = (
                random.Random(seed),
                Engine("", STAGES, service.config, service.ledger.read.entries),
            )
            while engine.upto < len(entries):
                engine.advance(entries[engine.upto : engine.upto + chance.randint(1, longest)])

            assert engine.db.execute("SELECT count(*) FROM stage_failures").fetchone()[0] == 0
            assert standing(engine.db) == expected
    assert len(expected) > 40


def test_late_evidence_withdraws_a_finding_which_stays_in_sight(scenario):
    scenario.ingest(CLAIM, EDIT)
    (dispute,) = scenario.get("disputes")
    scenario.ingest(HANDOFF)
    scenario.post("rebuild")

    assert scenario.get("disputes") == []
    assert [one["id"] for one in scenario.get("disputes", status="withdrawn")] == [dispute["id"]]


def test_a_stage_that_crashes_loses_only_that_event_and_the_others_go_on(scenario):
    class Fragile(Stage):
        name = "fragile"
        schema = "CREATE TABLE fragile (seq INT)"

        def update(self, step):
            self.db.executemany("INSERT INTO fragile VALUES (?)", [(entry.seq,) for entry in step.entries])
            assert not step.events("edit"), "cannot take an edit"

    scenario.ingest(CLAIM, EDIT, {"kind": "message"})
    ledger = scenario.service.ledger
    engine = Engine("", [Fragile, *STAGES], Config(), ledger.read.entries)
    engine.advance(next(ledger.read.pages(0, ledger.size)))

    assert engine.db.execute("SELECT count(*) FROM fragile").fetchone()[0] == ledger.size - 1
    assert tuple(engine.db.execute("SELECT stage, first_seq, last_seq FROM stage_failures").fetchone()) == (
        "fragile",
        ledger.size - 1,
        ledger.size - 1,
    )
    assert standing(engine.db).keys() == scenario.findings().keys() != set()


@pytest.mark.parametrize("damage", [b"", b"not a database" * 500])
def test_a_lost_or_damaged_index_is_made_again(cli, home, tmp_path, damage):
    (tmp_path / "events.json").write_text(json.dumps([CLAIM, EDIT]))
    cli("import", "--trusted", tmp_path / "events.json")
    before = cli("disputes", "--json").json
    (home / "index.sqlite").write_bytes(damage)

    assert cli("disputes", "--json").json == before != []


def test_sessions_with_no_name_are_parties_of_their_own_and_subagents_are_not(scenario):
    starts = [
        {"session": "one"},
        {"session": "two"},
        {"session": "sub", "parent": "one"},
        {"session": "mate", "parent": "one", "agent": "scribe"},
    ]
    scenario.ingest(*({"kind": "session", "client": "claude", **start} for start in starts))
    names = {row["session"]: row["agent"] for row in scenario.get("sessions")}
    assert names == {"one": "claude-7692", "sub": "claude-7692", "two": "claude-3fc4", "mate": "scribe"}

    scenario.ingest({"kind": "message", "session": "one", "agent": "ada"})
    assert {row["session"] for row in scenario.get("sessions", agent="ada")} == {"one", "sub"}
