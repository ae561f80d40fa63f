"""Copies of uncommitted files, kept in the turfwatch home under their blob ids.

A copy's modification time is when it was last known to matter. The oldest go first.
"""

import os
import re
import shutil
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from ...gitio.refs import OBJECT_ID
from ...intake.atomic import replace_file
from ...intake.hashes import blob_id
from ...intake.redact import redact
from ...intake.secret_terms import REDACTED
from ...schemas.config.work import WorkConfig
from ...schemas.events import Json
from ...schemas.limits import MIB
from ...schemas.times import DAY, HOUR

SECRET_NAMES = """
.env .env.* *.env .envrc *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx *.gpg *.asc *.ovpn
id_rsa* id_dsa* id_ecdsa* id_ed25519* .netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .dockercfg
*.tfvars *.tfstate *.tfstate.* kubeconfig credentials credentials.json credentials.y*ml credentials.toml
secrets.json secrets.y*ml secrets.toml *.secret *.secrets service-account*.json
.dev.vars .dev.vars.* wp-config.php .m2/ settings-security.xml
.ssh/ .aws/ .gnupg/ .kube/ .docker/ .secrets/
""".split()  # noqa: SIM905

_BLOCK = 4096


class Snapshots:
    def __init__(self, home: Path, settings: WorkConfig) -> None:
        self._home = home
        self._settings = settings
        self._secret = GitIgnoreSpec.from_lines([*SECRET_NAMES, *map(str.lower, settings.never_snapshot)])
        self._pruned_at: int | None = None
        self._room = 0

    def is_secret(self, path: str) -> bool:
        return self._secret.match_file(path.lower())

    def keep(self, path: str, blob: str, content: bytes, now: int) -> None:
        """Copy one version of a file, less its secrets, unless a setting or its name forbids it."""
        if not self._settings.snapshots or len(content) > self._settings.snapshot_file_kib * 1024:
            return
        if self.is_secret(path) or self.renew(blob, now):
            return
        if not (target := _place(self._home, blob)):
            return
        if (safe := _without_secrets(path, content)) is None:
            return
        packed = zlib.compress(safe, 1)
        if _on_disk(len(packed)) > self._room:
            self._prune(0, _on_disk(len(packed)))
        if _on_disk(len(packed)) > self._room:
            return
        self._room -= _on_disk(len(packed))
        _write(target, packed)
        self.renew(blob, now)

    def renew(self, blob: str, now: int) -> bool:
        """Start a copy's retention afresh. False if there is no such copy."""
        try:
            os.utime(_place(self._home, blob) or "", ns=(now * 1000, now * 1000))
        except OSError:
            return False
        return True

    def redact_again(self, paths: dict[str, str]) -> None:
        """Hold every copy to today's redaction and names of secrets. `paths` has each blob's path, if known."""
        for copy in _copies(self._home):
            path, content = paths.get(copy.name, ""), read_snapshot(self._home, copy.name) or b""
            safe = None if path and self.is_secret(path) else _without_secrets(path, content)
            if safe is None:
                copy.unlink(missing_ok=True)
            elif safe != content:
                _write(copy, zlib.compress(safe, 1))

    def read(self, blob: str) -> bytes | None:
        """Only an exact copy."""
        content = read_snapshot(self._home, blob)
        return None if content is None or lacks_secrets(content, blob) else content

    def tidy(self, now: int, in_use: Iterable[str]) -> None:
        """Once an hour, apply the retention. `in_use` are the versions that are still uncommitted."""
        if self._pruned_at is not None and now - self._pruned_at < HOUR:
            return
        self._pruned_at = now
        if not self._settings.snapshots:
            shutil.rmtree(_folder(self._home), ignore_errors=True)
            return
        for blob in in_use:
            self.renew(blob, now)
        self._prune(self._sure_time(now) - self._settings.snapshot_retention, 0)

    def _sure_time(self, now: int) -> int:
        """The time, unless it has leapt since we last tidied: then the time of that, until a day has gone by.

        A clock that is wrong for a while must not expire every copy.
        """
        mark = self._home / "snapshots.clock"
        try:
            sure, leapt = map(int, mark.read_text().split())
        except (OSError, ValueError):
            sure = leapt = min((copy.stat().st_mtime_ns // 1000 for copy in _copies(self._home)), default=now)
        if now - sure <= 7 * DAY:
            sure = leapt = now
        elif now - leapt >= DAY:
            sure, leapt = (now if leapt > sure else sure), now
        if _folder(self._home).is_dir():
            mark.write_text(f"{sure} {leapt}")
        return sure

    def _prune(self, expired_before: int, needed: int) -> None:
        copies = []
        for copy in _copies(self._home):
            with suppress(FileNotFoundError):  # another repository's collector prunes too
                facts = copy.stat()
                copies.append((facts.st_mtime_ns // 1000, _on_disk(facts.st_size), copy))
        cap = self._settings.snapshot_total_mib * MIB
        # Each collector counts only its own writes, so it takes a small share of room at a time.
        share = min(cap, max(needed, cap // 20))
        total = sum(size for _, size, _ in copies)
        for at, size, copy in sorted(copies):
            if total + share <= cap and at >= expired_before:
                break
            copy.unlink(missing_ok=True)
            total -= size
        self._room = share


def _write(target: Path, packed: bytes) -> None:
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(target, packed)


def _without_secrets(path: str, content: bytes) -> bytes | None:
    """None for a binary file that holds one."""
    text, binary = content.decode(errors="surrogateescape"), b"\0" in content[:8000]
    if (safe := redact(text, prose=not binary)) == text or _holds_only_stand_ins(path, text, safe):
        return content
    return None if binary else safe.encode(errors="surrogateescape")


def _holds_only_stand_ins(path: str, text: str, redacted: str) -> bool:
    """Whether it is a test, and what looks like a secret in it is a plain word, such as "testpass"."""
    taken = set(re.findall(r"[^\s\"'=:,()]+", text)) - set(re.findall(r"[^\s\"'=:,()]+", redacted))
    return bool(re.search(r"test|spec|fixture", path.lower())) and all(
        re.fullmatch(r"[a-z_-]{1,16}", one) for one in taken
    )


def lacks_secrets(content: bytes, blob: str) -> bool:
    """Whether a copy has had secrets taken out of it."""
    return REDACTED.encode() in content and blob_id(content, "sha1" if len(blob) == 40 else "sha256") != blob


def has_snapshot(home: Path, blob: str) -> bool:
    return bool((copy := _place(home, blob)) and copy.exists())


def read_snapshot(home: Path, blob: str) -> bytes | None:
    try:
        return zlib.decompress(copy.read_bytes()) if (copy := _place(home, blob)) else None
    except (OSError, zlib.error):
        return None


def blob_ids_of(body: Json) -> dict[str, str]:
    """The file versions that a `worktree` or `edit` event names, each with its path."""
    files = body.get("files") if body.get("kind") == "worktree" else [body]
    named = ((file.get(side), file.get("path")) for file in files or () for side in ("before", "after"))
    return {blob: path or "" for blob, path in named if isinstance(blob, str)}


def drop_snapshots(home: Path, blobs: Iterable[str]) -> int:
    """Delete the copies of these versions, as an erasure must. Returns how many there were."""
    copies = [copy for blob in set(blobs) if (copy := _place(home, blob)) and copy.exists()]
    for copy in copies:
        copy.unlink(missing_ok=True)
    return len(copies)


def _folder(home: Path) -> Path:
    return home / "snapshots"


def _copies(home: Path) -> list[Path]:
    return list(_folder(home).glob("*"))


def _place(home: Path, blob: str) -> Path | None:
    """An id can come from any sender, so only a real one may become part of a path."""
    return _folder(home) / blob if OBJECT_ID.fullmatch(blob) else None


def _on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
