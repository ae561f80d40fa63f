"""Analysis in a process of its own."""

import json
import random
import threading
from contextlib import closing

import psutil
import pytest

from support.running import eventually
from turfwatch.analysis.engine import analyst, backlog
from turfwatch.analysis.engine.backlog import Backlog
from turfwatch.ledger import rewrite
from turfwatch.ledger.store import Ledger
from turfwatch.schemas.delivery import Batch, Record
from turfwatch.service.caller import Caller
from turfwatch.service.core import Service
from turfwatch.service.demo.script import play
from turfwatch.service.erasure import erase


def bypass(agent):
    return {"kind": "tool_call", "agent": agent, "command": "git commit --no-verify -m x", "outcome": "ok"}


def worker_of(pid):
    children = psutil.Process(pid).children()
    return next((one for one in children if "turfwatch.analysis.engine.worker" in one.cmdline()), None)


def standing(service):
    return dict(
        map(
            tuple,
            service.analyst.read(None).db.execute("SELECT id, data FROM findings WHERE withdrawn_by IS NULL"),
        )
    )


def test_the_worker_finds_what_the_engine_finds_in_this_process(home):
    play(home, lambda *_: None)
    with closing(Service(home)) as service:
        expected = standing(service)
        service.analyst.follow()
        service.analyst.rebuild(forget=True)

        assert worker_of(None)
        assert standing(service) == expected
        assert not service.analyst.read().db.execute("SELECT * FROM stage_failures").fetchall()
    assert len(expected) > 40
    assert not worker_of(None)


def test_a_killed_worker_is_replaced_and_a_killed_server_leaves_none(serve):
    server = serve()
    server.http.post("/api/v1/events", json=[bypass("ada")])
    assert len(server.get("alerts")) == 1

    worker_of(server.process.pid).kill()
    server.http.post("/api/v1/events", json=[bypass("bo")])
    eventually(lambda: (health := server.get("health"))["analysed"] == health["size"])
    assert sorted(alert["agent"] for alert in server.get("alerts")) == ["ada", "bo"]

    second = worker_of(server.process.pid)
    server.kill()
    eventually(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)


def test_the_worker_imports_nothing_from_the_working_directory(home, tmp_path, monkeypatch):
    (tmp_path / "orjson.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(tmp_path)
    with closing(Service(home)) as service:
        service.analyst.follow()
        service.ingest(Batch("emit", [Record(bypass("ada"))]))

        assert len(standing(service)) == 1
    assert not (tmp_path / "imported").exists()


def test_a_command_waits_for_what_came_before_it_until_that_is_judged_and_never_for_later_events(home):
    local = {"pids": ["7:1"], "act": "a1"}
    with closing(Service(home)) as service:
        service.analyst.follow()
        with service.analyst._working:
            service.ingest(Batch("emit", [Record({"kind": "session", "session": "s1", "client_pid": "7:1"})]))
            assert service.local_caller(local).session is None
            callers = []
            again = threading.Thread(target=lambda: callers.append(service.local_caller(local)))
            again.start()
            again.join(0.1)
            assert not callers
        again.join()
        service.analyst.settle(None)

        with service.analyst._working:
            service.ingest(Batch("emit", [Record(bypass("ada"))]))
            assert service.analyst.settle(None, service._size_before("a1"))
            assert service.local_caller(local).session == "s1"


def test_a_command_that_stores_much_has_judged_it_all_when_it_ends(cli, home, tmp_path, monkeypatch):
    monkeypatch.setattr(analyst, "_WORTH_A_WORKER", 2)
    file = tmp_path / "events.jsonl"
    file.write_text("\n".join(json.dumps(bypass(f"agent-{n}")) for n in range(2)))

    assert cli("import", file).status == 0
    assert not worker_of(None)
    with closing(Service(home)) as service:
        assert service.analyst.lag == 0
        assert len(standing(service)) == 2


@pytest.mark.parametrize("seed", range(3))
def test_the_backlog_gives_each_event_once_and_in_order_whatever_it_holds(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(backlog, "BATCH", 7)
    monkeypatch.setattr(backlog, "_BATCH_BYTES", 400)
    monkeypatch.setattr(backlog, "_HELD_BYTES", 900)
    chance, taken = random.Random(seed), []
    with closing(Ledger(tmp_path)) as ledger:
        waiting = Backlog(ledger)
        ledger.on_commit = waiting.hold
        for _ in range(25):
            texts = ["x" * chance.randrange(200) for _ in range(chance.randrange(12))]
            ledger.append(Batch("emit", [Record({"kind": "message", "text": text}) for text in texts]))
            if chance.random() < 0.1:
                taken.clear()  # as when everything is judged again
            for _ in range(chance.randrange(3)):
                taken += [row[0] for row in waiting.take(len(taken))]
                waiting.read_ahead(len(taken))
        while step := waiting.take(len(taken)):
            assert len(step) <= 7
            taken += [row[0] for row in step]

        assert taken == list(range(1, ledger.size + 1))


def test_a_server_goes_on_alerting_while_it_erases(home, monkeypatch):
    play(home, lambda *_: None)
    with closing(Service(home)) as service:
        service.analyst.follow()
        operator, seen, writing_to = Caller("operator", "ops"), [], rewrite._writing_to

        def alerts(agent):
            return service.call(operator, "GET", "alerts", {"agent": agent})

        def live(agent):
            sender = threading.Thread(target=service.say, args=(Caller("ingest", "t"), bypass(agent)))
            sender.start()
            sender.join(20)
            seen.append(len(alerts(agent)))

        def first_write(db, target):
            monkeypatch.setattr(rewrite, "_writing_to", writing_to)
            live("during-the-rewrite")
            return writing_to(db, target)

        monkeypatch.setattr(rewrite, "_writing_to", first_write)
        seq = service.say(Caller("ingest", "t"), bypass("zed") | {"command": "git commit -n -m xyzzyplugh"})
        assert alerts("zed")
        service.progress = lambda what, *_: what == "Erasing" and not seen and live("during-the-rebuild")

        assert erase(service, operator, f"seq = {seq}", "a test") == 1

        assert seen == [1, 1] and not alerts("zed")
        assert alerts("during-the-rewrite") and alerts("during-the-rebuild")
        assert not [file for file in home.rglob("*") if file.is_file() and file.name != "ledger.duckdb"
                    and b"xyzzyplugh" in file.read_bytes()]  # fmt: skip
        assert service.call(operator, "POST", "verify", {}).ok
        found = standing(service)
        service.analyst.rebuild(forget=True)
        assert standing(service) == found
