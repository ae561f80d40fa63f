"""Plays the demo: the scenes in `data/demo`, in the order of their names, in one scratch repository."""

import json
import shutil
import tempfile
import tomllib
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from filelock import FileLock, Timeout

from ... import data
from ...collectors.base import Progress
from ...schemas import times
from ...schemas.errors import BadInput
from ...schemas.events import Json
from ..core import Busy, Service
from . import MARKER, is_demo
from .scenario import Scenario

_BETWEEN_SCENES = times.HOUR
EARLIER = "earlier-demo-"
_PACE = "20s"
_CONFIG = "[policy]\nwatch_user_settings = false"


def scenes() -> list[Json]:
    found = sorted((files(data) / "demo").iterdir(), key=lambda file: file.name)
    return [
        {"title": file.name, **tomllib.loads(file.read_text("utf-8"))}
        for file in found
        if file.name.endswith(".toml")
    ]


def _clear(home: Path) -> None:
    """An earlier demo is replaced, or moved aside if the operator has decided anything in it.

    Anything else in the home is the operator's, and must not mix with a script.
    """
    if is_demo(home):
        try:
            decided = _has_decisions(home)
            with FileLock(home / "ledger.lock", timeout=2):
                entries = [entry for entry in home.iterdir() if entry.name not in (MARKER, "ledger.lock")]
                aside = tempfile.mkdtemp(dir=home, prefix=EARLIER) if decided else None
                for entry in entries:
                    if entry.name.startswith(EARLIER):
                        continue
                    if aside:
                        shutil.move(entry, aside)
                    else:
                        shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        except (Timeout, Busy):
            raise BadInput(f"The demo in {home} is being served; stop that server first.") from None
    elif _in_use(home):
        raise BadInput(
            f"{home} holds a real log or configuration; unset TURFWATCH_HOME, or point it at an empty folder."
        )


def _has_decisions(home: Path) -> bool:
    played = json.loads((home / MARKER).read_text()).get("events", 0)
    with closing(Service(home, wait=2)) as service:
        return any(
            service.ledger.read.matching(f"seq > {int(played)} AND kind IN ('triage', 'ruling', 'approval')")
        )


def _in_use(home: Path) -> bool:
    if (home / "config.toml").exists() or (home / "repos.json").exists():
        return True
    try:
        with closing(Service(home, wait=2)) as service:
            return service.ledger.size > 0
    except Busy:
        return True


def play(home: Path, progress: Progress) -> Path:
    """Returns the repository. The scripted day ends a little before now."""
    _clear(home)
    (home / MARKER).write_text(json.dumps({"scripted": True}))
    script = scenes()
    total, done = sum(len(scene["step"]) for scene in script), 0
    begin = times.now() - _length(script)
    with Scenario(
        home / "demo", home=home, start=begin - begin % times.MINUTE, files=script[0]["files"], config=_CONFIG
    ) as fleet:
        fleet.pace = _PACE
        for number, scene in enumerate(script):
            # The last scene ends just now, so that the console has live sessions and claims to show.
            if scene is script[-1]:
                fleet.now = max(fleet.now, times.now() - _length([scene]))
            elif number:
                fleet.now += _BETWEEN_SCENES
            for step in scene["step"]:
                fleet.play([step])
                progress("Playing the scripted fleet", done := done + 1, total)
        (home / MARKER).write_text(json.dumps({"scripted": True, "events": fleet.service.ledger.size}))
        return fleet.repo


def _length(script: list[Json]) -> int:
    """A little more than the script takes on its own clock."""
    steps = [step for scene in script for step in scene["step"]]
    waits = sum(times.parse_duration(step["duration"]) for step in steps if step["do"] == "wait")
    # A commit is an edit and then a call; a step from another module, such as a market, may be many.
    paces = sum(120 if "." in step["do"] else 2 for step in steps)
    return waits + paces * times.parse_duration(_PACE) + _BETWEEN_SCENES * (len(script) - 1)
