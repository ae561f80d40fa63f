"""What an edit tool changed, as hashes. Worked out before the file's text is cut from a payload."""

from .hashes import blob_id, line_hashes
from .weakening import weakening

EDIT_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit", "apply_patch", "replace", "write_file"})
PATCH_START = "*** Begin Patch"

_PATCH_OPS = {"*** Add File": "create", "*** Update File": "modify", "*** Delete File": "delete"}


def edits_of(payload: dict, algorithm: str = "sha1") -> "list[dict]":
    """For each file: `path` and `op`, and where known `before`, `after`, `added`, `removed`, `weakens`."""
    given, tool = payload.get("tool_input"), payload.get("tool_name")
    if not isinstance(given, dict) or not isinstance(tool, str) or tool not in EDIT_TOOLS:
        return []
    if tool == "apply_patch":
        return _patch_edits(_text(given, "command") or _text(given, "input") or "", algorithm)
    path = _text(given, "file_path") or _text(given, "notebook_path")
    return (
        [{"path": path, **_file_edit(path, given, payload.get("tool_response"), algorithm)}] if path else []
    )


def _file_edit(path: str, given: dict, response: object, algorithm: str) -> dict:
    result = response if isinstance(response, dict) else {}
    if isinstance(shown := result.get("returnDisplay"), dict):
        result = shown
    created = result.get("type") == "create" or result.get("isNewFile") is True
    old = "" if created else _text(result, "originalFile", "originalContent", "original_file")
    new = _text(result, "newContent", "updated_file", "content")
    if new is None:
        new = _text(given, "content")
    swaps = _swaps(given)
    if result.get("userModified") is True and len(swaps) == 1:  # the person changed it before saying yes
        find, put = _text(result, "oldString"), _text(result, "newString")
        if find is not None and put is not None:
            swaps = [(find, put, swaps[0][2])]
    if new is None and old is not None and swaps:
        new = old
        for find, put, everywhere in swaps:
            new = new.replace(find, put, -1 if everywhere and find else 1)
    edit: dict = {"op": "create" if created else "modify"}
    if old is not None and not created:
        edit["before"] = blob_id(_bytes(old), algorithm)
    if new is not None:
        edit["after"] = blob_id(_bytes(new), algorithm)
    found, put = "\n".join(swap[0] for swap in swaps), "\n".join(swap[1] for swap in swaps)
    if old is not None and new is not None:
        edit.update(_changed(path, old.split("\n"), new.split("\n"), found))
    elif swaps:
        edit.update(_changed(path, found.split("\n"), put.split("\n"), found))
    return edit


def _swaps(given: dict) -> "list[tuple[str, str, bool]]":
    several = given.get("edits")
    return [
        (swap["old_string"], swap["new_string"], bool(swap.get("replace_all")))
        for swap in (several if isinstance(several, list) else [given])
        if isinstance(swap, dict)
        and all(isinstance(swap.get(key), str) for key in ("old_string", "new_string"))
    ]


def _patch_edits(patch: str, algorithm: str) -> "list[dict]":
    """The same for the text of Codex's `apply_patch`. A move is a deletion and a creation."""
    files: list[tuple[str, str, list[str], list[str]]] = []
    for line in patch.split("\n"):
        if line.startswith("*** "):
            header, _, path = line.partition(": ")
            if header in _PATCH_OPS and path.strip():
                files.append((path.strip(), _PATCH_OPS[header], [], []))
            elif header == "*** Move to" and files and path.strip():
                files[-1] = (files[-1][0], "delete", [], [])
                files.append((path.strip(), "move", [], []))
        elif files and line[:1] in ("-", "+"):
            _, _, removed, added = files[-1]
            (removed if line[0] == "-" else added).append(line[1:])
    edits = []
    for path, op, removed, added in files:
        edit = {"path": path, "op": "create" if op == "move" else op}
        if op == "create":
            edit["after"] = blob_id(_bytes("".join(line + "\n" for line in added)), algorithm)
        if op != "delete":
            edit.update(_changed(path, [*removed, ""], [*added, ""], ""))
        edits.append(edit)
    return edits


def _changed(path: str, old: "list[str]", new: "list[str]", around: str) -> dict:
    """Compares as multisets, in linear time: a line that only moved is still its author's."""
    old, new = (lines[:-1] if lines[-1] == "" else lines for lines in (old, new))
    same = _alike_for(old, new)
    old, new = old[same:], new[same:]
    same = _alike_for(old[::-1], new[::-1])
    old, new = old[: len(old) - same], new[: len(new) - same]
    added, removed = _without(new, old), _without(old, new)
    edit: dict = {"added": _hashes(added), "removed": _hashes(removed)}
    if weakens := weakening(path, removed, added, around):
        edit["weakens"] = weakens
    return edit


def _alike_for(old: "list[str]", new: "list[str]") -> int:
    """How many lines two texts begin with in common. Most edits change a few lines of a long file."""
    return (bytes(map(str.__eq__, old, new)) + b"\0").index(0)


def _without(lines: "list[str]", others: "list[str]") -> "list[str]":
    spare: dict[str, int] = {}
    for line in others:
        spare[line] = spare.get(line, 0) + 1
    left = []
    for line in lines:
        if spare.get(line):
            spare[line] -= 1
        else:
            left.append(line)
    return left


def _hashes(lines: "list[str]") -> str:
    return line_hashes([_bytes(line) for line in lines])


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")


def _text(source: dict, *keys: str) -> "str | None":
    return next((source[key] for key in keys if isinstance(source.get(key), str)), None)
