"""Reads what git-ai, Entire and Agent Trace recorded about who wrote a change.

Only tools, sessions, models and paths are kept. `entire.py` finds the transcripts.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson

from ...gitio.diffs import ChangedFile, tree_files
from ...gitio.refs import OBJECT_ID, log_size, read_unlinked
from ...gitio.runner import Objects
from ...schemas.events import Json
from ...schemas.git import Contributor, NoteEvent
from ...schemas.times import iso, parse_time
from .ids import digest
from .moves import RefScan

TRACES = Path(".agent-trace", "traces.jsonl")

_GIT_AI = re.compile(r"refs/notes/ai(?:-remote/.+)?")
_ENTIRE_BRANCH = re.compile(r"refs/(?:heads|remotes/[^/]+)/entire/checkpoints/v\d+")
_ENTIRE_REF = re.compile(r"refs/entire/checkpoints/[^/]{2}/(\w+)")
_ENTIRE_FILE = re.compile(r"([0-9a-f]{2})/([0-9a-f]{10})/(?:\d+/)?metadata\.json")
_RANGE = re.compile(rb"\b(\d{1,9})-(\d{1,9})")
_MAX_RECORD = 16 << 20
_MOST_PATHS, _MOST_CONTRIBUTORS = 200, 16


def read_notes(objects: Objects, seen: RefScan, position: Json, skipped: Counter[str]) -> Iterator[NoteEvent]:
    """What is new in each store. Adds to `seen.position` as it goes."""
    notes: dict[tuple[str, str], bool] = {}
    checkpoints: dict[str, str] = {}
    # The local stores come last, so that they stand where a remote's differ.
    for ref, tip in sorted(seen.values.items(), key=lambda item: "remote" not in item[0]):
        if not ("/ai" in ref or "/entire/" in ref) or (old := position.get(f"store {ref}")) == tip:
            continue
        if own := _ENTIRE_REF.fullmatch(ref):
            checkpoints[own[1]] = f"{tip}:"
        elif _GIT_AI.fullmatch(ref):
            for file in _new_files(objects, old, tip):
                if OBJECT_ID.fullmatch(commit := file.path.replace("/", "")):
                    notes[commit, file.after or ""] = file.before is not None
        elif _ENTIRE_BRANCH.fullmatch(ref):
            for file in _new_files(objects, old, tip):
                if folder := _ENTIRE_FILE.fullmatch(file.path):
                    checkpoints[folder[1] + folder[2]] = f"{tip}:{folder[1]}/{folder[2]}/"
        else:
            continue
        seen.position[f"store {ref}"] = tip
    yield from _git_ai(objects, notes, skipped)
    yield from _entire(objects, checkpoints)
    yield from _traces(objects, seen, position, skipped)


def _new_files(objects: Objects, old: str | None, tip: str) -> list[ChangedFile]:
    files = tree_files(objects, old if old and objects.sizes([old]) else None, tip)
    # As a notes tree grows, git moves its files into folders.
    return [
        file
        for file in files
        if file.after and (file.old_path or "").replace("/", "") != file.path.replace("/", "")
    ]


def _object(raw: bytes) -> Json:
    try:
        return _dict(orjson.loads(raw.removeprefix(b"\xef\xbb\xbf")))
    except orjson.JSONDecodeError:
        return {}


def _dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _contributor(tool: Any, session: Any, model: Any) -> Contributor:
    who = Contributor()
    for name, value in (("tool", tool), ("session", session), ("model", model)):
        if isinstance(value, str) and value not in ("", "unknown"):
            who[name] = value[:200]
    return who


def _paths(paths: Sequence[Any]) -> list[str]:
    return [path[:1000] for path in paths if isinstance(path, str)][:_MOST_PATHS]


# git-ai: lines of attestations, `---`, then JSON that says who each key is.


def _git_ai(
    objects: Objects, notes: dict[tuple[str, str], bool], skipped: Counter[str]
) -> Iterator[NoteEvent]:
    shares: dict[str, Counter[str]] = {}
    agents: dict[str, Contributor] = {}
    own: dict[str, dict[str, Contributor]] = {}
    for blob, content in objects.read(list({blob: None for _, blob in notes}), _MAX_RECORD):
        attestations, divider, rest = (b"\n" + content).partition(b"\n---")
        if not divider:
            skipped["git-ai note of an unknown form"] += 1
            continue
        shares[blob], details = _attested(attestations), _object(rest)
        records = _dict(details.get("prompts")) | _dict(details.get("sessions"))
        ids = {key: _dict(_dict(record).get("agent_id")) for key, record in records.items()}
        own[blob] = {
            key: _contributor(id.get("tool"), id.get("id"), id.get("model")) for key, id in ids.items()
        }
        agents |= own[blob]
    for (commit, blob), replaces in notes.items():
        # A note can use a key that only another note defines.
        lines = shares.get(blob, Counter()).most_common()
        contributors = [
            (own[blob].get(key) or agents.get(key, {})) | {"lines": count} for key, count in lines
        ]
        # Past the limit, a tool that would otherwise go unnamed keeps its largest share.
        largest = list({who.get("tool"): who for who in reversed(contributors)}.values())
        kept, rest = largest[-_MOST_CONTRIBUTORS:], contributors[_MOST_CONTRIBUTORS:]
        contributors[_MOST_CONTRIBUTORS:] = [who for who in rest if who in kept]
        if contributors or replaces:
            yield NoteEvent(
                kind="note",
                id=digest(commit, blob),
                format="git-ai",
                commit=commit,
                contributors=contributors,
            )


def _attested(attestations: bytes) -> Counter[str]:
    """How many lines each agent's key has. A person's starts with `h_`, or in old notes is `human`."""
    lines: Counter[str] = Counter()
    for key, ranges in re.findall(rb"\n  (\S+) (\S+)", attestations):
        if not key.startswith(b"h_") and key != b"human":
            # A single line counts one, and a range one more than its ends are apart.
            spans = (int(last) - int(first) for first, last in _RANGE.findall(ranges))
            count = ranges.count(b",") + 1 + sum(spans)
            lines[key.partition(b"::")[0].decode(errors="replace")] += count
    return +lines


# Entire: one `metadata.json` for the checkpoint, and one in a numbered folder for each session.


def _entire(objects: Objects, checkpoints: dict[str, str]) -> Iterator[NoteEvent]:
    """`checkpoints` maps each id to the start of its files' names."""

    def read(names: list[str]) -> dict[str, Json]:
        return {name: _object(raw) for name, raw in objects.read(names, 1 << 20)}

    tops = read([f"{folder}metadata.json" for folder in checkpoints.values()])
    parts = {}
    for id, folder in checkpoints.items():
        count = len(_list(tops.get(f"{folder}metadata.json", {}).get("sessions")))
        parts[id] = [f"{folder}{n}/metadata.json" for n in range(min(count or 1, _MOST_CONTRIBUTORS))]
    files = tops | read([name for names in parts.values() for name in names])
    for id, folder in checkpoints.items():
        records = [files.get(name, {}) for name in (*parts[id], f"{folder}metadata.json")]
        sessions = [record for record in records if record.get("session_id") or record.get("agent")]
        # A checkpoint also lists sessions that were open and wrote nothing.
        sessions.sort(key=lambda record: -len(_list(record.get("files_touched"))))
        named = [_contributor(one.get("agent"), one.get("session_id"), one.get("model")) for one in sessions]
        contributors = list({repr(who): who for who in named}.values())[:_MOST_CONTRIBUTORS]
        paths = sorted({path for record in records for path in _paths(_list(record.get("files_touched")))})
        if contributors:
            event = NoteEvent(kind="note", id=digest(id, contributors, paths), format="entire", checkpoint=id)
            yield event | NoteEvent(paths=paths[:_MOST_PATHS], contributors=contributors)


# Agent Trace: JSON Lines in each working tree, or committed.


def _traces(objects: Objects, seen: RefScan, position: Json, skipped: Counter[str]) -> Iterator[NoteEvent]:
    for head in seen.heads:
        path, key = head.worktree / TRACES, f"traces {head.name}"
        if head.worktree == head.git_dir:  # bare
            lines = _committed_traces(objects, seen, position, key)
        else:
            lines = _appended(path, seen, position, key) if head.present else ()
        for line in lines:
            if record := _object(line):
                yield from _trace_events(record, head.name)
            elif line.strip():
                skipped["Agent Trace line that is not JSON"] += 1


def _appended(path: Path, seen: RefScan, position: Json, key: str) -> Iterator[bytes]:
    """A checkout can replace the file, so it is read again unless it still ends as it did
    where we stopped."""
    size, (offset, ending) = log_size(path), position.get(key, (0, ""))

    def ending_at(place: int) -> str:
        return digest(read_unlinked(path, max(0, place - 256), min(place, 256)))

    if offset and ending_at(offset) != ending:
        offset = 0
    while offset < size and (block := read_unlinked(path, offset, _MAX_RECORD)):
        whole, newline, rest = block.rpartition(b"\n")
        if len(block) < _MAX_RECORD and _object(rest):  # complete, though no newline ends it
            whole, newline = block, b""
        elif not newline and len(block) < _MAX_RECORD:
            break
        yield from whole.split(b"\n")
        offset += len(whole + newline) or len(block)
    if [offset, ending := ending_at(offset)] != position.get(key, [0, ending]):
        seen.position[key] = [offset, ending]


def _committed_traces(objects: Objects, seen: RefScan, position: Json, key: str) -> Iterator[bytes]:
    if (tip := seen.tips.get(seen.default or "")) and position.get(key, [None])[0] != tip:
        content = b"".join(raw for _, raw in objects.read([f"{tip}:{TRACES.as_posix()}"], _MAX_RECORD))
        seen.position[key] = [tip, digest(content)]
        if position.get(key, [None, None])[1] != seen.position[key][1]:
            yield from content.split(b"\n")


def _trace_events(record: Json, worktree: str) -> Iterator[NoteEvent]:
    revision, metadata = _dict(record.get("vcs")).get("revision"), _dict(record.get("metadata"))
    if not (isinstance(revision, str) and OBJECT_ID.fullmatch(revision)):
        return
    paths, model = [], None
    for file in map(_dict, _list(record.get("files"))):
        authors = [who for talk in _list(file.get("conversations")) for who in _authors(_dict(talk))]
        agents = [who for who in authors if who.get("type") in ("ai", "mixed")]
        path = str(file.get("path", "")).replace("\\", "/").removeprefix(f"{worktree}/").removeprefix("./")
        if agents and path not in ("", ".shell-history", ".sessions") and not re.match(r"/|\w:/", path):
            paths.append(path)
            model = model or agents[0].get("model_id")
    if not paths:
        return
    session = metadata.get("session_id") or metadata.get("conversation_id")
    contributors = [_contributor(_dict(record.get("tool")).get("name"), session, model)]
    event = NoteEvent(
        kind="note", format="agent-trace", commit=revision, paths=_paths(paths), contributors=contributors
    )
    event["id"] = digest(record.get("id"), record.get("timestamp"), revision, paths)
    try:
        event["time"] = iso(parse_time(record.get("timestamp")))
    except ValueError:
        return
    yield event


def _authors(conversation: Json) -> list[Json]:
    """A range's own contributor overrides its conversation's."""
    usual = _dict(conversation.get("contributor"))
    return [
        _dict(_dict(lines).get("contributor")) or usual for lines in _list(conversation.get("ranges"))
    ] or [usual]
