"""The files that a call changes."""

import posixpath

from .. import shell
from ..calls import Call


def writes_of_call(call: Call) -> list[shell.Write]:
    """From the repository's root, where they lie in it and that is known."""
    if call.use == "edit":
        return [shell.Write(path, "edit") for path in call.paths]
    return [write._replace(path=placed(call, write.path)) for write in shell.writes(call.command or "")]


def placed(call: Call, path: str) -> str:
    """A path as a command spells it, from the repository's root."""
    if path[:1] in "~$":
        return path
    whole = posixpath.normpath(posixpath.join(call.cwd or "", path))
    root = (call.worktree or "").rstrip("/")
    if root and whole.startswith(root + "/"):
        return whole[len(root) + 1 :]
    return whole if root else path
