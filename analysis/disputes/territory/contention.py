"""The files that parties meet in most."""

from collections import Counter, defaultdict
from itertools import groupby

from ....schemas.findings import Dispute
from ....schemas.territory import ContestedFile
from ....schemas.times import FOREVER
from ...index.context import SAME_REPO, Context

MOST_WRITES = 30_000
MOST_DISPUTES = 2000
"""The ranking reads the newest writes and disputes of the span, up to these numbers."""
_MOST_SCANNED = 10 * MOST_WRITES
"""How many writes of all repositories are searched for those of one."""


def contested_files(
    cx: Context, since: int | None, until: int | None, repo: str | None
) -> list[ContestedFile]:
    """Files ranked by their disputes, then by how often they passed from one party to another."""
    newest = (
        "SELECT path, repo, agent, session, at, seq, kind FROM writes WHERE at BETWEEN :since AND :until"
        f" ORDER BY at DESC, seq DESC LIMIT {_MOST_SCANNED}"
    )
    rows = cx.db.execute(
        f"SELECT path, repo, agent, session, at, seq FROM ({newest})"
        f" WHERE {SAME_REPO} AND kind != 'carried' LIMIT {MOST_WRITES}",
        {"since": since or -FOREVER, "until": until or FOREVER, "repo": repo},
    ).fetchall()
    named = {row[1] for row in rows} - {None}
    only = next(iter(named)) if len(named) == 1 else None
    parties = {who: cx.parties.name(*who) for who in {row[2:4] for row in rows}}
    hands: dict[tuple[str | None, str], list[tuple[str, int, int]]] = defaultdict(list)
    for path, name, agent, session, at, seq in rows:
        if party := parties[agent, session]:
            hands[name or only, path].append((party, at, seq))
    disputes: dict[tuple[str | None, str], list[Dispute]] = defaultdict(list)
    for dispute in cx.findings.select(Dispute, since=since, until=until, repo=repo, limit=MOST_DISPUTES):
        for path in dispute.paths if dispute.status != "false" and dispute.kind != "competing_claim" else ():
            disputes[dispute.repo or only, path].append(dispute)
    found = []
    for key in {*hands, *disputes}:
        writes, about = hands.get(key, []), disputes.get(key, [])
        turns = [next(run) for _, run in groupby(writes, key=lambda write: write[0])]
        if len(turns) < 2 and not about:
            continue
        shares = Counter(
            [party for party, _, _ in writes] + [party for one in about for party in one.parties]
        )
        found.append(
            ContestedFile(
                repo=key[0],
                path=key[1],
                disputes=len(about),
                turns=max(0, len(turns) - 1),
                writes=len(writes),
                parties=sorted(shares, key=lambda party: (-shares[party], party)),
                last_at=writes[0][1] if writes else about[0].at,
                evidence=sorted(seq for _, _, seq in turns[:10]) or about[0].evidence,
            )
        )
    return sorted(found, key=lambda file: (-file.disputes, -file.turns, -len(file.parties), file.path))
