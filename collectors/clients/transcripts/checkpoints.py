"""Imports the transcripts that a repository holds in Entire's checkpoints.

Anyone who can push can write them. So they come in as a plain import does, and are read only as transcripts
of this repository's sessions.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath

from ....gitio.runner import Git, Objects
from ....schemas.config import Config
from ....schemas.config.repos import RepoConfig
from ....schemas.delivery import Batch, Record, Reject
from ....schemas.errors import BadInput, TooLarge, TurfwatchError
from ....schemas.events import Json
from ....schemas.limits import MAX_DOCUMENT, size_text
from ....schemas.version import VERSION
from ...base import Collector, Setup
from ...documents import Document, is_packed
from ...elsewhere import SURVEYED, Elsewhere
from ...git.entire import Copy, new_copies, read_blob, stores
from ...places import Place, find_checkout
from ..batches import in_batches
from ..reading import Reading
from . import kind_of, records_of

_MOST_ABSENT = 1000
"""Absent objects that are remembered. When one turns up, all checkpoints are looked at again."""


class _OneRepository(Reading):
    """A transcript may name any folder of this machine. Only this repository's checkouts are looked into."""

    def __init__(self, config: Config, repo: RepoConfig) -> None:
        config = config.model_copy(update={"repos": [repo]})
        super().__init__(config, elsewhere=Elsewhere(config, repo=repo.name))
        self._name = repo.name

    def checkout(self, folder: str) -> Place | None:
        place = super().checkout(folder)
        return place if place and place.repo == self._name else None

    def of_folder(self, folder: str) -> Place:
        if folder not in self._folders:
            self._folders[folder] = self.checkout(folder) or self.elsewhere.place(folder)
        return self._folders[folder]


class CheckpointCollector(Collector):
    """The position holds each store's tip, the length of each session's longest copy, and what was absent.

    Another release may read more of the same transcripts, so it starts afresh.
    """

    interval = 10.0

    def __init__(self, setup: Setup, repo: RepoConfig) -> None:
        super().__init__(setup, f"import:entire:{repo.name}")
        self.repo, self._settings = repo.name, repo

    @cached_property
    def _git(self) -> Git:
        if not (checkout := find_checkout(self._settings.path)):
            raise BadInput(f"{self._settings.path} is not a git repository.")
        return Git(checkout.main)

    def poll(self, *, live: bool) -> Iterator[Batch]:
        if not find_checkout(self._settings.path):
            return  # the git collector says so
        if self.position.get("version", VERSION) != VERSION:
            yield Batch(self.source, position=dict.fromkeys(self.position))
        absent, tips = self.position.get("absent", []), stores(self._git)
        afresh = bool(absent and self._git.objects.sizes(absent))
        moved = {
            ref: (old, tip)
            for ref, tip in tips.items()
            if (old := None if afresh else self.position.get(f"store {ref}")) != tip
        }
        if moved:
            objects = self._git.objects
            copies, unlisted = new_copies(objects, moved)
            blobs = sorted({blob for copy in copies for blob in copy.chunks})
            sizes = objects.sizes(blobs, "blob")
            yield from self._batches(objects, self._longer(copies, sizes), sizes)
            still = {*(() if afresh else absent), *blobs} - sizes.keys()
            absent = sorted(still)[:_MOST_ABSENT]
            position: Json = {f"store {ref}": tip for ref, (_, tip) in moved.items() if ref not in unlisted}
            if position or afresh:
                yield Batch(self.source, position=position | {"absent": absent or None, "version": VERSION})
        self.missing = (
            "Some checkpoints' transcripts are not in this clone, and are not fetched." if absent else None
        )

    def _longer(self, copies: list[Copy], sizes: dict[str, int]) -> dict[str, list[Copy]]:
        """Each session's copies that are longer than any read before, the longest first."""
        found: dict[str, dict[tuple[str, ...], Copy]] = defaultdict(dict)
        for copy in copies:
            # What follows an absent chunk cannot be read without it.
            end = next((n for n, blob in enumerate(copy.chunks) if blob not in sizes), None)
            copy = copy._replace(chunks=copy.chunks[:end])
            if _length(copy, sizes) > self.position.get(f"session {copy.session}", 0):
                found[copy.session].setdefault(copy.chunks, copy)
        return {
            session: sorted(distinct.values(), key=lambda copy: -_length(copy, sizes))
            for session, distinct in found.items()
        }

    def _batches(
        self, objects: Objects, sessions: dict[str, list[Copy]], sizes: dict[str, int]
    ) -> Iterator[Batch]:
        if not sessions:
            return
        reading, done = _OneRepository(self.setup.config, self._settings), {}
        starts = reading.elsewhere.survey(_heads(objects, sessions))
        # Oldest first: what a resumed copy shares with its original goes to the first one read.
        order = sorted(sessions, key=lambda one: (starts.get(one, 0), _length(sessions[one][0], sizes)))

        def records() -> Iterator[Record | Reject]:
            for number, session in enumerate(order):
                self.setup.progress(f"Reading the checkpoints of {self.repo}", number, len(order))
                for copy in sessions[session]:
                    try:
                        yield from self._read(objects, copy, sizes, reading)
                    except TurfwatchError as error:
                        yield Reject(copy.path, str(error))
                    except _UnknownClient:
                        reading.skipped["checkpoint transcript in a format that is not read"] += 1
                    else:
                        done[f"session {session}"] = _length(copy, sizes)
                        break

        for batch in in_batches(self.source, records(), reading):
            batch.position = done.copy()
            done.clear()
            yield batch

    def _read(
        self, objects: Objects, copy: Copy, sizes: dict[str, int], reading: Reading
    ) -> Iterator[Record | Reject]:
        transcript = None
        for number, blob in enumerate(copy.chunks):
            if sizes[blob] > MAX_DOCUMENT:
                raise TooLarge(f"is over {size_text(MAX_DOCUMENT)}, the limit for what is read whole")
            content = read_blob(objects, blob, MAX_DOCUMENT)
            if is_packed(content):
                raise BadInput("is compressed, so its size is not known")
            document = Document(f"{copy.path}.{number:03}" if number else copy.path, content=content)
            if transcript is None:
                if not (kind := kind_of(document.sample)):
                    raise _UnknownClient
                transcript = kind(reading, PurePath(f"{copy.session}.jsonl"))
            for one in records_of(document, transcript):
                if isinstance(one, Record):
                    one.event["repo"] = self.repo
                yield one


class _UnknownClient(Exception):
    """No reader recognises a transcript."""


def _length(copy: Copy, sizes: dict[str, int]) -> int:
    return sum(sizes[blob] for blob in copy.chunks)


def _heads(objects: Objects, sessions: dict[str, list[Copy]]) -> Iterator[Document]:
    for session, copies in sessions.items():
        try:
            yield Document(session, content=read_blob(objects, copies[0].chunks[0], SURVEYED))
        except TurfwatchError:
            continue  # reading it in full names the fault
