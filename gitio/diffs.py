"""What changed between commits: first which files, then which lines.

`git log -p` would do both, but it dies at the first blob that a partial clone lacks. Listing files needs
no blob. The pairs of blobs that are present and of a sensible size are then compared in one run.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..schemas.git import Hunk
from .runner import GitError, Objects, decode, lines

MAX_BLOB = 8 << 20
"""A larger file is not compared."""

Span = tuple[str | None, str]
"""An old commit and a new one. The old one is None if the new one has no parent."""
Pair = tuple[str | None, str | None]
"""A blob before and after."""

_SNIFFED = 8000
"""Git calls a file binary if this many of its first bytes hold a NUL."""
_SUBMODULE = b"160000"
_HUNK = re.compile(rb"(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@[^\n]*")
# Blanks in place of - and +, so that they go with the white space that line hashes ignore.
_PATCH_OPTIONS = (
    *("-p", "-U0", "--no-renames", "--full-index"),
    *("--output-indicator-old=\t", "--output-indicator-new= "),
)
_NO_NEWLINE = b"\n\\ No newline at end of file"


class ChangedFile(NamedTuple):
    path: str
    old_path: str | None
    before: str | None
    after: str | None
    submodule: bool

    @property
    def pair(self) -> Pair:
        return self.before, self.after


@dataclass(slots=True)
class Patch:
    size: int
    """Of the larger of the two blobs."""
    hunks: list[Hunk] = field(default_factory=list)
    removed_text: bytes = b""
    added_text: bytes = b""
    """With `removed_text`: the lines of all hunks, each after a newline."""
    margin: int = 0
    """How many blanks git has put before each line."""

    @property
    def removed(self) -> list[bytes]:
        return [line[self.margin :] for line in self.removed_text.split(b"\n")[1:]]

    @property
    def added(self) -> list[bytes]:
        return [line[self.margin :] for line in self.added_text.split(b"\n")[1:]]


def changes(
    objects: Objects, spans: Sequence[Span], *, similar: bool = False
) -> dict[Span, list[ChangedFile]]:
    """The files that differ across each span. A span is left out if an object that it needs is missing.

    A file moved unchanged is always a rename. With `similar`, so is one moved and edited, which reads blobs.
    """
    found: dict[Span, list[ChangedFile]] = {}
    waiting = [spans]
    while waiting:
        if not (part := waiting.pop()):
            continue
        listed, whole = _list_changes(objects, part, similar)
        if whole and len(listed) == len(part):
            found.update(zip(part, listed, strict=True))
        elif len(part) > 1:
            # Git died at the first span that it did not print, or else passed over one without a word.
            at = len(part) // 2 if whole else min(len(listed), len(part) - 1)
            waiting += [part[at + 1 :], part[at : at + 1], part[:at]]
    return found


def _list_changes(
    objects: Objects, spans: Sequence[Span], similar: bool
) -> tuple[list[list[ChangedFile]], bool]:
    """What git listed, and whether it came to the end."""
    options = ("-r", "-z", "--raw", "--no-abbrev", "--root", "--always", "--ignore-submodules=none")
    renames = ("-M", "-l1000") if similar else ("-M100%",)
    request = lines([f"{new} {old}" if old else new for old, new in spans])
    try:
        output = objects.run(
            "diff-tree", *options, *renames, "--stdin", stdin=request, env={"GIT_FLUSH": "1"}
        )
    except GitError as error:
        return _parse_raw(error.printed), False
    return _parse_raw(output), True


def _parse_raw(output: bytes) -> list[list[ChangedFile]]:
    found: list[list[ChangedFile]] = []
    words = iter(output.split(b"\0")[:-1])
    for word in words:
        if word[:1] != b":":
            found.append([])
            continue
        old_mode, new_mode, before, after, status = word[1:].split()
        old_path = decode(next(words, b"")) if status[:1] == b"R" else None
        found[-1].append(
            ChangedFile(
                decode(next(words, b"")),
                old_path,
                None if status == b"A" else before.decode(),
                None if status == b"D" else after.decode(),
                _SUBMODULE in (old_mode, new_mode),
            )
        )
    return found


def with_renames(objects: Objects, found: dict[Span, list[ChangedFile]]) -> dict[Span, list[ChangedFile]]:
    """Look again, for files that were moved and edited, wherever one file came and another went."""
    blobs: dict[Span, list[str]] = {}
    for span, files in found.items():
        gone = [file.before for file in files if file.before and not file.after and not file.submodule]
        come = [file.after for file in files if file.after and not file.before and not file.submodule]
        if gone and come:
            blobs[span] = gone + come
    sizes = objects.sizes(list({blob for ids in blobs.values() for blob in ids}))
    readable = [span for span, ids in blobs.items() if all(blob in sizes for blob in ids)]
    return found | changes(objects, readable, similar=True)


def patches(objects: Objects, files: Sequence[ChangedFile]) -> Iterator[tuple[Pair, Patch]]:
    """The changed lines of each pair of blobs, but for those that are missing, binary or too large."""
    sizes = objects.sizes(list({blob for file in files for blob in file.pair if blob}), "blob")
    # A file's versions are stored as deltas of each other, so git unpacks them faster in a row.
    files = sorted(files, key=lambda file: file.path)
    pairs = list({file.pair: None for file in files if _fits(file, sizes)})
    yield from ((pair, Patch(0)) for pair in pairs if pair[0] == pair[1])
    yield from _whole_files(objects, [pair for pair in pairs if not all(pair)])
    yield from _compared(objects, [pair for pair in pairs if all(pair) and pair[0] != pair[1]], sizes)


def _whole_files(objects: Objects, pairs: list[Pair]) -> Iterator[tuple[Pair, Patch]]:
    """Most lines of a history come and go with their file, and for those there is nothing to compare."""
    created = {new for _, new in pairs}
    deleted = {old for old, _ in pairs}
    for blob, content in objects.read(list({old or new or "": None for old, new in pairs}), MAX_BLOB):
        if b"\0" in content[:_SNIFFED]:
            continue
        text = b"\n" + content.removesuffix(b"\n") if content else b""
        count = text.count(b"\n")
        if blob in created:
            yield (None, blob), Patch(len(content), [Hunk(0, 0, 0, count)] if count else [], b"", text)
        if blob in deleted:
            yield (blob, None), Patch(len(content), [Hunk(0, count, 0, 0)] if count else [], text, b"")


def _compared(objects: Objects, pairs: list[Pair], sizes: dict[str, int]) -> Iterator[tuple[Pair, Patch]]:
    if not pairs:
        return
    # Git compares many blobs at once only as trees. So build two, in a scratch store, with numbers for names.
    listings = (
        "".join(f"100644 blob {pair[side]}\t{n:07}\n" for n, pair in enumerate(pairs)) for side in (0, 1)
    )
    with tempfile.TemporaryDirectory(prefix="turfwatch-git-") as store:
        env = objects.writing_to(store)
        trees = [
            objects.run("mktree", "--missing", stdin=text.encode(), env=env).decode().strip()
            for text in listings
        ]
        output = objects.stream("diff-tree", *_PATCH_OPTIONS, *trees, env=env)
        for section in _sections(output):
            pair = pairs[int(section[:7])]
            if patch := _parse_patch(section, max(sizes[blob] for blob in pair if blob)):
                yield pair, patch


def _fits(file: ChangedFile, sizes: dict[str, int]) -> bool:
    return all(blob in sizes and sizes[blob] <= MAX_BLOB for blob in file.pair if blob)


def _sections(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """One file's patch at a time. No line of content can look like a header: each starts with a blank."""
    mark = b"\ndiff --git a/"
    held = bytearray(b"\n")
    for chunk in chunks:
        searched = max(len(held) - len(mark), 1)
        held += chunk
        while (end := held.find(mark, searched)) > 0:
            yield bytes(held[len(mark) : end])
            del held[:end]
            searched = 1
    if len(held) > 1:
        yield bytes(held[len(mark) : -1])


def _parse_patch(section: bytes, size: int) -> Patch | None:
    """With no context, a hunk is its removed lines and then its added ones, so no line is looked at alone."""
    head, *bodies = section.split(b"\n@@ -")
    if b"\nBinary files " in head:
        return None
    hunks, old, new = [], [], []
    for body in bodies:
        header = _HUNK.match(body)
        assert header
        old_at, removed, new_at, added = map(int, header.groups(b"1"))
        # An empty range names the line before it; any other names its first line.
        hunks.append(Hunk(old_at - (removed > 0), removed, new_at - (added > 0), added))
        body = body.removesuffix(_NO_NEWLINE)
        middle = body.find(b"\n ") if added else len(body)
        old.append(body[header.end() : middle].removesuffix(_NO_NEWLINE))
        new.append(body[middle:])
    return Patch(size, hunks, b"".join(old), b"".join(new), 1)


def tree_files(objects: Objects, old: str | None, new: str) -> list[ChangedFile]:
    """The files that differ between two commits, or with no old one, all the files of the new."""
    if old:
        return changes(objects, [(old, new)]).get((old, new), [])
    rows = (
        row.partition(b"\t") for row in objects.run("ls-tree", "-r", "-z", new, ok=(0, 1, 128)).split(b"\0")
    )
    return [
        ChangedFile(decode(path), None, None, about.split()[2].decode(), False)
        for about, _, path in rows
        if path
    ]


def is_executable(objects: Objects, commit: str, path: str) -> bool:
    return objects.run("ls-tree", commit, "--", f":(literal){path}").startswith(b"100755")


def diff_text(objects: Objects, span: Span, paths: Sequence[str], limit: int) -> tuple[str, list[str], bool]:
    """A patch for people to read, the files left out of it for want of their blobs, and
    whether it was cut."""
    files = changes(objects, [span]).get(span)
    if files is None:
        raise GitError(f"The files of commit {span[1][:12]} are not in the repository.")
    files = [file for file in files if not paths or file.path in paths or file.old_path in paths]
    sizes = objects.sizes([blob for file in files for blob in file.pair if blob])
    absent = [file for file in files if not file.submodule and not _fits(file, sizes)]
    if len(absent) == len(files):
        return "", [file.path for file in absent], False
    chosen = [f":(literal){path}" for file in files if paths for path in (file.path, file.old_path) if path]
    chosen += [f":(literal,exclude){path}" for file in absent for path in (file.path, file.old_path) if path]
    ends = [span[0], span[1]] if span[0] else ["--root", span[1]]
    options = ("-p", "-M", "--no-commit-id", "--ignore-submodules=none")
    text = bytearray()
    for chunk in objects.stream("diff-tree", *options, *ends, "--", *chosen):
        text += chunk
        if len(text) > limit:
            break
    return text[:limit].decode(errors="replace"), [file.path for file in absent], len(text) > limit
