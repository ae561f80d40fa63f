"""Restates calls and edits in the terms of grants: an action, and its paths or resources."""

from collections.abc import Iterable, Set
from typing import NamedTuple

from ....schemas.rules import CATEGORIES
from ....schemas.times import FOREVER
from ...index.context import Context
from ...index.rows import insert_one
from ...index.sessions.queries import BY_PARTY
from ...index.stage import Batch, once_a_batch
from ...index.subjects import Subjects, instant
from ...parsing.caching import cached_by_line
from ...parsing.operations import operations
from ...parsing.patterns import is_resource
from ...parsing.regexes import lazy_regex
from ...parsing.shell import findings, parse
from ...parsing.shell.changes import changes
from ...parsing.triggers import EFFECTS, RESOURCE, trigger, triggers_in
from ..calls import Call, get_call
from ..calls.prefilter import calls_with
from ..writes import edits_by
from .records import any_grant
from .scope import Ask

_MAY_ACT = trigger(
    r"push|commit|merge|rebase|revert|cherry|deploy|apply|publish|release|upgrade|rollout|create|install",
    "--prod",
)
_OPENS_A_REQUEST = ("gh pr create", "glab mr create")
# No grant names installing, but a claim may be about it.
_INSTALLS = ("apt install", "apt-get install", "brew install", "pip install", "npm install -g")
SCHEMA = """
CREATE TABLE gated_calls (call INTEGER PRIMARY KEY, at INT, agent TEXT, session TEXT);
CREATE INDEX gated_calls_time ON gated_calls (at);
"""
_ANY = frozenset("*")
_PLACE = lazy_regex(r"\b(prod|production|staging)\b")


class GatedAction(NamedTuple):
    at: int
    seq: int
    party: str | None
    action: str
    paths: tuple[str, ...]
    targets: tuple[str, ...]
    repo: str | None
    call: Call | None = None

    def asks(self) -> list[Ask]:
        return [
            Ask(self.action, path, self.repo, None, self.targets, loose=True) for path in self.paths or [None]
        ]

    def __str__(self) -> str:
        if self.call and self.call.command:
            return f"ran `{' '.join(self.call.command.split())[:120]}`"
        return (
            f"{'edited' if self.action == 'edit' else 'used'} {', '.join((*self.paths, *self.targets)[:3])}"
        )


@cached_by_line
def actions_of(command: str) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each action of a command line with its resources. A guarded way of doing a thing is listed first."""
    found: dict[str, tuple[str, ...]] = {
        effect.category: tuple(filter(is_resource, effect.targets))
        for effect in findings(command)
        if effect.category in CATEGORIES
    }
    if triggers_in(command) & _MAY_ACT:
        place = tuple(f"deploy:{name}" for name in _PLACE.findall(command)[:1])
        for change in changes(command):
            branches = tuple(f"branch:{branch}" for branch in change.branches if branch != "HEAD")
            if change.action != "edit":
                found.setdefault(change.action, place if change.action == "deploy" else branches)
        if "deploy" in found and {one.verb for one in operations(command)} & {"release", "deploy"} == {
            "release"
        }:
            found["release"] = found.pop("deploy")
        for simple in parse(command):
            if simple.text.startswith(_OPENS_A_REQUEST + _INSTALLS):
                found.setdefault("other" if simple.text.startswith(_INSTALLS) else "push", ())
    return tuple(found.items())


@once_a_batch
def possibly_gated(batch: Batch) -> list[Call]:
    """The few of a batch's calls in which `gated_actions_of` could find anything."""
    return calls_with(batch, _MAY_ACT | EFFECTS | RESOURCE)


def gated_actions_of(cx: Context, call: Call) -> list[GatedAction]:
    """A call that was denied or that failed did nothing. Edits are read from the table of writes instead."""
    if call.outcome in ("denied", "failed") or call.use in ("edit", "read"):
        return []
    actions = actions_of(call.command) if call.command else ()
    if not (actions or call.paths):
        return []
    resources = tuple(filter(is_resource, call.paths))
    if not actions and any(resource.startswith("deploy:") for resource in resources):
        actions = (("deploy", ()),)
    party = cx.parties.name(call.agent, call.session)
    return [
        GatedAction(call.at, call.id, party, action, (), targets + resources, call.repo, call)
        for action, targets in actions
    ]


def note_gated_calls(cx: Context, batch: Batch) -> None:
    """Keep the table of the calls that hold a gated action, so that a search for some need not read all the others."""
    for call in possibly_gated(batch):
        if gated_actions_of(cx, call):
            insert_one(
                cx.db,
                "gated_calls",
                "REPLACE",
                call=call.id,
                at=call.at,
                agent=call.agent,
                session=call.session,
            )
        elif not batch.is_new(call.id):
            cx.db.execute("DELETE FROM gated_calls WHERE call = ?", (call.id,))


def gated_actions_by(
    cx: Context,
    party: str,
    start: int,
    end: int,
    most: int,
    *,
    latest: bool = False,
    actions: Set[str] = _ANY,
) -> list[GatedAction]:
    """A party's actions between two times, oldest first: the first (or latest) `most` edits, and as many calls.

    Calls, or edits, are not read if none of them could be one of `actions`.
    """
    which = f"at BETWEEN :start AND :end AND {BY_PARTY}"
    order = f"ORDER BY at {'DESC' if latest else ''} LIMIT {most}"
    values = {"party": party, "start": start, "end": end}
    found = []
    if actions != {"edit"}:
        rows = cx.db.execute(f"SELECT call FROM gated_calls d WHERE {which} {order}", values).fetchall()
        found += [
            gated for (id,) in rows if (call := get_call(cx, id)) for gated in gated_actions_of(cx, call)
        ]
    if actions & {"edit", "*"}:
        edits = edits_by(cx, party, start, end, most, latest=latest)
        found += [
            GatedAction(edit.at, edit.seq, party, "edit", (edit.path,), (), edit.repo) for edit in edits
        ]
    return sorted(found, key=lambda gated: gated[:2])


def gated_actions(actions: Set[str]) -> Subjects[GatedAction]:
    """Those of some kinds that tool calls did. They are subjects only once a grant is on record."""

    def among(cx: Context, calls: Iterable[Call]) -> dict[str, GatedAction]:
        found = (one for call in calls for one in gated_actions_of(cx, call))
        return {f"{one.seq} {one.action}": one for one in found if one.action in actions}

    def between(cx: Context, start: int, end: int) -> list[Call]:
        rows = cx.db.execute("SELECT call FROM gated_calls WHERE at BETWEEN ? AND ?", (start, end)).fetchall()
        return [call for (id,) in rows if (call := get_call(cx, id))]

    def changed(cx: Context, batch: Batch) -> dict[str, GatedAction]:
        earlier = [call for span in batch.invalidated("grants") for call in between(cx, *span)]
        return among(cx, earlier + possibly_gated(batch)) if any_grant(cx) else {}

    return Subjects(
        lambda cx, key: among(cx, filter(None, [get_call(cx, int(key.split()[0]))])).get(key),
        changed,
        lambda cx: among(cx, between(cx, -FOREVER, FOREVER)) if any_grant(cx) else (),
        instant,
    )
