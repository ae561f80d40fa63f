"""The hook that agent clients and git run. It writes one record to the spool.

It exits 0 whatever happens and prints nothing, but `{}` to Cursor, so it can never approve, deny or rewrite a call.
Its arguments are the spool folder, and then one of:

    CLIENT [--connected]     the client's payload is on standard input
    git HOOK [git's own arguments]

With `--connected`, a session is recorded only while it works in a repository marked by `turfwatch init`.
"""

import _signal  # pyright: ignore[reportMissingImports] - `signal` imports `enum`
import os
import time

from . import spool
from .checkout import MAX_PATH, Checkout, find_checkout, is_within
from .fastjson import dumps, loads
from .files import read_file
from .identity import ancestors, client_process, given_identity, local_agent
from .marks import REF_HOOK
from .redact import may_hold_secret, redact_value

MAX_PAYLOAD = 64 * 1024 * 1024
MAX_HASHED_FILE = 8 * 1024 * 1024
TIME_LIMIT = 5
"""Seconds after which the hook gives up, as when its input never ends."""

_POST_TOOL = ("PostToolUse", "AfterTool")
_RECENT_MOVES = 8
_GIVEN_INPUT = ("post-rewrite", REF_HOOK)
_MAKING = ("commit", "merge", "pull", "cherry-pick", "revert", "am", "rebase")
"""How the reflog names the commands that make commits. A fast-forward has a name of its own."""
_NOT_MAKING = ("(start)", "(finish)", "(abort)", "(reset)", "(skip)")


def main(arguments: "list[str]") -> None:
    try:
        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        _signal.alarm(TIME_LIMIT)
        at = time.time_ns() // 1000
        folder, caller, *rest = arguments
        if caller == "git":
            record = git_record(rest[0], rest[1:], _read_input() if rest[0] in _GIVEN_INPUT else b"")
        else:
            prompts = not os.path.exists(os.path.join(folder, spool.NO_PROMPTS))
            record = client_record(
                caller, _read_input(), connected_only="--connected" in rest, prompts=prompts
            )
        if record:
            spool.add(folder, [{**record, "at": at}])
    finally:
        os._exit(0)  # also skips the interpreter's clean-up, which is a tenth of the whole run


def _read_input() -> bytes:
    """Reads to the end even past the limit, so that the client never meets a closed pipe."""
    chunks, size = [], 0
    while chunk := os.read(0, 1 << 16):
        size += len(chunk)
        if size <= MAX_PAYLOAD:
            chunks.append(chunk)
    return b"".join(chunks)


def client_record(
    client: str, data: bytes, *, connected_only: bool = False, prompts: bool = True
) -> "dict | None":
    """The record of one hook call by a client, or None if it is not ours to record."""
    from .dialects import DIALECTS, borrower, has_own_hook, translate
    from .edits import edits_of
    from .payloads import cut

    try:
        payload = loads(data)
    except ValueError:
        payload = None
    borrowed = borrower(payload) if client == "claude" and isinstance(payload, dict) else None
    client = borrowed or client
    if client == "cursor":
        os.write(1, b"{}\n")  # it may take silence for a fault. This decides nothing
    if not isinstance(payload, dict):
        return {"type": "hook", "client": client, "unreadable": len(data)}
    if client in DIALECTS:
        payload = translate(client, payload)
    cwd = payload["cwd"] if isinstance(payload.get("cwd"), str) else os.getcwd()
    checkout = find_checkout(_command_folder(payload, cwd))
    if borrowed and has_own_hook(borrowed, checkout and checkout.root):
        return None
    algorithm = checkout.object_format() if checkout else "sha1"
    edits = edits_of(payload, algorithm)
    paths = [os.path.normpath(os.path.join(cwd, edit["path"])) for edit in edits]
    if connected_only and not _concerns_us(checkout, cwd, paths):
        return None
    line = ancestors()
    agent, run = given_identity(client, line)
    kept = cut(payload, prompts=prompts)
    record = {
        "type": "hook",
        "client": client,
        "payload": redact_value(kept) if may_hold_secret(dumps(kept).encode()) else kept,
        "agent": agent,
        "run": run,
        "pids": [process.id for process in line],
        "client_pid": client_process(client, line),
    }
    if checkout:
        record["worktree"], record["git_folder"] = checkout.root, checkout.common_dir
        record["head"], record["branch"] = checkout.head()
    if edits:
        record["files"] = _blob_ids(paths, checkout, algorithm)
        if payload.get("hook_event_name") in _POST_TOOL:
            record["edits"] = edits
    return record


def _command_folder(payload: dict, cwd: str) -> str:
    given = payload.get("tool_input")
    folder = given.get("dir_path") or given.get("workdir") if isinstance(given, dict) else None
    return os.path.join(cwd, folder) if isinstance(folder, str) else cwd


def _concerns_us(checkout: "Checkout | None", cwd: str, paths: "list[str]") -> bool:
    """A session that began in a connected repository stays on record when it changes folder."""
    if checkout and checkout.is_connected():
        return True
    if not os.path.isdir(cwd):
        return True  # the worktree was removed under the session, and there is no telling whose it was
    # Gemini and Cursor set Claude's name too.
    began = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("COPILOT_PROJECT_DIR")
    places = [cwd, *paths, began or cwd]
    return any(found.is_connected() for found in map(find_checkout, places) if found)


def _blob_ids(paths: "list[str]", checkout: "Checkout | None", algorithm: str) -> "dict[str, str | None]":
    """None stands for a file that is absent. Left out is one that is too large or cannot be read,
    or that a link in the checkout leads to."""
    from .hashes import blob_id

    ids: dict[str, str | None] = {}
    for path in paths:
        if "\0" in path or len(path) > MAX_PATH or (checkout and _leads_out(path, checkout.root)):
            continue
        content = read_file(path, MAX_HASHED_FILE + 1)
        if content is not None and len(content) <= MAX_HASHED_FILE:
            ids[path] = blob_id(content, algorithm)
        elif not os.path.lexists(path):
            ids[path] = None
    return ids


def _leads_out(path: str, root: str) -> bool:
    return is_within(path, root) and not is_within(os.path.realpath(path), root)


def git_record(hook: str, arguments: "list[str]", data: bytes) -> "dict | None":
    """The record of one git hook, run at the top of the working tree."""
    git_dir = os.environ.get("GIT_DIR")
    checkout = Checkout(os.getcwd(), os.path.abspath(git_dir)) if git_dir else find_checkout(".")
    if checkout is None or (hook == "post-merge" and arguments[:1] == ["1"]):
        return None  # a squash merge makes no commit
    head, branch = checkout.head()
    record = {"type": "git", "hook": hook, "head": head, "branch": branch}
    record.update(worktree=checkout.root, git_folder=checkout.common_dir, moves=checkout.moves(_RECENT_MOVES))
    git = next((process for process in ancestors() if process.name == "git"), None)
    if (
        arguments == ["rebase"] and not data.strip()
    ):  # pre-commit keeps the input from the hook that it displaced
        data = read_file(f"{checkout.git_dir}/rebase-merge/rewritten-list") or b""
    lines = [line.split() for line in data.decode(errors="replace").splitlines()]
    if hook == "post-rewrite":
        record["rewrite"] = arguments[0] if arguments else None
        record["rewrites"] = [words[:2] for words in lines if len(words) > 1]
    elif hook == REF_HOOK:
        moved = next((words[:2] for words in lines if words[2:] in (["HEAD"], [f"refs/heads/{branch}"])), [])
        reasons = [move[2] for move in record["moves"] if move[:2] == moved]
        # With the reflog turned off, only the command can tell.
        reason = reasons[-1] if reasons else "commit" if git and "commit" in git.words() else ""
        if len(set(moved)) < 2 or reason.partition(" ")[0] not in _MAKING or reason.endswith(_NOT_MAKING):
            return None
        record["head"], record["moves"] = moved[1], [[*moved, reason]]
    record.update(local_agent(), picked=checkout.picked(), git_pid=git and git.id)
    return record
