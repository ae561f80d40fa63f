"""What rules judge. A fact offers its rows as `Subjects`, and the engine asks which of them to judge again."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ...schemas.config import Config
from ...schemas.findings import Finding
from ...schemas.times import FOREVER
from .context import Context
from .spans import Span
from .stage import Batch

T = TypeVar("T")
F = TypeVar("F", bound=Finding)


@dataclass(frozen=True)
class Subjects(Generic[T]):
    """Things of one kind, each known by a key."""

    load: Callable[[Context, str], T | None]
    """None for a key that is no subject, or no longer one."""
    changed: Callable[[Context, Batch], Iterable[str] | Mapping[str, T | None]]
    """The keys that a batch adds or changes. A mapping gives the subjects too, which saves loading them."""
    every: Callable[[Context], Iterable[str]]
    """All keys. They are asked for only when a rule, or its settings, have changed."""
    span: Callable[[T], Span] | None = None
    """With this, a subject is also judged again whenever anything changes within its span of time."""
    call_of: Callable[[Any], int] | None = None
    """For a subject that is a list: the call behind an item, which a rule's `except_command` may take out."""
    follows_rules: bool = False
    """They are derived from other rules' alerts."""


def instant(subject: Any) -> Span:
    """The span of a subject that has an `at`."""
    return subject.at, subject.at


def marked(topic: str) -> Callable[[Context, Batch], list[str]]:
    """`Subjects.changed`, for keys that a stage marks as changed under a topic."""
    return lambda _, batch: [str(key) for key in batch.changed(topic)]


def selected(query: str) -> Callable[[Context], list[str]]:
    """`Subjects.every`, for keys that a query lists."""
    return lambda cx: [str(row[0]) for row in cx.db.execute(query)]


def findings_where(model: type[F], test: Callable[[F], object] = bool) -> Subjects[F]:
    """The standing findings of one type that pass a test, by id."""

    def kept(finding: Finding | None) -> F | None:
        return (
            finding
            if isinstance(finding, model) and finding.status != "withdrawn" and test(finding)
            else None
        )

    return Subjects(
        lambda cx, id: kept(cx.findings.get(id)),
        lambda _, batch: {id: kept(finding) for id, finding in batch.changed(model.TYPE).items()},
        lambda cx: cx.findings.ids(model),
        instant,
    )


@dataclass(frozen=True)
class Timeline(Generic[T]):
    """Things that are too many to judge one by one, such as calls. A rule picks its subjects with `where`."""

    key: Callable[[T], str]
    load: Callable[[Context, str], T | None]
    new: Callable[[Context, Batch], Iterable[T]]
    """Those that a batch adds or changes."""
    between: Callable[[Context, int, int], Iterable[T]]
    span: Callable[[T], Span] = instant

    def where(
        self, test: Callable[[Context, T], object], needs: Callable[[Config], object] = bool
    ) -> Subjects[T]:
        """Those that pass a test, which must be cheap and may rest only on the thing itself and the settings.

        `needs` says whether any can pass under the settings.
        """

        def load(cx: Context, key: str) -> T | None:
            found = self.load(cx, key) if needs(cx.config) else None
            return found if found and test(cx, found) else None

        def keys(cx: Context, found: Iterable[T]) -> list[str]:
            return [self.key(one) for one in found if test(cx, one)]

        return Subjects(
            load,
            lambda cx, batch: keys(cx, self.new(cx, batch)) if needs(cx.config) else [],
            lambda cx: keys(cx, self.between(cx, -FOREVER, FOREVER)) if needs(cx.config) else [],
            self.span,
        )
