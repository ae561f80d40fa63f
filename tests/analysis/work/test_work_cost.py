"""A step costs no more after a week of history than after a day, counted in SQLite's own instructions."""

from support.work import Log, edit, ran, written
from turfwatch.analysis.disputes.work.stage import Work
from turfwatch.analysis.engine.stages import STAGES


def round_of_work(n):
    """Each of three agents, in a new session, claims its own folder, and edits and commits a file."""
    minute = n * 60
    for agent in ("ada", "bo", "cy"):
        session = {"session": f"{agent}-{n}", "repo": "shop"}
        yield written("session", agent, minute, action="start", worktree=f"/{agent}", **session)
        yield written("territory", agent, minute + 0.1, action="claim", paths=[f"{agent}/**"], **session)
        yield edit(
            agent, minute + 0.2, f"{n:040}", f"{n + 1:040}", f"{agent}/a.py", seen_by="hook", **session
        )
        yield ran(agent, minute + 0.3, "git commit -am x", call_id="1", **session)
        yield written("session", agent, minute + 0.4, action="end", **session)


def instructions_after(rounds):
    log, counted = Log(stages=STAGES[: STAGES.index(Work) + 1]), []
    log.step(sorted((event for n in range(rounds) for event in round_of_work(n)), key=lambda e: e["time"]))
    log.engine.db.set_progress_handler(lambda: counted.append(1), 1)
    log.step(list(round_of_work(rounds)))
    assert not log.engine.db.execute("SELECT * FROM stage_failures").fetchall()
    return len(counted)


def test_the_cost_of_a_step_does_not_grow_with_the_log():
    assert instructions_after(200) < 1.05 * instructions_after(30)
