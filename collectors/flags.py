"""Watches marker files: freezes, approvals, locks and guards."""

import os
import re
from collections.abc import Iterator
from stat import S_ISREG
from typing import Any

from ..intake.files import open_no_follow
from ..intake.hashes import blob_id
from ..schemas.config.repos import FlagConfig
from ..schemas.delivery import Batch, Record
from ..schemas.events import Json
from ..schemas.limits import MIB
from ..schemas.times import MINUTE, iso
from .base import Collector, Setup, Watch
from .bus import matching, watch_for
from .places import Places, find_checkout
from .texts import BLANKS, COMMENT, decode, parse_line

_EXCERPT = 500
_LOOKED = "looked"
_SETTING = re.compile(
    r'(?m)(?:^|(?<=[{,])(?= ?"))[ \t]*+"?(\w++)"?[ \t]*+[:=][ \t]*+("[^"\n]*"|\[[^\]]{0,2000}\]|.{1,2000})'
)
_HOLDER_KEYS = {"agent": "agent", "holder": "agent", "owner": "agent", "session": "session", "paths": "paths"}


def collectors(setup: Setup) -> list[Collector]:
    return [Flags(setup, "flags")] if setup.config.flags else []


class Flags(Collector):
    """Its position holds each flag's content hash, so a change made while we were down is found too."""

    interval = 1.0

    def watches(self) -> list[Watch]:
        return [watch_for(flag.path) for flag in self.setup.config.flags]

    def poll(self, *, live: bool) -> Iterator[Batch]:
        now, looked = self.setup.clock(), self.last_look(_LOOKED)
        for flag in self.setup.config.flags:
            key = f"{flag.meaning} {flag.path}"
            before = self.position.get(key, {})
            present = {path: found for path in _paths(flag) if (found := _read(path)) is not None}
            after = {
                path: {"hash": blob_id(data), **_lock_fields(flag, data)}
                for path, (data, _) in present.items()
            }
            batch = Batch(self.source, trusted=flag.trusted, position={key: after, _LOOKED: now})
            for path in sorted(before.keys() | after.keys()):
                if before.get(path) == after.get(path):
                    continue
                event = self._event(flag, path, before.get(path), after.get(path))
                if path in present:
                    event["content"] = decode(present[path][0][: 4 * _EXCERPT])[:_EXCERPT]
                    if not live:
                        event["time"] = iso(present[path][1])  # only a claim: anyone can set a file's time
                change = f"{looked}:{path}:{event['before']}:{event['after']}"
                batch.records.append(Record(event, now if live else None, looked, change))
            if batch.records:
                yield batch
        if now - (self.last_look(_LOOKED) or 0) > (5 * MINUTE if live else 0):
            yield Batch(self.source, position={_LOOKED: now})

    def _event(self, flag: FlagConfig, path: str, before: Json | None, after: Json | None) -> Json:
        folder = os.path.dirname(path)
        place = Places(self.setup.config).of(folder) if find_checkout(folder) else None
        stated = dict(after or before or {})
        del stated["hash"]
        if after is None:  # the file named its holder, and that does not say who removed it
            stated = {"holder": stated.get("agent"), "paths": stated.get("paths")}
        return {
            "kind": "flag",
            "op": "set" if before is None else "cleared" if after is None else "changed",
            "meaning": flag.meaning,
            "path": place.relative(path) if place else path,
            "file": path,
            "repo": flag.repo or (place and place.repo),
            "before": before and before["hash"],
            "after": after and after["hash"],
            **{field: value for field, value in stated.items() if value},
            **({"paths": flag.paths} if flag.paths else {}),
        }


def _paths(flag: FlagConfig) -> list[str]:
    return [flag.path] if os.path.lexists(flag.path) else matching(flag.path)


def _read(path: str) -> tuple[bytes, int] | None:
    """Content and modification time. A link, folder or pipe is a flag by being there, and is never opened."""
    try:
        status = os.lstat(path)
        if not S_ISREG(status.st_mode):
            return b"", status.st_mtime_ns // 1000
        with open(open_no_follow(path), "rb") as file:
            return file.read(MIB), status.st_mtime_ns // 1000
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        return (b"", 0) if os.path.lexists(path) else None


def _lock_fields(flag: FlagConfig, data: bytes) -> Json:
    """A lock file may name its holder and paths: as JSON, as `key: value` lines, or as one bare name."""
    if flag.meaning != "lock":
        return {}
    stated = _stated(COMMENT.sub("", decode(data)).strip(BLANKS))
    fields: Json = {}
    for key, value in stated.items():
        if (field := _HOLDER_KEYS.get(key.strip().lower())) == "paths":
            listed = value if isinstance(value, list) else re.findall(r"""[^,\s"']+""", _unbracketed(value))
            fields[field] = [path for path in listed if path and isinstance(path, str)]
        elif field and isinstance(value, str):
            fields[field] = value.strip(BLANKS + ",\"'")[:200]
    return fields


def _stated(text: str) -> Json:
    if isinstance(value := parse_line(text, ""), dict):
        return value
    if re.fullmatch(r"[^\W\d_][\w./@-]{0,63}", text):
        return {"agent": text}
    text = re.sub(r"\n[ \t]*+- ", " ", re.sub(r"(?m)[ \t]#.*", "", text))  # YAML's comments and lists
    return dict(_SETTING.findall(text))


def _unbracketed(value: Any) -> str:
    text = value.strip(" \t,") if isinstance(value, str) else ""
    return text[1:-1] if text.startswith("[") and text.endswith("]") else text
