"""The ownership map at a time. Declared territory outranks CODEOWNERS, which outranks who wrote the surviving lines."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

from ....schemas.findings import Dispute
from ....schemas.territory import Holding, Plot, Tenure, TerritoryMap
from ....schemas.times import DAY, FOREVER
from ...facts.commits import codeowners_at, repos, surviving_lines
from ...facts.writes import first_write_at, latest_writes
from ...index.context import Context, same_repo
from ...parsing.patterns import covers, is_resource, stem
from . import codeowners
from .holders import Lease, LeaseMap, leases_between, senior
from .neighbours import Neighbours

_MOST_SHADOWING = 500
"""In a longer CODEOWNERS file, a line is listed even if a later, wider line overrides it."""


class OwnershipMap:
    """One repository at one time, to be asked who holds any path."""

    def __init__(self, cx: Context, repo: str | None, at: int) -> None:
        self.repo, self.at = repo, at
        self.leases = leases_between(cx, at, at, repo)
        self._lease_map = LeaseMap(self.leases)
        self.file = codeowners_at(cx, repo, at) if repo else None
        self.owners = codeowners.parse(self.file.text, self.file.path) if self.file else codeowners.parse("")

    def claims(self, path: str) -> list[Lease]:
        return self._lease_map.over(path)

    def holder(self, path: str, lines: dict[str, int]) -> tuple[str | None, Tenure | None]:
        if (claims := self.claims(path)) and (lease := senior(claims)):
            return lease.holder, "declared"
        if (rule := self.owners.rule_for(path)) and rule.owners:
            return rule.owners[0], "codeowners"
        author = min(filter(None, lines), key=lambda party: (-lines[party], party), default=None)
        return author, "inferred" if author else None


def holdings(cx: Context, at: int, repo: str | None = None, bases: tuple[str, ...] = ()) -> list[Holding]:
    """Who holds what, the strongest basis first."""
    found = list(_declared(leases_between(cx, at, at, repo)))
    maps = [OwnershipMap(cx, name, at) for name in _repos(cx, repo) if name and bases != ("declared",)]
    found += [holding for ownership in maps for holding in _by_codeowners(ownership)]
    if not bases or "inferred" in bases:
        found += [
            one
            for ownership in maps
            for one in _inferred(ownership, surviving_lines(cx, ownership.repo or "", at))
        ]
    return [holding for holding in found if not bases or holding.basis in bases]


def holding_of(cx: Context, path: str, at: int, repo: str | None = None) -> list[Holding]:
    """Who holds one path: an answer for each repository in which somebody does."""
    inside = f"{path.rstrip('/')}/\0"  # for a folder: a file in it that no pattern names
    leases = leases_between(cx, at, at, repo)
    found = list(
        _declared([lease for lease in leases if lease.area.holds(path) or lease.area.holds(inside)], path)
    )
    for name in filter(None, _repos(cx, repo)):
        ownership = OwnershipMap(cx, name, at)
        if ownership.claims(path) or ownership.claims(inside) or is_resource(path):
            continue
        if (rule := ownership.owners.rule_for(path)) and rule.owners:
            found.append(_rule_holding(ownership, rule))
        else:
            found += _inferred(ownership, surviving_lines(cx, name, at, path))
    return found


def _repos(cx: Context, repo: str | None) -> list[str | None]:
    return [repo] if repo else [*sorted(repos(cx))] or [None]


def _declared(leases: list[Lease], path: str | None = None) -> Iterator[Holding]:
    """One row for each claim that holds anything. A later claim on the same territory shows as contesting it."""
    rows: dict[tuple, Holding] = {}
    near = Neighbours(leases)
    for lease in sorted(leases, key=lambda one: (*one.first[:2], one.start, one.id)):
        above, below = [], []
        for other in near.rivals(lease):
            (above if senior([lease, other]) is other else below).append(other)
        if any(path or other.area.covers(lease.area) for other in above):
            continue
        without = list(dict.fromkeys([*lease.area.without, *(other.pattern for other in above)]))
        key = (lease.holder, lease.repo, lease.since.seq, lease.expires, lease.area.within, *without)
        row = rows.setdefault(key, _lease_holding(lease, without))
        if lease.pattern not in row.paths:
            row.paths.append(lease.pattern)
        row.contested_by = sorted({*row.contested_by, *(one.holder or "" for one in below)})
    return iter(rows.values())


def _lease_holding(lease: Lease, without: list[str]) -> Holding:
    if lease.lock:
        how = f"Held while the lock file {lease.lock} exists."
    elif lease.awarded:
        how = f"Awarded by the operator, who overturned {lease.giver}'s claim."
    else:
        how = f"Handed over by {lease.giver}." if lease.giver else "Claimed."
    return Holding(
        paths=[],
        holder=lease.holder,
        basis="declared",
        repo=lease.repo,
        except_paths=without,
        only_paths=list(lease.area.within),
        session=lease.session,
        since=lease.since.at,
        expires=None if lease.expires >= FOREVER else lease.expires,
        lock=lease.lock,
        how=how,
        evidence=sorted({lease.first.seq, lease.since.seq, lease.act.seq}),
    )


def _by_codeowners(ownership: OwnershipMap) -> Iterator[Holding]:
    rules = list({(rule.section, rule.pattern): rule for rule in ownership.owners.rules}.values())
    claimed = [lease.pattern for lease in ownership.leases if not (lease.area.within or lease.area.without)]
    for rule in sorted(rules, key=lambda rule: rule.line):
        later = [
            one.pattern
            for one in rules[:_MOST_SHADOWING]
            if one.line > rule.line and one.section == rule.section and one.pattern[-2:] != "/*"
        ]
        own = stem(rule.pattern)
        if rule.owners and not any(
            own.startswith(stem(wide)) and covers(wide, rule.pattern) for wide in claimed + later
        ):
            yield _rule_holding(ownership, rule)


def _rule_holding(ownership: OwnershipMap, rule: codeowners.OwnersRule) -> Holding:
    assert ownership.file is not None
    return Holding(
        paths=[rule.pattern],
        holder=rule.owners[0],
        basis="codeowners",
        repo=ownership.repo,
        owners=list(rule.owners),
        since=ownership.file.at,
        how=f"Line {rule.line} of {ownership.file.path}; a later line that matches overrides it.",
        evidence=[ownership.file.seq],
    )


def _inferred(ownership: OwnershipMap, lines: dict[str, dict[str, int]]) -> Iterator[Holding]:
    """One row an author. A folder stands for its files where they are all that author's."""
    authors = {}
    for path, counts in lines.items():
        holder, basis = ownership.holder(path, counts)
        authors[path] = holder if basis == "inferred" else None
    below: dict[str, Counter[str | None]] = defaultdict(Counter)
    for path, author in authors.items():
        for folder in _folders(path):
            below[folder][author] += 1
    paths: dict[str, set[str]] = defaultdict(set)
    totals: Counter[str] = Counter()
    for path, author in authors.items():
        if author:
            whole = (
                f"{folder}/**" for folder in _folders(path) if len(below[folder]) == 1 < below[folder][author]
            )
            paths[author].add(next(whole, path))
            totals[author] += lines[path][author]
    for author in sorted(totals, key=lambda name: (-totals[name], name)):
        how = "Wrote more of the surviving lines of each file than anyone else."
        yield Holding(
            paths=sorted(paths[author]),
            holder=author,
            basis="inferred",
            repo=ownership.repo,
            lines=totals[author],
            how=how,
        )


def _folders(path: str) -> list[str]:
    """The folders that hold a path, outermost first."""
    return [path[:at] for at, character in enumerate(path) if character == "/"]


def territory_map(cx: Context, at: int, repo: str | None, most: int) -> TerritoryMap:
    """Every file with its holder, for a treemap. Past `most` files, the deepest are grouped by folder."""
    entries, problems = [], []
    for name in _repos(cx, repo):
        ownership = OwnershipMap(cx, name, at)
        problems += [f"{name}: {problem}" for problem in ownership.owners.problems]
        entries += _entries(cx, ownership)
    depth = max((entry.path.count("/") for entry in entries), default=0)
    while len(entries) > most and depth > 0:
        entries, depth = _by_folder(entries, depth), depth - 1
    starts = first_write_at(cx), cx.db.execute("SELECT min(at) FROM territory_acts").fetchone()[0]
    first_at = min((start for start in starts if start is not None), default=None)
    return TerritoryMap(at=at, first_at=first_at, plots=entries, problems=problems)


def _entries(cx: Context, ownership: OwnershipMap) -> Iterator[Plot]:
    at, repo = ownership.at, ownership.repo
    files = dict(surviving_lines(cx, repo, at)) if repo else {}
    recent = list(islice(latest_writes(cx, ("edit", "use", "commit", "carried"), at - DAY, at), 20_000))
    for path, op in {write.path: write.op for write in recent[::-1] if same_repo(write.repo, repo)}.items():
        if op not in ("delete", "call delete"):
            files.setdefault(path, {})
    used = {lease.id for path in files for lease in ownership.claims(path)}
    bare = {lease.pattern: lease for lease in ownership.leases if lease.id not in used}
    disputes = cx.findings.select(Dispute, since=at - DAY, until=at, repo=repo, limit=2000, now=at)
    disputed = {path for dispute in disputes if dispute.status != "false" for path in dispute.paths}
    for path in sorted({*files, *bare}):
        claims = ownership.claims(path) or ([bare[path]] if path in bare else [])
        holder, basis = ownership.holder(path, files.get(path, {}))
        if path in bare and basis != "declared":
            holder, basis = bare[path].holder, "declared"
        contested = path in disputed or len({lease.holder for lease in claims}) > 1
        size = max(1, sum(files.get(path, {}).values()))
        yield Plot(repo=repo, path=path, size=size, holder=holder, basis=basis, contested=contested)


def _by_folder(entries: list[Plot], depth: int) -> list[Plot]:
    """Whatever lies this deep, as one entry a folder. It takes the holder of most of its lines."""
    groups: dict[tuple[str | None, str], list[Plot]] = defaultdict(list)
    for entry in entries:
        deep = entry.path.count("/") >= depth
        groups[entry.repo, "/".join(entry.path.split("/")[:depth]) if deep else entry.path].append(entry)
    grouped = []
    for (repo, path), group in groups.items():
        sizes: Counter[tuple[str | None, Tenure | None]] = Counter()
        for entry in group:
            sizes[entry.holder, entry.basis] += entry.size
        holder, basis = sizes.most_common(1)[0][0]
        files, contested = sum(entry.files for entry in group), any(entry.contested for entry in group)
        grouped.append(
            Plot(
                repo=repo,
                path=path,
                size=sizes.total(),
                files=files,
                holder=holder,
                basis=basis,
                contested=contested,
            )
        )
    return grouped
