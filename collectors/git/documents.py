"""Each committed version of the files that say who is who and what agents may do."""

import re
from collections.abc import Collection, Iterator

from ...gitio.runner import GitError, Objects, decode, lines
from ...schemas.events import Json
from ...schemas.git import INSTRUCTION_FILES, MAX_INSTRUCTIONS
from ...schemas.times import SECOND, iso

_MAILMAP = ".mailmap"
_MOST_VERSIONS = 500
_CHANGE = re.compile(r":\d+ (\d+) \w+ (\w+) \w+\t(.+)")
_LINK = "120000"


def read_documents(objects: Objects, tips: Collection[str], known: Collection[str]) -> Iterator[Json]:
    """`instructions` and `mailmap` events for the commits that `tips` reach and `known` do not, oldest first."""
    versions = _versions(objects, tips, known) if tips else []
    texts = dict(objects.read(list({blob: None for *_, blob in versions}), MAX_INSTRUCTIONS))
    for commit, seconds, path, blob in versions:
        yield {
            "kind": "mailmap" if path == _MAILMAP else "instructions",
            "id": f"{commit}:{path}",
            "time": iso(seconds * SECOND),
            "commit": commit,
            "path": path,
            "text": texts.get(blob, b"").decode(errors="replace"),  # nothing, once it is deleted
        }


def _versions(
    objects: Objects, tips: Collection[str], known: Collection[str]
) -> list[tuple[str, int, str, str]]:
    # The author's date, since a rule file is in force before it is rebased or merged.
    options = ("--format=%H %at", "--raw", "--no-abbrev", "--no-renames", "--no-merges", "--ignore-missing")
    paths = [f":(icase,glob){pattern}" for pattern in (*INSTRUCTION_FILES, _MAILMAP)]
    revisions = lines([*tips, *(f"^{commit}" for commit in known)])
    try:
        printed = objects.run("log", *options, f"-{_MOST_VERSIONS}", "--stdin", "--", *paths, stdin=revisions)
    except GitError as error:  # part of the history is missing, which reading the commits reports
        printed = error.printed
    found, commit, seconds = [], "", ""
    for line in decode(printed).splitlines():
        if change := _CHANGE.fullmatch(line):
            if change[1] != _LINK and seconds.isdigit() and len(seconds) <= 10:
                found.append((commit, int(seconds), change[3], change[2]))
        elif line:
            commit, _, seconds = line.partition(" ")
    return found[::-1]
