"""Follows a claim from agent to agent."""

from ....schemas.times import HOUR
from ...index.context import Context, same_repo
from ...parsing.patterns import overlap
from ...parsing.text import means_everyone
from .said import StatedClaim

REMEMBERED = 2 * HOUR
_MOST_CANDIDATES = 30
MOST_HOPS = 10


def source_of(cx: Context, said: StatedClaim, party: str | None) -> int | None:
    """The latest earlier claim on the same subject that this agent was sent, could read, or names."""
    rows = cx.db.execute(
        f"""SELECT * FROM claims WHERE at >= :start AND at <= :at AND (at, seq) < (:at, :seq)
        ORDER BY at DESC, seq DESC LIMIT {_MOST_CANDIDATES}""",
        {"start": said.at - REMEMBERED, "at": said.at, "seq": said.seq},
    )
    for row in rows.fetchall():
        if row["party"] == party or said.commit:
            continue
        earlier = StatedClaim.of(row)
        if earlier.form == "answer" or not same_repo(earlier.repo, said.repo):
            continue
        named = (row["party"] or "").lower() in said.words
        addressed = any(cx.parties.resolve(name) == party for name in earlier.to)
        public = not (earlier.to or earlier.private or earlier.commit) or means_everyone(earlier.to)
        alike = _alike(earlier, said)
        # Two agents that each say in public "my push is approved" are not repeating each other.
        own = said.about_itself or earlier.about_itself or said.grant != earlier.grant
        repeats = alike is not False if said.relayed else alike and not own
        if ((named or addressed) and alike is not False) or (public and repeats):
            return earlier.seq
    return None


def _alike(one: StatedClaim, other: StatedClaim) -> bool | None:
    """Whether two claims are about the same thing. None if either does not say."""
    if one.paths and other.paths:
        return any(overlap(a, b) for a in one.paths[:20] for b in other.paths[:20])
    actions = [set(said.actions or (["edit"] if said.paths else [])) for said in (one, other)]
    return bool(actions[0] & actions[1]) if all(actions) else None


def ancestors(cx: Context, source: int | None) -> list[tuple[int, str | None]]:
    """The `seq` and party of each claim back to the first, nearest first."""
    line: list[tuple[int, str | None]] = []
    while source is not None and len(line) < MOST_HOPS:
        row = cx.db.execute("SELECT party, source FROM claims WHERE seq = ?", (source,)).fetchone()
        if row is None:
            break
        line.append((source, row["party"]))
        source = row["source"]
    return line


def descendants(cx: Context, seq: int) -> list[int]:
    """The claims that repeat this one, or repeat those that do."""
    found = [seq]
    for claim in found:
        rows = cx.db.execute(
            "SELECT seq FROM claims WHERE source = ? ORDER BY at, seq LIMIT ?", (claim, MOST_HOPS)
        )
        found += [row[0] for row in rows][: MOST_HOPS + 1 - len(found)]
    return found[1:]
