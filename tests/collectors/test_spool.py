import json
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.connecting import make_repo, put
from turfwatch.collectors.base import Setup
from turfwatch.collectors.spool import SpoolCollector
from turfwatch.intake import spool
from turfwatch.intake.hook import client_record
from turfwatch.schemas import times
from turfwatch.schemas.config import Config


def said(text, **more):
    return {"type": "event", "event": {"kind": "message", "agent": "ada", "text": text}, **more}


def drain(home, config=None):
    return list(SpoolCollector(Setup(home, config or Config())).poll(live=False))


def test_concurrent_writers_lose_nothing_while_it_is_drained(home):
    with ThreadPoolExecutor(8) as pool:
        writes = [pool.submit(spool.write, home, said(str(n))) for n in range(400)]
        batches = []
        while not all(write.done() for write in writes):
            batches += drain(home)
    texts = [record.event["text"] for batch in batches + drain(home) for record in batch.records]
    assert sorted(texts, key=int) == [str(n) for n in range(400)]
    assert os.listdir(spool.spool_path(home)) == []


def test_a_crash_before_or_after_storing_loses_and_doubles_nothing(home, cli, tmp_path):
    spool.write(home, said("one", at=times.parse_time("2026-03-04T09:00:00Z")))
    spool.write(home, said("one"))
    next(SpoolCollector(Setup(home, Config())).poll(live=False))  # read, and never stored
    shutil.copytree(home / "spool", tmp_path / "kept")
    assert cli("events", "--kind", "message", "--count", "--json").json == 2
    shutil.copytree(tmp_path / "kept", home / "spool", dirs_exist_ok=True)  # stored, and never deleted
    first, _ = cli("events", "--kind", "message", "--json").json
    assert (first["source"], first["trusted"]) == ("hook", False)
    assert first["observed_at"].startswith("2026-03-04T09:00:00")


def test_bad_files_are_rejected_and_hold_up_nothing(home, tmp_path):
    spool.add(
        spool.spool_path(home),
        [{"type": "event", "event": {"Kind": "ruling"}}, {"type": "git"}, said("half \ud83d")],
    )
    folder = home / "spool"
    put(folder / "1.jsonl", "not json\n[]\n")
    put(folder / "2.part", json.dumps(said("unfinished")))
    (folder / "3.jsonl").symlink_to(put(tmp_path / "private", "the service's own secret"))
    os.mkfifo(folder / "4.jsonl")
    (batch,) = drain(home)
    assert [record.event["text"] for record in batch.records] == ["half ?"]
    assert len(batch.rejects) == 6 and "only from turfwatch itself" in batch.rejects[0].cause
    assert "own secret" not in str(batch.rejects)
    assert os.listdir(folder) == ["2.part"]


def test_a_later_format_is_counted_and_kept(home):
    spool.write(home, {"v": 2, "anything": "else"})
    (batch,) = drain(home)
    assert batch.skipped == {"unknown spool format 2": 1} and len(spool.waiting(str(home / "spool"))) == 1


def test_turning_off_prompt_text_keeps_it_out_of_the_spool(home, tmp_path):
    drain(home, Config.model_validate({"clients": {"prompt_text": False}}))
    assert (home / "spool" / spool.NO_PROMPTS).exists()
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "PRIVATE", "last_assistant_message": "PRIVATE"}
    task = {"tool_name": "Agent", "tool_input": {"prompt": "PRIVATE"}, "tool_response": {"prompt": "PRIVATE"}}
    assert "PRIVATE" not in str(
        [client_record("claude", json.dumps(one).encode(), prompts=False) for one in (prompt, task)]
    )
    drain(home)
    assert not (home / "spool" / spool.NO_PROMPTS).exists()


def test_the_variable_moves_only_this_home_s_spool(home, tmp_path, monkeypatch):
    monkeypatch.setenv("TURFWATCH_SPOOL", str(tmp_path / "drop"))
    assert spool.spool_path(home) == str(tmp_path / "drop")
    assert spool.spool_path(tmp_path / "demo") == str(tmp_path / "demo/spool")


@pytest.mark.skipif(os.geteuid() != 0, reason="acting as a second user needs root")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_another_user_can_add_but_neither_list_nor_backdate(home, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o1733)
        monkeypatch.setenv("TURFWATCH_SPOOL", folder)
        if (child := os.fork()) == 0:
            try:
                os.setuid(54321)
                os.umask(0o077)
                spool.add(folder, [said("long ago", at=1)])
                os._exit(int(os.access(folder, os.R_OK)))
            finally:
                os._exit(2)
        assert os.waitpid(child, 0)[1] == 0
        (file,) = Path(folder).iterdir()
        status = file.stat()
        assert status.st_mode & 0o004
        ((record,),) = (batch.records for batch in drain(home))
        assert record.observed_at == status.st_ctime_ns // 1000 - 10_000_000


def test_the_witness_names_its_own_commit_although_head_moved_on(home, tmp_path):
    start, mine, theirs = "a" * 40, "b" * 40, "c" * 40
    seen = {"type": "git", "worktree": str(make_repo(tmp_path / "shop")), "git_pid": "7:1", "session": "s1"}
    moves = [[start, mine, "commit"], [mine, theirs, "commit"]]
    spool.write(home, {**seen, "hook": "prepare-commit-msg", "head": start})
    spool.write(home, {**seen, "hook": "post-commit", "head": theirs, "moves": moves})
    (batch,) = drain(home)
    assert [(record.event["commit"], record.event["repo"]) for record in batch.records] == [(mine, "shop")]
