"""One team's repository and transcripts, read into scratch homes as an operator would."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from planting import Row, as_text, rows_of

TURFWATCH = Path(sys.executable).with_name("turfwatch")


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, *words: object) -> Any:
        env = {**os.environ, "TURFWATCH_HOME": str(self.folder)}
        done = subprocess.run(
            [TURFWATCH, *map(str, words), "--json"], env=env, capture_output=True, text=True
        )
        if not done.stdout:
            raise RuntimeError(f"turfwatch {words[0]}: {done.stderr}")
        return json.loads(done.stdout)


class Team:
    """A folder that holds `sessions/`, and a clone with the folder's own name."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self.folder, self.name, self._scratch = folder, folder.name, scratch / folder.name
        self.files = sorted((folder / "sessions").glob("*.jsonl"))
        self._scanned = Home(self._scratch / "scanned")
        self._scanned.run("scan", folder / folder.name)

    def rows(self, session: str) -> list[Row]:
        file = next(file for file in self.files if file.stem.endswith(session))
        return rows_of(file.read_text(errors="replace"))

    def linked_commits(self) -> dict[str, tuple[int, set[str]]]:
        """By hash: its author's date, and the sessions that `links.json` gives for its checkpoints."""
        links = json.loads((self.folder / "links.json").read_text())
        log = ["git", "-C", self.folder / self.name, "log", "--all", "-z", "--format=%H %at %B"]
        found = {}
        for commit in subprocess.check_output(log).decode(errors="replace").split("\0")[:-1]:
            sha, authored, message = commit.split(" ", 2)
            checkpoints = re.findall(r"Entire-Checkpoint: (\w+)", message)
            if sessions := {session for checkpoint in checkpoints for session in links.get(checkpoint, ())}:
                found[sha] = int(authored) * 1_000_000, sessions
        return found

    def home(self, name: str, transcripts: dict[str, list[Row]] | None = None) -> Home:
        """The scanned repository with these transcripts, or with all the team's."""
        home, folder = Home(self._scratch / name), self.folder / "sessions"
        shutil.copytree(self._scanned.folder, home.folder)
        if transcripts is not None:
            (folder := self._scratch / f"{name}-sessions").mkdir()
            for session, rows in transcripts.items():
                (folder / f"{session}.jsonl").write_text(as_text(rows))
        home.run("import", folder)
        return home
