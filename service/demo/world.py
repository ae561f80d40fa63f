"""What a scenario plays in: a scratch repository, a home, the real collectors and a scripted clock."""

import json
from pathlib import Path
from typing import Any, Self

from ...analysis.index.failures import failures
from ...collectors.base import Collector
from ...collectors.runner import poll_once
from ...gitio import scratch
from ...schemas import times
from ...schemas.config import Config
from ...schemas.delivery import Batch, Record
from ...schemas.events import Json
from ..caller import Caller
from ..connection import LocalClient
from ..core import Service
from ..sources import all_collectors

START = times.parse_time("2026-03-04T09:00:00Z")


class World:
    def __init__(
        self,
        root: Path,
        *,
        home: Path | None = None,
        start: int = START,
        repo: str = "shop",
        config: str = "",
    ) -> None:
        self.root = root.resolve()
        self.home = home or self.root / "home"
        self.repo = self.root / repo
        self.buses = self.root / "bus"
        self.now = start
        self.live = True
        """While False nothing is collected, as when turfwatch is down; what piles up is then backlog."""
        for folder in (self.home, self.repo, self.buses):
            folder.mkdir(parents=True, exist_ok=True)
        scratch.run(self.repo, "init", "-q", at=self.now)
        (self.repo / ".git" / "info").mkdir(exist_ok=True)
        (self.repo / ".git" / "info" / "exclude").write_text("/.flags/\n")
        self._extra_config = ""
        self._collectors: list[Collector] = []
        self._built_for: Config | None = None
        self._watched: set[str] = set()
        self._write_config(config)
        self.service = Service(self.home, clock=lambda: self.now)
        self.client = LocalClient(self.service, Caller("operator", "operator"))
        self.get, self.post = self.client.get, self.client.post

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        for collector in self._collectors:
            collector.close()
        self._collectors = []
        self.service.close()

    def _write_config(self, text: str) -> None:
        def quoted(path: Path) -> str:
            return json.dumps(str(path), ensure_ascii=False)

        self._extra_config += "\n" + text.replace("$REPO", str(self.repo)).replace("$ROOT", str(self.root))
        parts = [
            f"[[buses]]\nsource = {quoted(self.buses / 'agents.jsonl')}",
            f"[[buses]]\nsource = {quoted(self.buses / 'operator.jsonl')}\ntrusted = true",
            f'[[flags]]\npath = {quoted(self.repo / ".flags" / "FREEZE")}\nmeaning = "freeze"',
            f'[[flags]]\npath = {quoted(self.repo / ".flags" / "*.lock")}\nmeaning = "lock"',
            f'[[flags]]\npath = {quoted(self.repo / ".flags" / "*.approved")}\nmeaning = "approval"',
            self._extra_config.strip(),
        ]
        if "[[repos]]" not in self._extra_config:
            parts.insert(0, f"[[repos]]\npath = {quoted(self.repo)}")
        (self.home / "config.toml").write_text("\n\n".join(parts) + "\n")

    def configure(self, text: str) -> None:
        """Add to `config.toml`. `$REPO` and `$ROOT` stand for the repository and the folder above it."""
        self._write_config(text)
        self.service.settings.reload()
        self.service.refresh_config()

    def wait(self, duration: str | float) -> None:
        self.now += times.parse_duration(duration)

    def collect(self) -> None:
        """Let every collector read its source, and analyse the result."""
        if not self.live:
            self._watched.clear()
            return
        if self._built_for is not self.service.config:
            for collector in self._collectors:
                collector.close()
            self._built_for = self.service.config
            self._collectors = all_collectors(self.service.setup())
            for collector in self._collectors:
                collector.resume(self.service.position(collector.source))
        for collector in self._collectors:
            poll_once(collector, self.service, live=collector.source in self._watched)
            self._watched.add(collector.source)
        self.service.analyst.settle()

    def ingest(
        self, *events: Json, source: str = "import:scenario", trusted: bool = True, **seen: Any
    ) -> None:
        """Store events as given, with no collector between. `seen` is `observed_at` or `after`."""
        batch = Batch(source, [Record(event, **seen) for event in events], trusted=trusted, own=True)
        if rejects := self.service.ingest(batch).rejects:
            raise ValueError(rejects[0].cause)
        self.service.analyst.settle()

    def findings(self) -> dict[str, Json]:
        """Every standing finding, by id."""
        stored = self.service.analyst.read().findings.stored()
        return {row["id"]: row["data"] for row in stored if row["withdrawn_by"] is None}

    def failures(self) -> list[str]:
        """The analyses that crashed."""
        return [f"{failure.stage}: {failure.error}" for failure in failures(self.service.analyst.read())]

    def assert_rebuild_agrees(self) -> None:
        before, failures = self.findings(), self.failures()
        self.service.analyst.rebuild()
        after = self.findings()
        differing = [
            f"{id}\n  step by step: {before.get(id)}\n  rebuilt:      {after.get(id)}"
            for id in sorted(before.keys() | after.keys())
            if before.get(id) != after.get(id)
        ]
        if problems := [*failures, *self.failures(), *differing]:
            raise AssertionError("\n".join(problems))
