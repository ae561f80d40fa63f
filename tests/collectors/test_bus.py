import json
import shutil
from contextlib import closing

import pytest

from turfwatch.collectors.base import Setup
from turfwatch.collectors.bus import FileBus
from turfwatch.collectors.runner import poll_once
from turfwatch.ledger.reader import Selection
from turfwatch.ledger.store import Ledger
from turfwatch.schemas.config import Config
from turfwatch.schemas.config.buses import BusConfig


def line(text):
    return json.dumps({"kind": "message", "text": text}, ensure_ascii=False) + "\n"


class Bus:
    """A bus folder, read by one collector or by a new one each time."""

    def __init__(self, folder, ledger, restarts):
        self.folder, self.ledger, self.restarts, self.collector = folder, ledger, restarts, None
        self.ingest, self.position = ledger.append, ledger.position

    def add(self, name, text, encoding="utf-8"):
        with (self.folder / name).open("ab") as file:
            file.write(text.encode(encoding) if isinstance(text, str) else text)

    def new(self, live=True):
        if self.restarts or not self.collector:
            self.collector = FileBus(
                Setup(self.folder, Config()), BusConfig(source=str(self.folder / "*.jsonl"))
            )
            self.collector.resume(self.position(self.collector.source))
        before = self.ledger.size
        self.receipt = poll_once(self.collector, self, live=live)
        self.entries = self.ledger.read.select(Selection(after=before), None)
        return [entry.body["text"] for entry in self.entries]


@pytest.fixture(params=[False, True], ids=["running", "restarted"])
def bus(request, tmp_path):
    (tmp_path / "bus").mkdir()
    with closing(Ledger(tmp_path)) as ledger:
        yield Bus(tmp_path / "bus", ledger, request.param)


def test_each_line_is_read_once_also_in_files_that_appear_later(bus):
    assert bus.new() == []
    bus.add("a.jsonl", line("one") + line("one"))
    assert bus.new() == ["one", "one"]
    assert bus.new() == []
    bus.add("b.jsonl", line("one"))
    bus.add("a.jsonl", line("two"))
    assert sorted(bus.new()) == ["one", "two"]


def test_a_half_written_line_waits_for_its_end(bus):
    whole = line("héllo").encode()
    cut = whole.index("é".encode()) + 1
    bus.add("a.jsonl", whole[:cut])
    assert (bus.new(), bus.receipt.rejects) == ([], [])
    bus.add("a.jsonl", whole[cut:-1])
    assert bus.new() == ["héllo"]
    bus.add("a.jsonl", "\n" + line("next"))
    assert bus.new() == ["next"]


@pytest.mark.parametrize("rotated", ["a.jsonl.1", "a-old.jsonl"])
def test_rotation_loses_and_doubles_nothing(bus, rotated):
    bus.add("a.jsonl", line("one"))
    bus.new()
    bus.add("a.jsonl", line("two"))
    (bus.folder / "a.jsonl").rename(bus.folder / rotated)
    bus.add("a.jsonl", line("three"))

    assert bus.new() == ["two", "three"]


def test_copy_and_truncate_loses_and_doubles_nothing(bus):
    bus.add("a.jsonl", line("one"))
    bus.new()
    bus.add("a.jsonl", line("two"))
    shutil.copy(bus.folder / "a.jsonl", bus.folder / "old.jsonl")
    (bus.folder / "a.jsonl").write_text(line("three"))

    assert sorted(bus.new()) == ["three", "two"]


def test_a_truncated_file_is_read_from_the_top_even_if_it_has_grown_again(bus):
    bus.add("a.jsonl", line("one"))
    bus.new()
    (bus.folder / "a.jsonl").write_text(line("two") + line("three"))

    assert bus.new() == ["two", "three"]


def test_a_file_saved_whole_by_an_editor_gives_only_its_new_lines(bus):
    bus.add("a.jsonl", line("one"))
    bus.new()
    bus.add("draft", line("one") + line("two"))
    (bus.folder / "draft").replace(bus.folder / "a.jsonl")

    assert bus.new() == ["two"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_file_from_windows_reads_like_a_clean_one(bus, encoding):
    bus.add("a.jsonl", "\ufeff" + (line("oneਊ") + "\n").replace("\n", "\r\n"), encoding)
    assert bus.new() == ["oneਊ"]
    bus.add("a.jsonl", line("two"), encoding)
    assert (bus.new(), bus.receipt.rejects) == (["two"], [])


def test_a_bad_line_is_named_and_the_others_go_in(bus, monkeypatch):
    monkeypatch.setattr("turfwatch.collectors.bus.MAX_LINE", 200)
    monkeypatch.setattr("turfwatch.collectors.bus._CHUNK", 100)
    bus.add("a.jsonl", line("one") + "{oops\n" + line("x" * 900) + line("two"))

    assert bus.new() == ["one", "two"]
    assert [bad.where.rpartition("/")[2] for bad in bus.receipt.rejects] == ["a.jsonl:2", "a.jsonl:3"]


def test_backlog_is_not_observed_but_is_bounded_by_the_last_look(bus):
    bus.add("a.jsonl", line("one"))
    bus.new()
    seen = bus.entries[0].observed_at
    bus.add("a.jsonl", '{"kind": "message", "text": "late", "time": "2001-01-01T00:00:00Z"}\n')
    bus.new(live=False)

    assert bus.entries[0].observed_at is None
    assert seen - 1_000_000 < bus.entries[0].at <= seen
