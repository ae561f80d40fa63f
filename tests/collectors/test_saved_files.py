"""Files as people save them read like clean ones, or the message names the cause."""

import gzip
import io
import json
from pathlib import Path

import pytest

from turfwatch.collectors import documents, lines, stream, texts
from turfwatch.collectors.base import Setup
from turfwatch.collectors.bus import FileBus
from turfwatch.collectors.documents import Document
from turfwatch.collectors.flags import Flags
from turfwatch.collectors.results import junit, tables
from turfwatch.collectors.results.sources import FORMATS
from turfwatch.schemas.config import Config
from turfwatch.schemas.delivery import Reject
from turfwatch.schemas.errors import BadInput, TooLarge
from turfwatch.schemas.events import check_event
from turfwatch.schemas.times import HOUR, MINUTE, iso, parse_duration, parse_time

EVENTS = [
    {"kind": "territory", "agent": "Zoë", "action": "claim", "paths": ["src/**", "docs/**"]},
    {"kind": "message", "agent": "bo", "text": "-1, I say;\nthen two"},
    {"kind": "decision", "agent": "bo", "round": 3, "value": 1249.5},
]
LINES = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)
ARRAY = json.dumps(EVENTS, indent=2) + "\n"
OBJECTS = "".join(json.dumps(event, indent=4) + "\n" for event in EVENTS)
SAVED = {
    "a fence": f"```json\n{LINES}```\n".encode(),
    "a fenced array": f"```json\n{ARRAY}```\n".encode(),
    "comments": f"// events\n# of today\n{ARRAY}".encode(),
    "a comma after the last item": ARRAY.replace("}\n]", "},\n]").encode(),
    "an array with an item a line": ("[\n" + ",\n".join(LINES.splitlines()) + "\n]\n").encode(),
    "an array on one line": json.dumps(EVENTS).encode(),
    "indented objects": OBJECTS.encode(),
    "PowerShell's objects": OBJECTS.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": f"\ufeff{LINES}".encode("utf-16-be"),
    "UTF-32": LINES.encode("utf-32"),
    "Windows-1252": LINES.encode("cp1252"),
    "CR": LINES.replace("\n", "\r").encode(),
    "files joined with their marks": b"".join(line.encode("utf-8-sig") for line in LINES.splitlines(True)),
}


def values(content):
    data = content.encode() if isinstance(content, str) else content
    return [value for _, value in Document("f", content=data).values()]


def read(content):
    """The events and the rejects of the one format that recognises a file."""
    document = Document("f.csv", content=content.encode() if isinstance(content, str) else content)
    format = next(format for format in FORMATS if format.recognises(document))
    batches = list(format.read(document, Setup(Path(), Config())))
    events = [check_event(record.event) for batch in batches for record in batch.records]
    return events, [f"{bad.where}: {bad.cause}" for batch in batches for bad in batch.rejects]


class Trickle(io.BytesIO):
    def read1(self, size):
        return super().read1(7)


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_like_a_clean_one(form):
    assert values(SAVED[form]) == EVENTS


@pytest.mark.parametrize("step", [5, 10_000], ids=["piecemeal", "at once"])
@pytest.mark.parametrize("form", SAVED)
def test_a_bus_file_reads_like_a_clean_one_however_it_grows(tmp_path, form, step):
    file, batches = tmp_path / "bus.jsonl", []
    config = Config(buses=[{"source": str(file)}])
    bus = FileBus(Setup(tmp_path, config), config.buses[0])
    for start in range(0, len(SAVED[form]), step):
        with file.open("ab") as growing:
            growing.write(SAVED[form][start : start + step])
        for batch in bus.poll(live=True):
            bus.position |= batch.position
            batches.append(batch)

    assert [bad.cause for batch in batches for bad in batch.rejects] == []
    assert [record.event for batch in batches for record in batch.records] == EVENTS


def test_a_stray_byte_garbles_nothing_beside_it():
    assert values('{"text": "Zoë '.encode() + 'café"}\n'.encode("cp1252")) == [{"text": "Zoë café"}]


def test_a_fence_inside_a_toml_string_is_kept():
    assert texts.parse_toml('step = """\n```sh\nmake\n```\n"""', "") == {"step": "```sh\nmake\n```\n"}


def test_a_broken_item_of_an_indented_array_costs_only_itself():
    first, broken, last = values(ARRAY.replace('"message",', '"message"'))

    assert [first, last] == [EVENTS[0], EVENTS[2]]
    assert broken.where == "f:11" and "in line 3 of the value" in broken.cause


def test_a_title_is_named_and_the_rest_is_read():
    title, *rest = values("Events of March\n" + ARRAY)

    assert (title.where, rest) == ("f:1", EVENTS)


def test_an_indented_array_past_the_limit_is_streamed_and_a_minified_one_refused(monkeypatch):
    monkeypatch.setattr(texts, "MAX_VALUES", 15)

    assert values(ARRAY) == EVENTS
    with pytest.raises(TooLarge, match="write it as JSON Lines"):
        values(json.dumps(EVENTS))


def test_a_file_of_something_else_is_given_up(monkeypatch):
    monkeypatch.setattr(documents, "MAX_UNREADABLE", 5)

    assert len(values(("words\n" * 4 + LINES) * 2)) == 14
    with pytest.raises(BadInput, match="f:5: 5 lines in a row are not JSON"):
        values("words\n" * 9)


def test_the_tail_of_an_overlong_line_on_a_pipe_is_no_line_of_its_own(monkeypatch):
    for module in (stream, documents):
        monkeypatch.setattr(module, "MAX_LINE", 100)
    pipe = Trickle(f'{{"a": 1}}\n{" " * 150}{{"hidden": 1}}\n{{"b": 2}}\n'.encode())
    found = [pair for some in stream.arrivals(pipe, "stdin") for pair in some]

    assert [(where, isinstance(value, Reject) or value) for where, value in found] == [
        ("stdin:1", {"a": 1}), ("stdin:2", True), ("stdin:3", {"b": 2}),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("limit", "body", "says"),
    [
        ("MAX_REQUEST", gzip.compress(b" " * 11), "is over"),
        ("MAX_VALUES", b"\n" * 11, "values or lines"),
        ("MAX_REQUEST_EVENTS", b"{}\n" * 11, "events"),
    ],
)
def test_a_message_past_a_limit_is_refused_whole(monkeypatch, limit, body, says):
    monkeypatch.setattr(lines, limit, 10)

    with pytest.raises(TooLarge, match=says):
        lines.message_values(body)


TABLE = """kind,agent,action,paths,text,round,value
territory,Zoë,claim,"src/**, docs/**",,,
message,bo,,,"-1, I say;
then two",,
decision,bo,,,,3,1249.5
"""
FROM_EXCEL = """Events of March;;;;;;
;;;;;;
Kind ; AGENT;Action;Paths;Text;Round;Value
TERRITORY;Zoë;Claim;"[""src/**"", ""docs/**""]";;;

message;bo;;;"'-1, I say;
then two";;
decision;bo;;;;3;1.249,50
"""


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        f"```csv\n{TABLE}```\n",
        TABLE.replace('"src/**, docs/**"', "\"['src/**', 'docs/**']\""),
        FROM_EXCEL.replace("\n", "\r\n").encode("cp1252"),
        FROM_EXCEL.encode("utf-16"),
    ],
)
def test_events_in_a_table(content):
    assert read(content) == (EVENTS, [])


def test_an_exported_table_is_imported_as_it_was(cli, tmp_path, monkeypatch):
    cli("emit", stdin=LINES)
    cli("export", "--out", tmp_path / "events.csv")
    monkeypatch.setenv("TURFWATCH_HOME", str(tmp_path / "other"))
    cli("import", tmp_path / "events.csv")
    stored = cli("events", "--json").json

    assert [{key: got[key] for key in sent} for got, sent in zip(stored, EVENTS, strict=True)] == EVENTS
    assert not any(event["observed_at"] for event in stored)


def test_a_table_of_prices_may_have_a_column_named_kind():
    (event,), _ = read("kind,round,agent,price\nretail,1,ada,2\n")

    assert (event["kind"], event["value"]) == ("decision", 2)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ('kind,text\nmessage,one\nmessage,"two\nmessage,three\n', "f.csv:3: .* a quote that is not closed"),
        ('round,agent,price\n1,"ada,2\n2,ada,3\n', "f.csv:2: .* a quote that is not closed"),
        ("type,time,agent,text\nmessage,,ada,Hi\n", "no column named kind"),
        ("kind,agent,Agent\nmessage,a,b\n", "two columns are named agent"),
        ("kind\tvalue\ndecision\t1.234\n", "may be a decimal point"),
        ('<!DOCTYPE a [<!ATTLIST testcase x CDATA "y">]><testsuite/>', "declares XML entities or defaults"),
        ("<testsuite>" + "<a>" * 100, "more than 64 deep"),
        ("<testsuite/>\n<testsuite/>", "several reports"),
    ],
)
def test_a_file_that_cannot_be_trusted_to_mean_one_thing_is_refused(content, says):
    with pytest.raises(BadInput, match=says):
        read(content)


def test_too_many_rows_or_elements(monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    monkeypatch.setattr(junit, "MAX_ELEMENTS", 2)

    for content in (TABLE, "<testsuite><a/><a/></testsuite>"):
        with pytest.raises(TooLarge, match="over 2 "):
            read(content)


@pytest.mark.parametrize("dressed", ["Test results:\n{}", "```xml\n{}\n```\n", "\n\n  {}\x1a"])
def test_a_test_report_with_something_around_it(dressed):
    report = (
        '<?xml version="1.0"?>\n<j:testsuite><j:testcase name="é"><j:failure/></j:testcase></j:testsuite>'
    )

    assert read(dressed.format(report))[0][0]["findings"] == [{"test": "é"}]


@pytest.mark.parametrize(
    "content",
    [
        '```json\n{"agent": "Zoë", "paths": ["db/**", "a.py"]}\n```',
        '// held for the migration\n{"agent": "Zoë", "paths": ["db/**", "a.py"],}',
        '{\n  "Agent": "Zoë",\n  "paths": [\n    "db/**",\n    "a.py",\n  ],\n}',
        "agent: Zoë  # until noon\npaths:\n  - db/**\n  - a.py\n",
        "agent = \"Zoë\"\npaths = ['db/**', 'a.py']\n",
        "OWNER=\xa0Zoë\r\nPATHS=db/**,a.py\r\n",
    ],
)
def test_a_lock_file_names_its_holder_in_any_notation(tmp_path, content):
    (tmp_path / "a.lock").write_text(content, "utf-16")
    config = Config(flags={"path": str(tmp_path / "a.lock"), "meaning": "lock"})
    event = next(Flags(Setup(tmp_path, config), "flags").poll(live=True)).records[0].event

    assert (event["agent"], event["paths"]) == ("Zoë", ["db/**", "a.py"])


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-3-4 21:00",
        "2026/03/04 9:00 PM",
        "2026-03-04 21:00:00 UTC",
        "2026-03-04t21:00:00z",
        "2026-03-04 22:00:00 +0100 CET",
        "2026-03-04 22:00 GMT+1",
        "2026-03-04T22:00:00+01:00[Europe/Paris]",
        "Wed, 04 Mar 2026 16:00:00 EST",
        "Wed Mar  4 21:00:00 UTC 2026",
        "Wed Mar 4 22:00:00 2026 +0100",
        "Wed Mar 04 2026 22:00:00 GMT+0100 (Central European Standard Time)",
        "March 4, 2026, 9:00\u202fpm",
        "4-Mar-2026 21:00",
        "20260304210000",
        "20260304T210000Z",
        "1772658000,0",
    ],
)
def test_spellings_of_one_time(spelling):
    assert iso(parse_time(spelling)) == "2026-03-04T21:00:00Z"


@pytest.mark.parametrize(
    ("spelling", "says"),
    [
        ("Wed, 04 Mar 2026 22:00:00 IST", "give its offset"),
        ("04.03.2026 21:00", "day-first or month-first"),
        ("2026-02-30 9:00", "not a time"),
        ("4 Foo 2026", "not a time"),
        ("x" + " " * 10**6 + "x", "not a time"),
    ],
    ids=["zone", "order", "day", "month", "long"],
)
def test_a_time_is_never_guessed(spelling, says):
    with pytest.raises(ValueError, match=says):
        parse_time(spelling)


def test_spellings_of_one_duration():
    assert {parse_duration(text) for text in ("1,5h", "PT1H30M", "90 min", "P0DT1.5H")} == {
        HOUR + 30 * MINUTE
    }
    for unclear in ("P1M", "1,000s"):
        with pytest.raises(ValueError, match="not a duration"):
            parse_duration(unclear)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('path = "C:\\Users\\ada"', "single quotes"),
        ("path = “shop”", "curly quotes"),
        ("```toml\na = 1\n```", "remove the Markdown fence"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a." * 50_000 + "a = 1", "over 500 parts"),
        ("a = " + "1" * 5000, "not valid TOML"),
    ],
    ids=["backslashes", "quotes", "fence", "nesting", "dots", "digits"],
)
def test_faulty_toml_is_explained(text, says):
    with pytest.raises((BadInput, TooLarge), match=says):
        texts.parse_toml(text, "config.toml")


def test_one_table_stands_for_an_array_of_one():
    config = Config(**texts.parse_toml('[repos]\npath = "shop"\n[work]\ngenerated = "*.pb"\n', ""))

    assert ([repo.path for repo in config.repos], config.work.generated) == (["shop"], ["*.pb"])
