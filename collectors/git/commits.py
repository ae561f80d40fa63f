"""Turns commits into `commit` events, many to each run of git."""

from collections.abc import Collection, Iterator, Sequence

from ...gitio.commits import Identity, RawCommit, read_commits
from ...gitio.diffs import ChangedFile, Span, changes, with_renames
from ...gitio.runner import Objects
from ...schemas.git import CommitEvent, Person
from ...schemas.times import SECOND, iso
from ..texts import decode
from .files import Differ, bound, diffed, file_records, patch_id, remarks_in
from .merges import Merge
from .signatures import read_signature

CODEOWNERS = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
"""Only the first that exists is in force."""
MAX_MESSAGE = 64_000
MAX_PARENTS = 64

_MAX_CODEOWNERS = 3_000_000  # GitHub ignores a larger one
_KEPT_CODEOWNERS = 512_000
_MAX_NAME = 200
_EVENTS_AT_ONCE = 1_000
_COMMITS_AT_ONCE = 4_000
_FILES_AT_ONCE = 10_000
"""Each run of git unpacks the files' chains of deltas anew, so fewer runs cost less."""


class CommitReader:
    def __init__(self, objects: Objects, shallow: Collection[str] = (), *, history: bool = False) -> None:
        """In `history` we keep no comments, and do not ask what merges threw away: that
        takes several runs of git."""
        self._objects = objects
        self._shallow = shallow
        self._history = history
        self._differ = Differ(objects, remarks=not history)

    def events(self, ids: Sequence[str]) -> Iterator[list[CommitEvent]]:
        """The events of some commits, in order, a bounded number of files at a time."""
        for start in range(0, len(ids), _COMMITS_AT_ONCE):
            yield from self._read(ids[start : start + _COMMITS_AT_ONCE])

    def _read(self, ids: Sequence[str]) -> Iterator[list[CommitEvent]]:
        commits = list(read_commits(self._objects, ids))
        found = self._changes([commit for commit in commits if commit.id not in self._shallow])
        group: list[RawCommit] = []
        files = 0
        for commit in commits:
            group.append(commit)
            files += len(found.get(_spans(commit)[0], ()))
            if files >= _FILES_AT_ONCE or commit is commits[-1]:
                events = self._describe(group, found)
                yield from (events[n : n + _EVENTS_AT_ONCE] for n in range(0, len(events), _EVENTS_AT_ONCE))
                group, files = [], 0

    def _changes(self, commits: list[RawCommit]) -> dict[Span, list[ChangedFile]]:
        trees = self._objects.sizes([commit.tree for commit in commits])  # a partial clone may have none
        commits = [commit for commit in commits if commit.tree in trees]
        found = changes(self._objects, list(dict.fromkeys(span for c in commits for span in _spans(c))))
        unsure = [
            c for c in commits if len(c.parents) < 2 or ((m := _merge(c, found)) and m.may_hide_renames)
        ]
        again = {span: found[span] for commit in unsure for span in _spans(commit) if span in found}
        return found | with_renames(self._objects, again)

    def _describe(self, commits: list[RawCommit], found: dict[Span, list[ChangedFile]]) -> list[CommitEvent]:
        merges = {commit.id: merge for commit in commits if (merge := _merge(commit, found))}
        plain = {c.id: found[span] for c in commits if len(c.parents) < 2 and (span := _spans(c)[0]) in found}
        wanted = [*map(diffed, plain.values()), *(merge.to_compare() for merge in merges.values())]
        self._differ.read(file for files in wanted for file in files)
        events = []
        for commit in commits:
            event = _header(commit)
            if merge := merges.get(commit.id):
                event.update(merge.describe(self._differ))
            elif files := plain.get(commit.id):
                event["files"] = file_records(self._differ, files)
                event["patch_id"] = patch_id(self._differ, files)
                if not self._history and (remarks := remarks_in(self._differ, files)):
                    event["comments"] = remarks
            elif files is None:
                cut = commit.id in self._shallow
                event["incomplete"] = (
                    "its parent is not in this shallow clone"
                    if cut
                    else "its files are not in this clone, or are too many"
                )
            if lost := bound(event.get("files", [])):
                event["incomplete"] = lost
            if not event.get("files"):
                event.pop("files", None)
            events.append(event)
        for commit, event in zip(commits, events, strict=True):
            if (
                not self._history
                and commit.id in merges
                and (lines := merges[commit.id].discarded(self._differ))
            ):
                event["discarded"] = lines
            files = found.get(_spans(commit)[0], ())
            if commit.id in self._shallow or any(
                f.path in CODEOWNERS or f.old_path in CODEOWNERS for f in files
            ):
                event["codeowners"] = self._codeowners(commit.id)
        return events

    def _codeowners(self, commit: str) -> dict[str, str]:
        sizes = self._objects.sizes([f"{commit}:{path}" for path in CODEOWNERS], "blob")
        name = next(iter(sizes), None)
        if name is None or sizes[name] >= _MAX_CODEOWNERS:
            return {}
        content = dict(self._objects.read([name], _KEPT_CODEOWNERS)).get(name, b"")
        text = decode(content)
        return {
            "path": name.partition(":")[2],
            "text": text if len(content) == sizes[name] else text.rpartition("\n")[0],
        }


def _spans(commit: RawCommit) -> list[Span]:
    return [(parent, commit.id) for parent in commit.parents[:MAX_PARENTS]] or [(None, commit.id)]


def _merge(commit: RawCommit, found: dict[Span, list[ChangedFile]]) -> Merge | None:
    spans = _spans(commit)
    whole = 1 < len(commit.parents) <= MAX_PARENTS and all(span in found for span in spans)
    return Merge(commit, [found[span] for span in spans]) if whole else None


def _header(commit: RawCommit) -> CommitEvent:
    message = commit.message.rstrip().replace("\r\n", "\n")
    if len(message) > MAX_MESSAGE:  # trailers are at the end
        message = f"{message[: MAX_MESSAGE // 2]}\n[…]\n{message[-MAX_MESSAGE // 2 :]}"
    committer = _person(commit.committer)
    event = CommitEvent(
        kind="commit",
        id=commit.id,
        commit=commit.id,
        parents=commit.parents[:MAX_PARENTS],
        author=_person(commit.author),
        committer=committer,
        message=message,
    )
    if time := committer.pop("time", None):
        event["time"] = time
    if commit.signature:
        event["signature"] = read_signature(commit.signature, commit.signed)
    return event


def _person(who: Identity) -> Person:
    person = Person(name=who.name[:_MAX_NAME], email=who.email[:_MAX_NAME])
    if who.seconds is not None:
        person["time"] = iso(who.seconds * SECOND)
    return person
