"""What an audit's landings add up to: in all, for each person, and for each folder."""

from collections import Counter

from ...analysis.facts.commits.reading import lines_added
from ...analysis.facts.people import last_heard
from ...analysis.index.context import Context
from ...analysis.parsing.wording import grouped
from ...schemas.audit import FolderRow, LandingRow, PersonRow
from ...schemas.wording import counted
from .rows import Audited

_LARGE = 0.3
"""A folder with more than this share of the lines is shown by its subfolders."""


def headline(rows: list[LandingRow]) -> str:
    if not rows:
        return "Nothing landed in this period."
    oversight = Counter(row.oversight for row in rows if row.written_by == "agent")
    if not oversight:
        return f"{counted(len(rows), 'landing')}, with no agent's work on record."
    unread = sum(
        row.written_by == "agent" and row.pull_request is not None and not row.merged_by for row in rows
    )
    hint = f" Git does not say who merged {counted(unread, 'pull request')}; `turfwatch github connect` reads that."
    return (
        f"{counted(len(rows), 'landing')}, {oversight.total():,} with agents' work. Of those, oversight was independent"
        f" in {oversight['independent']:,}, the person's own in {oversight['self']:,},"
        f" and is not on record in {oversight['no_record']:,}.{hint if unread else ''}"
    )


def people(cx: Context, landings: list[Audited]) -> list[PersonRow]:
    """Those with the most agent commits first."""
    counts = Counter(person for one in landings for person in one.row.persons)
    works = [work for one in landings for work in one.works if work.by_agent and work.persons]
    by_person, heard = grouped(works, lambda work: work.persons[0]), last_heard(cx)
    for work in works:  # a named agent's session may have no person of its own
        for facts in filter(None, map(cx.parties.session, work.sessions[:1])):
            heard[work.persons[0]] = max(facts.last_at, heard.get(work.persons[0], 0))
    rows = [
        PersonRow(
            person=person,
            landings=count,
            agent_commits=len(by_person.get(person, ())),
            with_session=sum(bool(work.sessions) for work in by_person.get(person, ())),
            last_heard_at=heard.get(person),
        )
        for person, count in counts.items()
    ]
    return sorted(rows, key=lambda row: (-row.agent_commits, -row.landings, row.person))


def folders(cx: Context, landings: list[Audited]) -> list[FolderRow]:
    """The largest first."""
    rows = []
    for repo, own in grouped(landings, lambda one: one.row.repo).items():
        works = [(work, one.row.oversight == "independent") for one in own for work in one.works]
        lines, by_agents, reviewed = Counter[str](), Counter[str](), Counter[str]()
        for (by_agent, overseen), same in grouped(works, lambda pair: (pair[0].by_agent, pair[1])).items():
            added = lines_added(cx, [work.commit for work, _ in same])
            for counter, counts in ((lines, True), (by_agents, by_agent), (reviewed, overseen)):
                counter.update(added if counts else {})
        for folder, paths in _by_folder(list(lines), lines, _LARGE * lines.total()).items():
            total = sum(map(lines.__getitem__, paths))
            agent_share, reviewed_share = (
                sum(map(part.__getitem__, paths)) / total for part in (by_agents, reviewed)
            )
            rows.append(
                FolderRow(
                    repo=repo,
                    folder=folder or "./",
                    lines=total,
                    agent_share=agent_share,
                    reviewed_share=reviewed_share,
                )
            )
    return sorted(rows, key=lambda row: (-row.lines, row.repo, row.folder))


def _by_folder(paths: list[str], lines: Counter[str], most: float, top: str = "") -> dict[str, list[str]]:
    found = {}
    for folder, inside in grouped(paths, lambda path: path[: path.find("/", len(top)) + 1] or top).items():
        is_large = folder != top and sum(map(lines.__getitem__, inside)) > most
        found |= _by_folder(inside, lines, most, folder) if is_large else {folder: inside}
    return found
