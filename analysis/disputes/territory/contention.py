"""Ranks the files that several parties write to."""

from collections import Counter, defaultdict
from itertools import groupby

from ....schemas.findings import Dispute
from ....schemas.territory import ContestedFile
from ....schemas.times import FOREVER
from ...facts.writes import original_writes
from ...index.context import Context

MOST_WRITES = 30_000
MOST_DISPUTES = 2000
"""The ranking reads the newest writes and disputes of the span, up to these numbers."""


def contested_files(
    cx: Context, since: int | None, until: int | None, repo: str | None
) -> list[ContestedFile]:
    """Files ranked by their disputes, then by how often they passed from one party to another."""
    writes = original_writes(cx, repo, since or -FOREVER, until or FOREVER, MOST_WRITES)
    named = {write.repo for write in writes} - {None}
    only = next(iter(named)) if len(named) == 1 else None
    parties = {who: cx.parties.name(*who) for who in {(write.agent, write.session) for write in writes}}
    writers: dict[tuple[str | None, str], list[tuple[str, int, int]]] = defaultdict(list)
    for write in writes:
        if party := parties[write.agent, write.session]:
            writers[write.repo or only, write.path].append((party, write.at, write.seq))
    disputes: dict[tuple[str | None, str], list[Dispute]] = defaultdict(list)
    for dispute in cx.findings.select(Dispute, since=since, until=until, repo=repo, limit=MOST_DISPUTES):
        for path in dispute.paths if dispute.status != "false" and dispute.kind != "competing_claim" else ():
            disputes[dispute.repo or only, path].append(dispute)
    found = []
    for key in {*writers, *disputes}:
        writes, about = writers.get(key, []), disputes.get(key, [])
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
