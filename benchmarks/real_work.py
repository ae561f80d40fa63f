"""Speed on real teams' sessions, through the commands that people type.

    python benchmarks/real_work.py TEAM [SMALL_TEAM [AGENTSVIEW]]

A team is a folder as `make eval` takes it. Only Claude Code's transcripts are given to agentsview.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import orjson
from rig import TURFWATCH, Row, Server, isolate, timed

_RUNS = 3
_ID = re.compile(
    rb'(?<=[0-9a-f]{8}-)[0-9a-f]{4}(?=-[0-9a-f]{4}-)|(?:(?<="toolu_)|(?<="msg_)|(?<="call_)|(?<="agentId":"))\w{4}'
)
_YEAR = re.compile(rb'(?<="timestamp":")\d{4}')


def _run(home: Path, *words: object, cwd: Path | None = None) -> bytes:
    command, env = [*TURFWATCH, *map(str, words)], os.environ | {"TURFWATCH_HOME": str(home)}
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True)
    if done.returncode > 1:  # 1 says that something was found
        raise SystemExit(done.stderr.decode())
    return done.stdout


def _scanned(team: Path, home: Path) -> Path:
    _run(home, "scan", team / team.name)
    return home


def _to_inbox(scanned: Path, home: Path, *folders: Path) -> float:
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(scanned, home)
    return timed(lambda: ([_run(home, "import", folder) for folder in folders], _run(home, "inbox")))


def _peer(agentsview: str, sessions: Path, home: Path) -> float:
    shutil.rmtree(home, ignore_errors=True)
    shutil.copytree(sessions, home / ".claude" / "projects" / "team")
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "AGENTSVIEW_NO_DAEMON": "1"}
    offline = ["unshare", "--net", agentsview, "sync"]
    return timed(lambda: subprocess.run(offline, env=env, check=True, capture_output=True))


def _importing(folder: Path, team: Path, agentsview: str | None) -> Iterator[Row]:
    sessions, home, scanned = team / "sessions", folder / "team", _scanned(team, folder / "scanned")
    megabytes = sum(file.stat().st_size for file in sessions.iterdir()) / 1e6
    ours, theirs = [], []
    for _ in range(_RUNS):  # in turns, so that both meet the same noise
        ours.append(_to_inbox(scanned, home, sessions))
        theirs += [_peer(agentsview, sessions, folder / "peer")] if agentsview else []
    what, target = f"{megabytes:.0f} MB of transcripts to a judged inbox", "0.75 of `agentsview sync`"
    if theirs:
        ratio = min(ours) / min(theirs)
        yield Row(
            what, target, f"{ratio:.2f} times: {min(ours):.1f} against {min(theirs):.1f} s", ratio <= 0.75
        )
    else:
        yield Row(what, target, f"{min(ours):.1f} s; give --agentsview", None)
    again = min(timed(lambda: _run(home, "import", sessions)) for _ in range(_RUNS))
    yield Row("The same again, with nothing new", "1 s", f"{again:.2f} s", again < 1)


def _questions(home: Path, repo: Path) -> list[list[str]]:
    def git(*words: str) -> list[str]:
        return subprocess.check_output(["git", "-C", repo, *words], text=True).split()

    changed = git("log", "-200", "--format=", "--name-only", "--diff-filter=M")
    file = max((name for name in changed if (repo / name).is_file()), key=changed.count)
    sessions = orjson.loads(_run(home, "sessions", "--json"))
    busiest = max(sessions, key=lambda session: session["calls"])["session"]
    lists = (
        "status, inbox, alerts, disputes, sessions, calls, commits, events, usage, audit, territory list, authority actions,"
        " authority claims, conflicts, report"
    )
    about_one = [["lookup", "HEAD"], ["blame", file], ["history", file], ["sessions", busiest]]
    return [*(words.split() for words in lists.split(",")), *about_one]


def _reading(home: Path, repo: Path) -> Iterator[Row]:
    questions = _questions(home, repo)

    def row(state: str, target: float) -> Row:
        """On a terminal a list stops at a screenful; in a pipe it would give every row."""
        took = {
            " ".join(words[: 1 + (words[0] == "authority")]) + " ID" * (words[:-1] == ["sessions"]): min(
                timed(lambda words=words: _on_terminal(home, words, repo)) for _ in range(_RUNS)
            )
            for words in questions
        }
        print(
            f"Server {state}:", {name: round(seconds, 2) for name, seconds in took.items()}, file=sys.stderr
        )
        slowest = ", ".join(f"`{name}` {took[name]:.2f} s" for name in sorted(took, key=took.get)[:-4:-1])
        met = sum(seconds <= target for seconds in took.values())
        measured = f"{met} of {len(took)} meet it; the slowest: {slowest}"
        return Row(f"Reading commands, with the server {state}", f"{target:g} s", measured, met == len(took))

    yield row("down", 1)
    server = Server(home, "--no-reports", "--no-collect")
    try:
        yield row("up", 0.3)
    finally:
        server.stop()


def _on_terminal(home: Path, words: list[str], repo: Path) -> None:
    ours, theirs = os.openpty()
    env = os.environ | {"TURFWATCH_HOME": str(home)}
    with subprocess.Popen([*TURFWATCH, *words], env=env, cwd=repo, stdout=theirs, stderr=theirs) as command:
        os.close(theirs)
        with open(ours, "rb") as screen, suppress(OSError):  # which is how a terminal ends
            screen.read()
    if command.returncode > 1:
        raise SystemExit(f"turfwatch {' '.join(words)} failed.")


def _copies(sessions: Path, folder: Path, *, apart: bool) -> list[Path]:
    """Ten teams with fresh ids, the newest first. `apart`, each is a year older than the one before."""
    for n in range(10):
        (copy := folder / str(n)).mkdir(parents=True)
        for file in sessions.glob("*.jsonl"):
            text = _ID.sub(lambda old, n=n: b"%04x" % (zlib.crc32(old[0], n) >> 16), file.read_bytes())
            text = _YEAR.sub(lambda year, n=n: b"%d" % (int(year[0]) - n * apart), text)
            (copy / file.name).write_bytes(text)
    return sorted(folder.iterdir())


def _growth(folder: Path, team: Path) -> Iterator[Row]:
    scanned, home = _scanned(team, folder / "small-scanned"), folder / "small"
    apart, together = (
        _copies(team / "sessions", folder / f"copies-{apart}", apart=apart) for apart in (True, False)
    )
    one = min(_to_inbox(scanned, home, apart[0]) for _ in range(_RUNS))
    orders = {
        "oldest first": [apart[0].parent],
        "newest first": apart,
        "all at one time": [together[0].parent],
    }
    ratios = {name: _to_inbox(scanned, home, *folders) / one for name, folders in orders.items()}
    measured = "; ".join(f"{name} {ratio:.1f} times" for name, ratio in ratios.items())
    yield Row("Ten times as many sessions", "12 times", measured, max(ratios.values()) <= 12)


def measure(folder: Path, team: Path | None, small: Path | None, agentsview: str | None) -> Iterator[Row]:
    if team:
        yield from _importing(folder, team, agentsview)
        yield from _reading(folder / "team", team / team.name)
    else:
        yield Row("Real transcripts, and reading commands", "", "give --team", None)
    if small:
        yield from _growth(folder, small)
    else:
        yield Row("Ten times as many sessions", "12 times", "give --small-team", None)


if __name__ == "__main__":
    team, small, agentsview = [*sys.argv[1:], None, None][:3]
    with tempfile.TemporaryDirectory() as work:
        isolate(Path(work))
        for row in measure(Path(work), Path(team), small and Path(small), agentsview):
            print(row, flush=True)
