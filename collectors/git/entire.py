"""Finds the transcripts in Entire's checkpoints. Each checkpoint holds a copy of its sessions' transcripts so far."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

import orjson

from ...gitio.diffs import tree_files
from ...gitio.refs import read_refs
from ...gitio.runner import Git, GitError, Objects

_STORES = (
    "refs/entire/checkpoints/",
    "refs/heads/entire/checkpoints/",
    "refs/remotes/*/entire/checkpoints/*",
)
_CHUNK = re.compile(r"(?P<name>full\.(?:jsonl|log)|agent-[\w-]{1,100}\.jsonl)(?:\.\d{3})?")
_MAX_METADATA = 1 << 20


class Copy(NamedTuple):
    """One checkpoint's copy of a transcript."""

    session: str
    path: str
    chunks: tuple[str, ...]
    """Blob ids, in order. Entire cuts a long transcript between lines."""


def stores(git: Git) -> dict[str, str]:
    """The tip of each ref that holds checkpoints."""
    return read_refs(git, *_STORES)[0]


def new_copies(objects: Objects, tips: dict[str, tuple[str | None, str]]) -> tuple[list[Copy], list[str]]:
    """The copies that each ref gained between an old tip and its new one, and the refs that list no files."""
    found: list[tuple[str, tuple[str, ...], str | None]] = []
    empty = []
    for ref, (old, tip) in tips.items():
        if not (files := _files(objects, tip)):
            empty.append(ref)
        known = _transcripts(_files(objects, old)) if old else {}
        for path, chunks in _transcripts(files).items():
            if known.get(path) != chunks:
                metadata = files.get(f"{path[: path.rfind('/') + 1]}metadata.json")
                found.append((f"{ref}:{path}", chunks, metadata))
    ids = dict(_session_ids(objects, sorted({blob for _, _, blob in found if blob})))
    copies = []
    for path, chunks, metadata in found:
        name = re.split("[/:]", path)[-1]
        session = name.removesuffix(".jsonl") if name.startswith("agent-") else ids.get(metadata or "")
        copies.append(Copy(session or chunks[0], path, chunks))
    return copies, empty


def read_blob(objects: Objects, blob: str, most: int) -> bytes:
    """Its first bytes. Git is stopped once they are read."""
    content = bytearray()
    with closing(objects.stream("cat-file", "blob", blob)) as pieces:
        for piece in pieces:
            content += piece
            if len(content) >= most:
                del content[most:]
                break
    return bytes(content)


def _files(objects: Objects, commit: str) -> dict[str, str]:
    return {file.path: file.after for file in tree_files(objects, None, commit) if file.after}


def _transcripts(files: dict[str, str]) -> dict[str, tuple[str, ...]]:
    """Each transcript's chunks. One that is named twice counts once, or a small push could ask for endless reading."""
    chunks: dict[str, dict[str, None]] = defaultdict(dict)
    for path in sorted(files):
        folder, slash, name = path.rpartition("/")
        if match := _CHUNK.fullmatch(name):
            chunks[folder + slash + match["name"]][files[path]] = None
    return {path: tuple(blobs) for path, blobs in chunks.items()}


def _session_ids(objects: Objects, blobs: list[str]) -> Iterator[tuple[str, str]]:
    """A copy whose metadata is damaged passes for a session of its own, which costs only a second reading."""
    with suppress(GitError):
        for blob, content in objects.read(blobs, _MAX_METADATA):
            with suppress(orjson.JSONDecodeError):
                about = orjson.loads(content)
                if isinstance(about, dict) and isinstance(session := about.get("session_id"), str):
                    yield blob, re.sub(r"[^\w.-]", "_", session[:200])
