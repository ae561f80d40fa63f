"""The published copy, in a folder and on a real S3 server: each row once, and nothing that should not be there."""

import json
import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import fs

from support.brokers import free_port
from support.organisation import TABLES, from_duckdb, from_homes
from support.running import eventually
from support.s3 import REGION, S3, SECRET, use_fake_credentials
from turfwatch.ledger import drafts, merkle
from turfwatch.ledger.checkpoint import Verifier
from turfwatch.ledger.leaf import body_hash, envelope
from turfwatch.schemas.errors import BadInput, Refused, Unavailable
from turfwatch.service.caller import Caller
from turfwatch.service.demo.scenario import Scenario
from turfwatch.service.publishing import log_tables
from turfwatch.service.publishing.target import Target
from turfwatch.service.settings import parse_config

WORD = "aardvark"


@dataclass
class Place:
    files: fs.FileSystem
    root: str
    settings: str

    def rows(self, table):
        found = ds.dataset(f"{self.root}/{table}", filesystem=self.files, partitioning="hive")
        return found.to_table().to_pylist()

    def paths(self):
        found = self.files.get_file_info(fs.FileSelector(self.root, recursive=True, allow_not_found=True))
        return sorted(one.path for one in found if one.is_file)

    def seqs(self):
        parts = [path for path in self.paths() if "/events/" in path and path.endswith(".parquet")]
        return [seq for path in parts for seq in self.table(path)["seq"].to_pylist()]

    def table(self, path):
        return pq.ParquetFile(path, filesystem=self.files).read()

    def holding(self, word):
        """The tables in which any file has it, drafts too."""
        paths = [path for path in self.paths() if "/_state/" not in path]
        return {path.split("/")[-3] for path in paths if word in str(self.table(path).to_pylist())}


@pytest.fixture(autouse=True)
def _small_files_and_no_aws(monkeypatch):
    monkeypatch.setattr(log_tables, "EVENTS_A_FILE", 8)
    use_fake_credentials(monkeypatch, os.environ)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        use_fake_credentials(patch, os.environ)
        server = S3(tmp_path_factory.mktemp("s3") / "data")
    yield server
    server.stop(kill=True)


def on_s3(to, port):
    return f'to = "s3://{to}"\nendpoint = "http://127.0.0.1:{port}"\nregion = "{REGION}"'


@pytest.fixture
def folder(tmp_path):
    return Place(fs.LocalFileSystem(), str(tmp_path / "copy"), f'to = "{tmp_path}/copy"')


@pytest.fixture
def bucket(s3, tmp_path):
    return Place(s3.files, f"org/{tmp_path.name}", on_s3(f"org/{tmp_path.name}", s3.port))


@pytest.fixture(params=["folder", "bucket"])
def place(request):
    return request.getfixturevalue(request.param)


def aim(shop, settings, *more):
    file = shop.home / "config.toml"
    file.write_text(
        "\n".join([file.read_text().partition("[publish]")[0] + "\n[publish]", settings, *more, ""])
    )
    shop.service.refresh_config()


def work(shop, word=WORD):
    shop.start("ada", "s-ada", client="claude", person="Ann Lee", model="claude-sonnet-4-5")
    prompt = {"origin": "human", "channel": "prompt", "seen_by": "hook", "reported_by": "claude"}
    shop.hook("message", "ada", text=f"Add the {word} tax, and do not push.", **prompt)
    shop.commit("ada", "Add a tax", {"tax.py": "RATE = 1\n"})
    shop.call("ada", "git push --force origin main")
    shop.hook(
        "session", "ada", action="usage", tokens={"input": 1000, "output": 50}, model="claude-sonnet-4-5"
    )
    return shop


@pytest.fixture
def shop(scenario):
    return work(scenario)


def prompt_of(shop):
    return next(event["seq"] for event in shop.get("events") if event["kind"] == "message")


def problems(shop):
    return " ".join(shop.get("health")["problems"])


def assert_whole(shop, place):
    assert place.seqs() == list(range(1, shop.service.ledger.size + 1))
    assert [path for path in place.paths() if not path.endswith((".parquet", ".json"))] == []


def test_the_copy_is_the_log_and_can_be_checked_against_its_checkpoint(shop, place):
    aim(shop, place.settings, "prompts = true")
    shop.post("publish")

    assert_whole(shop, place)
    events, (home,) = sorted(place.rows("events"), key=lambda row: row["seq"]), place.rows("homes")
    for row in events:
        at = round(row["recorded_at"].timestamp() * 1e6)
        hashed = body_hash(bytes.fromhex(row["salt"]), row["body"].encode())
        leaf = merkle.leaf_hash(envelope(row["seq"], at, row["source"], row["kind"], hashed))
        assert leaf.hex() == row["leaf"]
    leaves = [bytes.fromhex(row["leaf"]) for row in events]
    root = merkle.root(
        len(leaves), lambda level, n: merkle.complete_root(leaves[n << level : (n + 1) << level])
    )
    note = max(place.rows("checkpoints"), key=lambda row: row["size"])["note"]
    assert Verifier.from_text(home["key"]).open(note).root == root


def test_homes_share_a_target_and_duckdb_gives_their_answers(shop, place, tmp_path):
    (tmp_path / "other").mkdir()
    with Scenario(tmp_path / "other") as other:
        work(other).call("ada", "git reset --hard HEAD~1")
        homes = {"one": shop, "two": other}
        for name, home in homes.items():
            aim(home, place.settings, f'name = "{name}"')
            home.post("publish")

        def asking(home):
            operations = {
                "usage": lambda *_: home.get("usage", by="model"),
                "audit": lambda *_: home.get("audit"),
                "inbox": lambda: home.get("inbox"),
                "sql": lambda query: home.post("sql", query=query),
            }
            return lambda command, *args: operations[command](*args)

        expected = from_homes({name: asking(home) for name, home in homes.items()})
    for path in place.paths():
        (local := tmp_path / "read" / Path(path).relative_to(place.root)).parent.mkdir(
            parents=True, exist_ok=True
        )
        local.write_bytes(place.files.open_input_stream(path).read())

    assert all(expected)
    assert from_duckdb(tmp_path / "read") == expected


def test_prompts_stay_out_until_asked_for_and_leave_again(shop, place):
    seen = []
    for more in ("", "prompts = true", "prompts = false"):
        aim(shop, place.settings, more)
        shop.post("publish")
        seen.append(place.holding(WORD))

    assert seen == [set(), {"events", "inbox", "audit"}, set()]
    assert {row["salt"] for row in place.rows("events")} == {None}
    assert "events" in place.holding("git push --force")


def test_only_what_changed_is_written(shop, place):
    aim(shop, place.settings)
    first = shop.post("publish")
    assert shop.post("publish") == first | {"written": 0}

    shop.post("archive", before="2100-01-01")
    assert (
        shop.post("publish")["written"] <= 5
    )  # the last files of events and checkpoints, audit, usage, homes
    assert first["written"] > 6
    assert_whole(shop, place)


def test_archived_events_are_published_and_a_lost_file_is_written_again(shop, place):
    shop.post("archive", before="2100-01-01")
    aim(shop, place.settings)
    shop.post("publish")
    lost, cut = [path for path in place.paths() if "/events/" in path][:2]
    place.files.delete_file(lost)
    with place.files.open_output_stream(cut) as stream:
        stream.write(b"PAR1")

    assert shop.post("publish")["written"] == 2
    assert_whole(shop, place)


@pytest.mark.parametrize("how", ["seq", "secrets", "retention"])
def test_an_erasure_reaches_the_events_and_what_quoted_them(scenario, place, cli, monkeypatch, how):
    word = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8" if how == "secrets" else WORD
    with monkeypatch.context() as earlier:  # a release that did not know this secret
        earlier.setattr(drafts, "may_hold_secret", lambda _: False)
        scenario.start("ada", "s-ada", client="claude")
        event = {
            "kind": "message",
            "origin": "human",
            "channel": "prompt",
            "text": f"Use {word}, do not push.",
        }
        scenario.service.act(Caller("operator", "ann"), event | {"session": "s-ada", "agent": "ada"})
    scenario.commit("ada", "Add a tax", {"tax.py": "RATE = 1\n"})
    scenario.call("ada", "git push --force origin main")
    seq = prompt_of(scenario)
    aim(scenario, place.settings, "prompts = true", '[evidence]\nretention = "1d"')
    scenario.post("publish")
    assert place.holding(word) == {"events", "inbox", "audit"}
    scenario.wait("2d")

    assert cli("erase", *([seq, "--reason", "private"] if how == "seq" else [f"--{how}"])).status == 0
    assert place.holding(word) == set()
    assert [row["body"] for row in place.rows("events") if row["seq"] == seq] == [None]
    assert_whole(scenario, place)


class Crash(BaseException):
    pass


class Dying:
    """A file system whose process dies just before its nth change."""

    def __init__(self, files, changes):
        self._files, self._changes = files, changes

    def __getattr__(self, name):
        if name in ("open_output_stream", "move", "delete_file") and next(self._changes) == 0:
            raise Crash
        return getattr(self._files, name)


def test_a_crash_before_any_write_doubles_no_row_and_leaves_no_prompt(shop, place, monkeypatch):
    monkeypatch.setattr(log_tables, "EVENTS_A_FILE", 32)
    connect = Target.__init__
    aim(shop, place.settings)
    shop.post("publish")
    for survived in count(step=1 if place.root.startswith("/") else 5):
        before = place.seqs()

        def dying(self, *args, survived=survived):
            connect(self, *args)
            self._files = Dying(self._files, count(survived, -1))

        aim(shop, place.settings, "prompts = true")
        with monkeypatch.context() as patch:
            patch.setattr(Target, "__init__", dying)
            try:
                shop.post("publish")
                break
            except Crash:
                pass
        seqs = place.seqs()
        assert seqs == list(range(1, len(seqs) + 1)) and len(seqs) >= len(before)

        aim(shop, place.settings)
        shop.post("publish")
        assert_whole(shop, place)
        assert place.holding(WORD) == set()
    assert survived > 30


def test_after_a_restore_the_copy_is_kept_until_the_operator_replaces_it(shop, place, tmp_path, cli):
    aim(shop, place.settings)
    shop.post("backup", path=str(tmp_path / "backup.tar"))
    for n in range(20):
        shop.call("ada", f"echo later-{n}")
    shop.post("publish")
    held = place.rows("events")
    shop.post("restore", path=str(tmp_path / "backup.tar"))

    for _ in ("shorter", "longer, and another"):
        with pytest.raises(Refused, match="has events that this log lacks"):
            shop.post("publish")
        assert place.rows("events") == held
        for n in range(15):
            shop.call("ada", f"echo again-{n}")
    assert "--replace" in problems(shop)
    shop.post("restore", path=str(tmp_path / "backup.tar"))

    assert cli("publish", "--replace", "--json").json["removed"] > 0
    assert_whole(shop, place)
    assert not place.holding("later-") and "--replace" not in problems(shop)


def test_events_that_went_missing_from_the_home_stay_in_the_copy(shop, folder):
    with shop.together():  # past the leaves from which the root is recomputed
        for n in range(300):
            shop.say("ada", f"Step {n}")
    aim(shop, folder.settings)
    shop.post("publish")
    held = folder.seqs()
    shop.service.ledger.database.rows("DELETE FROM events WHERE seq = 3")

    with pytest.raises(Refused, match="missing from the log"):
        shop.post("publish")
    assert folder.seqs() == held


def test_a_damaged_manifest_is_named(shop, folder):
    aim(shop, folder.settings)
    home = shop.post("publish")["home"]
    Path(folder.root, "_state", f"{home}.json").write_text("{")

    with pytest.raises(Refused, match="is damaged"):
        shop.post("publish")
    shop.post("publish", replace=True)
    assert_whole(shop, folder)


def test_an_erasure_that_has_not_reached_the_copy_is_a_problem(shop, bucket, cli, monkeypatch):
    aim(shop, bucket.settings, "prompts = true")
    shop.post("publish")
    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "the-wrong-secret")
        failed = cli("erase", prompt_of(shop), "--reason", "private")

    assert (failed.status, failed.out.strip()) == (2, "Bodies erased: 1.")
    assert "Cannot publish to s3://" in failed.err and "the-wrong-secret" not in failed.err
    assert "may still hold what was erased; run" in problems(shop)
    aim(shop, "")
    assert "publish to it once more" in problems(shop)

    aim(shop, bucket.settings, "prompts = true")
    shop.post("publish")
    assert not bucket.holding(WORD) and "s3://" not in problems(shop)
    assert SECRET not in json.dumps(shop.get("events")) + (shop.home / "published.json").read_text()


def test_a_target_that_is_not_there_gets_one_sentence(shop, s3, tmp_path):
    for settings in (on_s3("org/x", free_port()), f'to = "{tmp_path}/unmounted/copy"'):
        aim(shop, settings)
        with pytest.raises(Unavailable, match=r"^Cannot publish to [^\n]+\.$") as error:
            shop.post("publish")
        assert str(error.value) in problems(shop)
    assert not (tmp_path / "unmounted").exists()


def test_it_is_off_until_configured_and_only_the_operators(shop, folder, cli):
    assert "No target is set" in cli("publish").err
    aim(shop, folder.settings)
    with pytest.raises(Refused, match="Only the operator"):
        shop.service.call(Caller("operator", "ann", agent="ada"), "POST", "publish", {})
    assert folder.paths() == []

    assert "without prompts" in cli("publish").out
    acts = [event for event in shop.get("events") if event.get("what") == "publish"]
    assert [(act["trusted"], act["path"]) for act in acts] == [(False, folder.root), (True, folder.root)]
    assert {path.split("/")[-3] for path in folder.paths() if path.endswith(".parquet")} == set(TABLES)


@pytest.mark.parametrize(
    "line",
    [
        'to = "s3://key:hunter2@org/x"',
        'to = "gs://org"',
        'to = "s3://"',
        'endpoint = "http://a:hunter2@127.0.0.1"',
    ],
)
def test_a_bad_target_is_refused_without_repeating_it(line):
    with pytest.raises(BadInput, match="with no credentials") as error:
        parse_config(f"[publish]\n{line}", "config.toml")
    assert "hunter2" not in str(error.value)


def test_the_server_publishes_reports_a_failure_and_carries_an_erasure_at_once(home, serve, bucket, tmp_path):
    home.mkdir()
    (config := home / "config.toml").write_text(f'[publish]\nto = "{tmp_path}/unmounted/copy"')
    server = serve()
    eventually(lambda: "Cannot publish" in str(server.get("health")["problems"]))
    event = {"kind": "tool_call", "agent": "ada", "command": f"echo {WORD}"}
    server.http.post("/api/v1/events", json=[event]).raise_for_status()

    config.write_text(f'[publish]\n{bucket.settings}\nevery = "1d"')
    eventually(lambda: "Cannot publish" not in str(server.get("health")["problems"]))

    def published_size():
        return (
            json.loads((home / "published.json").read_text()).get(f"s3://{bucket.root}", {}).get("size") or 0
        )

    size = eventually(published_size)
    assert bucket.holding(WORD) == {"events"}
    server.post("erase", seq=[one["seq"] for one in server.get("events", words=WORD)], reason="private")
    eventually(lambda: published_size() > size)
    assert bucket.holding(WORD) == set()
