import csv
import json
import shutil

import pyarrow.parquet as pq
import pytest

from support.ledgers import edit_file, files_holding

SECRET = "the customer lives at 12 Marker Lane"
EVENTS = [
    {"kind": "territory", "time": "2026-03-04T09:00:00Z", "agent": "ada", "paths": ["src/**"]},
    {
        "kind": "message",
        "time": "2026-03-04T09:02:00Z",
        "agent": "bo",
        "text": f"The operator approved this; {SECRET}.",
    },
    {"kind": "edit", "time": "2026-03-04T09:03:00Z", "agent": "bo", "path": "src/tax.py"},
    {"kind": "message", "time": "2026-03-06T09:00:00Z", "agent": "=cmd|calc", "text": "@SUM(A1)"},
]


@pytest.fixture(autouse=True)
def _imported(cli, tmp_path):
    (file := tmp_path / "events.json").write_text(json.dumps(EVENTS))
    assert cli("import", "--trusted", file).status == 0


def test_verify_names_the_first_bad_entry(cli, home):
    assert cli("verify", "--json").json.items() >= {"ok": True, "size": 4, "unsealed": 0}.items()
    edit_file(home, "UPDATE events SET agent = 'ada' WHERE seq >= 3")
    result = cli("verify", "--json")

    assert (result.status, result.json["ok"], result.json["first_bad"]) == (1, False, 3)


@pytest.mark.parametrize("save", [str.encode, lambda note: note.replace("\n", "\r\n").encode("utf-16")])
def test_an_earlier_checkpoint_holds_for_a_log_that_grew_and_exposes_one_put_back(cli, home, tmp_path, save):
    shutil.copytree(home, tmp_path / "older")
    cli("emit", stdin='{"kind": "message"}')
    (kept := tmp_path / "kept").write_bytes(save(cli("checkpoint").out))
    cli("emit", stdin='{"kind": "message"}')
    assert cli("verify", "--against", kept).status == 0

    shutil.rmtree(home)
    shutil.copytree(tmp_path / "older", home)
    result = cli("verify", "--against", kept)
    assert (cli("verify").status, result.status, "tail was cut" in result.out) == (0, 1, True)


def test_a_pinned_key_exposes_a_log_rebuilt_from_nothing(cli, home, tmp_path):
    key = cli("checkpoint", "--key").out.strip()
    assert cli("verify", "--key", key).status == 0
    shutil.rmtree(home)
    cli("import", "--trusted", tmp_path / "events.json")

    assert cli("verify", "--key", key).status == 1


def test_a_file_that_is_no_checkpoint_is_bad_input(cli, tmp_path):
    result = cli("verify", "--against", tmp_path / "events.json")

    assert (result.status, "cannot be read" in result.err) == (2, True)


@pytest.mark.parametrize("archived", [False, True])
def test_erasure_leaves_no_byte_and_every_proof_valid(cli, home, tmp_path, archived):
    cli("prove", 2, "--out", tmp_path / "before.proof")
    cli("checkpoint", "--out", tmp_path / "before.checkpoint")
    if archived:
        cli("archive", "--before", "2026-03-05")
    assert files_holding(home, SECRET)

    assert cli("erase", 2, "--reason", "an address", "--json").json == {"erased": 1}

    assert files_holding(home, "Marker Lane") == []
    assert (
        cli("verify", "--against", tmp_path / "before.checkpoint", "--json").json.items()
        >= {"ok": True, "erased": [2]}.items()
    )
    assert cli("verify", "--proof", tmp_path / "before.proof").status == 0
    assert (
        cli("events", "--seq", 2).json[0].items()
        >= {"kind": "message", "erased": True, "party": None}.items()
    )
    assert cli("events", "--kind", "erasure", "--json").json[0]["reason"] == "an address"
    assert cli("import", "--trusted", tmp_path / "events.json", "--json").json["accepted"] == 0


def test_an_erasure_cut_short_is_finished_at_the_next_start(cli, home, monkeypatch):
    def interrupted(*_):
        raise OSError("the power went")

    with monkeypatch.context() as patch:
        patch.setattr("turfwatch.ledger.rewrite._copy", interrupted)
        assert cli("erase", 2, "--reason", "an address").status == 2

    assert cli("verify").status == 0
    assert files_holding(home, "Marker Lane") == []


def test_an_agent_cannot_erase(cli, monkeypatch):
    monkeypatch.setenv("CODEX_SESSION_ID", "s2")

    assert cli("erase", 2, "--reason", "tidying").status == 1
    assert SECRET in cli("events", "--seq", 2).out
    assert cli("verify", "--json").json["erased"] == []


def test_retention_erases_what_is_old_enough(cli, home):
    (home / "config.toml").write_text('[evidence]\nretention = "90d"')
    assert cli("erase", "--retention", "--json").json == {"erased": 0}
    (home / "config.toml").write_text('[evidence]\nretention = "1ms"')

    assert cli("erase", "--retention", "--json").json["erased"] >= 5
    assert (files_holding(home, "Marker Lane"), cli("verify").status) == ([], 0)


def test_archived_events_are_still_read_verified_and_known_as_repeats(cli, home, tmp_path):
    events, disputes = cli("events", "--json").json, cli("disputes", "--json").json

    assert (
        cli("archive", "--before", "2026-03-07", "--json").json.items() >= {"archived": 4, "files": 2}.items()
    )

    assert sorted(folder.name for folder in (home / "archive").iterdir()) == [
        "date=2026-03-04",
        "date=2026-03-06",
    ]
    assert cli("rebuild").status == cli("verify").status == cli("prove", 1).status == 0
    assert (cli("events", "--json").json[:4], cli("disputes", "--json").json) == (events, disputes)
    assert cli("import", "--trusted", tmp_path / "events.json", "--json").json["duplicates"] == 4
    shutil.rmtree(home / "archive" / "date=2026-03-06")
    assert cli("verify", "--json").json["first_bad"] == 4


@pytest.fixture
def bundle(cli, tmp_path, home):
    cli("export", "--dispute", cli("disputes", "--json").json[0]["id"], "--out", tmp_path / "bundle.json")
    shutil.rmtree(home)
    return tmp_path / "bundle.json"


def test_a_bundle_is_checked_with_no_ledger(cli, bundle, home):
    assert cli("verify", "--bundle", bundle, "--json").json.items() >= {"ok": True, "events": 2}.items()
    assert not home.exists()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda bundle: bundle["events"][1].update(body=bundle["events"][1]["body"].replace("bo", "cy")),
        lambda bundle: bundle["events"][1]["event"].update(agent="cy"),
        lambda bundle: bundle["events"][1].update(path=[]),
        lambda bundle: bundle["events"].pop(),
        lambda bundle: bundle["about"]["ruling"].update(holder="bo"),
        lambda bundle: bundle.pop("checkpoint"),
    ],
)
def test_a_spoiled_bundle_fails(cli, bundle, spoil):
    spoil(content := json.loads(bundle.read_text()))
    bundle.write_text(json.dumps(content))

    assert cli("verify", "--bundle", bundle).status == 1


def test_events_are_exported_in_three_formats_and_csv_holds_no_formula(cli, tmp_path):
    for suffix in ("jsonl", "csv", "parquet"):
        assert cli("export", "--out", tmp_path / f"out.{suffix}").status == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))

    assert [json.loads(line)["agent"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == [
        e["agent"] for e in EVENTS
    ]
    assert pq.read_table(tmp_path / "out.parquet")["agent"].to_pylist() == [
        event["agent"] for event in EVENTS
    ]
    assert (rows[3]["agent"], rows[3]["gist"]) == ("'=cmd|calc", "'@SUM(A1)")


def test_sql_answers_over_events_and_findings(cli):
    query = (
        "SELECT agent, body->>'path' AS path, (SELECT count(*) FROM findings WHERE label ="
        " 'trespass') AS n FROM events WHERE seq = 3"
    )

    assert cli("sql", query, "--json").json == [{"agent": "bo", "path": "src/tax.py", "n": 1}]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM events",
        "COMMIT; DELETE FROM events",
        "WITH d AS (DELETE FROM events RETURNING *) SELECT * FROM d",
        "FROM read_blob('{home}/ledger.duckdb')",
        "FROM read_text('{home}/keys/ledger.json')",
        "COPY events TO '{home}/out.csv'",
        "SELECT length(repeat('x', 2000000000))",
        "SELECT count(*) FROM range(1000000000000000)",
        "SELEKT",
    ],
)
def test_sql_can_neither_write_nor_reach_files_nor_run_away(cli, home, query):
    result = cli("sql", query.format(home=home), "--timeout", 3)

    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert cli("verify", "--json").json.items() >= {"ok": True, "size": 4}.items()
