"""Commit objects, and walks over them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..schemas.surrogates import without_surrogates
from .runner import GitError, Objects, decode, lines

_MAX_OBJECT = 4 << 20
_LAST_SECOND = 253_402_300_799


class BrokenHistory(GitError):
    """A commit's parent is missing, and the clone is not shallow there."""


class Identity(NamedTuple):
    name: str
    email: str
    seconds: int | None


@dataclass(slots=True)
class RawCommit:
    id: str
    tree: str
    parents: list[str]
    """As the object has them, also at the edge of a shallow clone."""
    author: Identity
    committer: Identity
    message: str
    signature: bytes
    signed: bytes
    """The bytes that the signature covers."""


def walk(
    objects: Objects, tips: Iterable[str], known: Iterable[str] = (), limit: int | None = None
) -> dict[str, list[str]]:
    """The commits that `tips` reach and `known` do not, with their parents: newest first, parents last."""
    wanted = list(tips)
    if not wanted:
        return {}
    order = "--date-order" if limit is None else f"--max-count={limit}"
    names = lines([*wanted, *(f"^{commit}" for commit in known)])
    # A tip that we saw earlier may have been pruned since.
    rows = objects.records("rev-list", order, "--parents", "--ignore-missing", "--stdin", stdin=names)
    try:
        return {ids[0]: ids[1:] for row in rows if (ids := row.decode().split())}
    except GitError as error:
        if "traverse parents" in str(error) or "revision walk setup failed" in str(error):
            raise BrokenHistory(str(error)) from None
        raise


def merge_base(objects: Objects, commits: Sequence[str]) -> str | None:
    return objects.text("merge-base", "--octopus", *commits, ok=(0, 1, 128)) or None


def peel(objects: Objects, ids: Sequence[str]) -> dict[str, str]:
    """The commit behind each id that is a commit or a tag of one."""
    if not ids:
        return {}
    answers = objects.records("cat-file", "--batch-check", stdin=lines([f"{id}^{{commit}}" for id in ids]))
    words = (answer.decode().split() for answer in answers)
    return {id: said[0] for id, said in zip(ids, words, strict=True) if said[1] == "commit"}


def read_commits(objects: Objects, ids: Sequence[str]) -> Iterator[RawCommit]:
    return (parse_commit(id, content) for id, content in objects.read(ids, _MAX_OBJECT))


def parse_commit(id: str, content: bytes) -> RawCommit:
    head, gap, body = content.partition(b"\n\n")
    headers: dict[bytes, bytes] = {}
    parents: list[str] = []
    unsigned: list[bytes] = []
    signature: list[bytes] = []
    ours = b"gpgsig" if len(id) == 40 else b"gpgsig-sha256"
    name = b""
    for number, line in enumerate(head.split(b"\n")):
        if line[:1] == b" ":
            value = line[1:]
        else:
            name, _, value = line.partition(b" ")
            headers.setdefault(name, value)
            # Git reads parents only straight after the tree.
            if name == b"parent" and number == len(parents) + 1:
                parents.append(decode(value))
        if name == ours:
            signature.append(value)
        elif not name.startswith(b"gpgsig"):
            unsigned.append(line)
    encoding = _codec(decode(headers.get(b"encoding", b"utf-8")))
    return RawCommit(
        id=id,
        tree=decode(headers.get(b"tree", b"")),
        parents=parents,
        author=_identity(headers.get(b"author", b""), encoding),
        committer=_identity(headers.get(b"committer", b""), encoding),
        message=_text(body, encoding),
        signature=b"\n".join(signature),
        signed=b"\n".join(unsigned) + gap + body if signature else b"",
    )


def _identity(line: bytes, encoding: str) -> Identity:
    name, _, rest = line.partition(b"<")
    email = rest.partition(b">")[0]
    stamp = next(iter(rest.rpartition(b">")[2].split()), b"")
    seconds = int(stamp) if stamp.isdigit() and len(stamp) <= 12 and int(stamp) <= _LAST_SECOND else None
    return Identity(_text(name, encoding).strip(), _text(email, encoding).strip(), seconds)


def _codec(name: str) -> str:
    """Python also knows codecs that are no character sets, and one of them takes quadratic time."""
    return "utf-8" if re.search("(?i)puny|idna|escape", name) or len(name) > 40 else name


def _text(raw: bytes, encoding: str) -> str:
    try:
        # Some codecs can yield lone surrogates, which JSON cannot hold.
        return without_surrogates(raw.decode(encoding))
    except (LookupError, ValueError):
        return raw.decode(errors="replace")
