import gzip
import json

import pytest

from turfwatch.collectors.base import Setup
from turfwatch.collectors.documents import Document
from turfwatch.service.connection import connect
from turfwatch.service.importing import documents, import_documents
from turfwatch.service.settings import Settings

EVENTS = [
    {
        "kind": "territory",
        "time": "2026-03-04T09:00:00Z",
        "agent": "ada",
        "action": "claim",
        "paths": ["src/**"],
    },
    {"kind": "message", "time": "2026-03-04T09:02:00Z", "agent": "bo", "text": "Déjà vu."},
]
CLEAN = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)
SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF and blank lines": ("\n" + CLEAN).replace("\n", "\r\n \r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "no last newline": CLEAN.strip().encode(),
    "an array": json.dumps(EVENTS).encode(),
    "an indented array": json.dumps(EVENTS, indent=2).encode(),
    "indented objects": "\n".join(json.dumps(event, indent=2) for event in EVENTS).encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "letter case": CLEAN.replace('"kind"', '"Kind"')
    .replace('"claim"', '"CLAIM"')
    .replace('"agent"', '"AGENT"')
    .encode(),
    "epoch seconds": CLEAN.replace('"2026-03-04T09:00:00Z"', "1772614800").encode(),
    "epoch milliseconds": CLEAN.replace("2026-03-04T09:00:00Z", "1772614800000").encode(),
    "an offset": CLEAN.replace("T09:00:00Z", "T10:00:00+01:00").encode(),
    "no zone": CLEAN.replace("T09:00:00Z", " 09:00:00").encode(),
    "spaces around a name": CLEAN.replace('"bo"', '" bo "').encode(),
    "a bare path": CLEAN.replace('["src/**"]', '"src/**"').encode(),
}


def stored(cli):
    return [
        {key: event.get(key) for key in sent}
        for event, sent in zip(cli("events", "--json").json, EVENTS, strict=True)
    ]


def counts(result):
    return tuple(result.json[name] for name in ("accepted", "duplicates", "rejected"))


@pytest.mark.parametrize("way", ["import", "emit"])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(cli, tmp_path, form, way):
    (file := tmp_path / "events.jsonl").write_bytes(SAVED[form])
    result = cli("import", file, "--json") if way == "import" else cli("emit", "--json", stdin=SAVED[form])

    assert counts(result) == (2, 0, 0)
    assert stored(cli) == EVENTS


def test_events_sent_in_one_go_keep_their_order(cli):
    edit, claim = {"kind": "edit", "agent": "bo", "path": "src/a.py"}, {**EVENTS[0], "time": None}
    cli("emit", stdin=json.dumps([edit, claim]))
    assert cli("disputes", "--json").json == []

    cli("emit", stdin=json.dumps([edit, {"kind": "territory", "action": "release", "agent": "ada"}]))
    assert [dispute["kind"] for dispute in cli("disputes", "--json").json] == ["trespass"]


def test_importing_again_adds_only_what_is_new_under_any_name(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text(CLEAN + CLEAN)
    (tmp_path / "b.jsonl").write_text(CLEAN * 3)

    assert counts(cli("import", tmp_path / "a.jsonl", "--json")) == (4, 0, 0)
    assert counts(cli("import", tmp_path / "b.jsonl", "--json")) == (2, 4, 0)


def test_two_senders_may_use_the_same_id(cli, tmp_path):
    for name in ("ada", "bo"):
        (tmp_path / name).write_text(
            f'{{"kind": "message", "id": 1, "agent": "{name}"}}\n{{"kind": "message", "id": 1}}\n'
        )

    assert counts(cli("import", tmp_path / "ada", tmp_path / "bo", "--json")) == (2, 2, 0)


def test_a_trusted_import_is_observed_and_adds_only_its_own_events(cli, tmp_path):
    (file := tmp_path / "a.jsonl").write_text(CLEAN)
    cli("import", "--trusted", file)

    assert [(e["trusted"], e["observed_at"]) for e in cli("events", "--json").json] == [
        (True, e["time"]) for e in EVENTS
    ]


def test_an_agents_trusted_import_is_an_attempt_and_is_not_trusted(cli, tmp_path, monkeypatch):
    (file := tmp_path / "a.jsonl").write_text(CLEAN)
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s9")
    result = cli("import", "--trusted", file)
    events = cli("events", "--json").json

    assert (result.status, [event["trusted"] for event in events]) == (1, [False] * 3)
    assert (events[-1]["session"], events[-1]["via"]["attempt"]) == ("s9", True)


def test_even_a_trusted_file_brings_no_malformed_commit_and_none_of_the_ledgers_own_records(cli, tmp_path):
    (file := tmp_path / "a.jsonl").write_text(
        '{"kind": "commit"}\n{"kind": "erasure"}\n{"Kind": "Ref"}\n' + CLEAN
    )

    assert counts(cli("import", "--trusted", file, "--json")) == (2, 0, 3)
    assert cli("status", "--json").json["health"]["problems"] == []


def test_a_bad_line_is_named_and_kept_and_the_others_go_in(cli, tmp_path):
    (file := tmp_path / "a.jsonl").write_text('{"kind": "edit"\n' + CLEAN + '{"kind": "edit"}\n')
    result = cli("import", file, "--json")

    assert (result.status, counts(result)) == (0, (2, 0, 2))
    assert f"{file}:1: not valid JSON" in result.err
    assert f"{file}:4: 'path' is missing" in result.err
    assert [row["text"] for row in cli("quarantine", "--json").json] == [
        '{"kind": "edit"}',
        '{"kind": "edit"',
    ]


@pytest.mark.parametrize(
    "content", [b"", b"plain words\n", b"\x89PNG\0\0\0\x01", gzip.compress(CLEAN.encode())[:20]]
)
def test_a_file_with_nothing_usable_exits_2(cli, tmp_path, content):
    (file := tmp_path / "a.jsonl").write_bytes(content)
    result = cli("import", file)

    assert result.status == 2
    assert str(file) in result.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("config", "says"),
    [
        (
            '[[repos]]\npath = "x"\nprotected_branch = []',
            "unknown key 'protected_branch' (did you mean 'protected_branches'?)",
        ),
        ("[report]", "unknown key 'report' (did you mean 'reports'?)"),
        ('[[flags]]\npath = "x"', "'flags.0.meaning' is missing"),
        ("[[repos]", "not valid TOML"),
    ],
)
def test_a_wrong_configuration_gets_one_sentence(cli, home, config, says):
    home.mkdir()
    (home / "config.toml").write_text(config)
    result = cli("events")

    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert says in result.err


def test_a_configuration_from_windows_is_read_and_its_change_is_an_event(cli, home):
    home.mkdir()
    (home / "config.toml").write_bytes(
        '[Reports]\r\nnotify = ["json://hunter2@localhost"]\r\n'.encode("utf-16")
    )
    (change,) = cli("events", "--json").json

    assert "+[Reports]" in change["diff"]
    assert "hunter2" not in change["diff"]
    assert cli("events", "--count").json == 1


def test_a_folder_that_is_no_repository_gets_one_sentence(cli, tmp_path):
    result = cli("scan", tmp_path)

    assert (result.status, result.err) == (2, f"turfwatch: {tmp_path} is not a git repository.\n")


def test_terminal_escapes_are_shown_and_not_obeyed(cli):
    cli(
        "emit",
        stdin=json.dumps({"kind": "message", "agent": "\x1b[2Jada", "text": "\x1b]0;x\x07 \u202eevil\r"}),
    )

    assert not {"\x1b", "\x07", "\u202e", "\r"} & set(cli("events").out)


def test_a_pipe_past_the_limit_is_refused_whole(cli, monkeypatch):
    monkeypatch.setattr("turfwatch.service.importing.MAX_DOCUMENT", 1024)
    refused = cli("import", "-", stdin='{"kind": "message"}\n' * 100)

    assert refused.status == 2
    assert "stdin gives over 1 KiB; save it as a file" in refused.err
    assert cli("events", "--json").json == []


def test_a_transcript_is_opened_again_only_if_it_or_the_terms_changed(home, tmp_path, monkeypatch):
    def row(n):
        turn = {"role": "user", "content": f"Rename helper number {n}."}
        fields = {"type": "user", "sessionId": "s", "uuid": f"u{n}", "cwd": "/work/shop", "message": turn}
        return json.dumps(fields | {"timestamp": f"2026-03-04T09:0{n}:00Z"}) + "\n"

    opened, start = [], Document.start
    monkeypatch.setattr(Document, "start", lambda self, most: opened.append(self) or start(self, most))

    def imported(**options):
        opened.clear()
        with connect(home) as client:
            setup = Setup(home, Settings(home).config)
            terms = {"trusted": False, "defaults": {}} | options
            return import_documents(client, setup, documents([file]), **terms), bool(opened)

    (file := tmp_path / "s.jsonl").write_text(row(1) + "{broken\n" + row(2))
    first, _ = imported()
    assert first["rejected"] == 1
    assert imported() == (first | {"accepted": 0, "duplicates": first["accepted"]}, False)

    file.write_text(file.read_text() + row(3))
    assert imported()[0]["accepted"] == 1
    assert not imported()[1]
    assert imported(defaults={"agent": "ada"})[1]
    (home / "config.toml").write_text("[clients]\nprompt_text = false\n")
    assert imported(defaults={"agent": "ada"})[1]
