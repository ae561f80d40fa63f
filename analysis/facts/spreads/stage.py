"""Finds choices that several parties made, and whether one spread by exposure. Marks `choice` with each one's key.

A command is followed only if it is risky or some message holds it: most commands are never stored here.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from ....schemas.findings import Finding, finding_id
from ....schemas.fleet import Adoption, Spread
from ....schemas.times import DAY
from ....schemas.wording import excerpt, listed
from ...index.context import Context
from ...index.rows import insert, insert_many, key_of
from ...index.spans import split_at_gaps
from ...index.stage import Batch, Stage
from ...index.subjects import Subjects, marked, selected
from ...parsing.triggers import EFFECTS
from ...parsing.wording import distinct
from ..calls import Call, calls_between, once
from ..calls.prefilter import calls_with
from ..commits import files_of, get_commit
from ..statements.runs import CheckRun, next_result, reported_failures, runs_with
from . import choices
from .choices import AdoptionRow, Choice
from .exposure import trace
from .mentions import Mentions

LEAST_SAME = 3
"""How many parties must make a choice on their own for it to be shown as sameness."""
_MOST_ADOPTIONS = 60
_WEEK = 7 * DAY
_KEEP_FIRST = """(at, seq, repo, label, keyword, topic)
    = (excluded.at, excluded.seq, excluded.repo, excluded.label, excluded.keyword, excluded.topic)
    WHERE (excluded.at, excluded.seq) < (at, seq) OR excluded.seq = seq"""
_NOUNS = {"decision": "the decision {}", "command": "the command `{}`", "patch": "a change to {}"}


class Spreads(Stage):
    name = "spreads"
    schema = """
    CREATE TABLE adoptions (
        key INT, who INT, at INT, seq INT, agent TEXT, session TEXT, repo TEXT, what TEXT, label TEXT, keyword TEXT,
        topic TEXT, UNIQUE (key, who));
    CREATE TABLE mentions (at INT, seq INT, opening INT, PRIMARY KEY (at, seq, opening)) WITHOUT ROWID;
    CREATE TABLE spreads (key INTEGER PRIMARY KEY, first INT, last INT);
    CREATE INDEX spreads_time ON spreads (last);
    CREATE TABLE calls_read (upto INT);
    INSERT INTO calls_read (upto) VALUES (-1 << 62);
    """
    # `spreads` holds the keys that more than one session or agent has, and `calls_read` the latest call's time.
    # A `keyword` that is the label is not stored again.
    # Keys are random, so `adoptions` has a rowid: its wide rows are appended, and only its index is scattered.

    def update(self, batch: Batch) -> None:
        adoptions = [*self._made(batch), *self._commands(batch)]
        for key in sorted((self._keep(adoptions) if adoptions else set()) | self._invalidated(batch)):
            self.publish(batch, str(key), self._findings(key))
            batch.mark_changed("choice", key)

    def _keep(self, adoptions: list[AdoptionRow]) -> set[int]:
        """Store them, and return the keys of the shared choices that have changed."""
        rows = self._first_adoptions(adoptions)
        short = [row._replace(keyword=None) if row.keyword == row.label else row for row in rows]
        insert(self.db, "adoptions", short, upsert=_KEEP_FIRST)
        shared = self.db.execute(
            "INSERT OR REPLACE INTO spreads (key, first, last) SELECT key, min(at), max(at) FROM adoptions"
            " WHERE key IN (SELECT value FROM json_each(?)) GROUP BY key HAVING count(*) > 1 RETURNING key",
            (str([row.key for row in rows]),),
        )
        return {row[0] for row in shared.fetchall()}

    def _first_adoptions(self, rows: list[AdoptionRow]) -> list[AdoptionRow]:
        """Less the rows that change no finding: a session's repeats, and latecomers to a very common choice."""
        known: dict[tuple[int, int], tuple[int, int]] = {}
        times: dict[int, list[int]] = defaultdict(list)
        for key, who, at, seq in self.db.execute(
            "SELECT key, who, at, seq FROM spreads JOIN adoptions USING (key)"
            " WHERE key IN (SELECT value FROM json_each(?))",
            (str(list({row.key for row in rows})),),
        ):
            known[key, who] = (at, seq)
            times[key].append(at)
        full = {
            key: sorted(ats)[_MOST_ADOPTIONS - 1] for key, ats in times.items() if len(ats) >= _MOST_ADOPTIONS
        }

        def is_news(key: int, who: int, at: int, seq: int) -> bool:
            old = known.get((key, who))
            moved = old is None or (at, seq) < old or (seq == old[1] and at != old[0])
            return moved and at <= full.get(key, at)

        return [row for row in rows if row.key not in times or is_news(*row[:4])]

    def _made(self, batch: Batch) -> Iterator[AdoptionRow]:
        for entry in (*once(batch, "decision"), *once(batch, "edit")):
            choice = choices.of_decision(entry) if entry.kind == "decision" else choices.of_edit(entry)
            if choice and (entry.agent or entry.session):
                yield _row(choice, entry.at, entry.seq, entry.agent, entry.session, entry.repo)
        for commit in batch.changed("commit").values():
            # A commit whose making was seen holds edits that are already here.
            unseen = commit.attribution.confidence == "claimed" and commit.is_agent and not commit.first_scan
            if unseen and commit.patch_id and (files := files_of(self.cx, commit)):
                choice = Choice(
                    key_of("patch", commit.patch_id), "patch", files[0].path, files[0].path, commit.commit
                )
                yield _row(choice, commit.at, commit.seq, commit.party, None, commit.repo)

    def _commands(self, batch: Batch) -> Iterator[AdoptionRow]:
        """Calls that make a choice. A message that arrives after them makes us look at them again."""
        window = self.cx.config.fleet.exposure
        upto = self.db.execute("SELECT upto FROM calls_read").fetchone()[0]
        calls = {call.id: call for call in batch.changed("call").values() if call.command}
        if (latest := max([call.at for call in calls.values()], default=upto)) > upto:
            self.db.execute("UPDATE calls_read SET upto = ?", (latest,))
        mentions = [
            (said.at, said.seq, opening)
            for said in batch.changed("said").values()
            if said.to_agents
            for opening in choices.openings_in(said.text)
        ]
        insert_many(self.db, "mentions", "at, seq, opening", mentions)
        notable = {call.id for call in calls_with(batch, choices.MAY_BRANCH | EFFECTS)}
        for run in split_at_gaps(sorted(at for at, _, _ in mentions if at <= upto), window, lambda at: at):
            late = calls_between(self.cx, run[0], min(upto, run[-1] + window))
            calls |= {call.id: call for call in late if call.command}
        told: Mentions = self.cx.cache.setdefault("mentions", Mentions(self.cx))
        told.take(batch, mentions)
        if not calls:
            return
        times = [call.at for call in calls.values()]
        told.cover(min(times) - window, max(times))
        tellers: set[tuple[str, int, int]] = set()
        for call in calls.values():
            opening = choices.opening_of(call.command or "")
            if call.id not in notable and not told.has(opening):
                continue
            for choice in choices.of_call(call):
                followed = choice.what != "command" or choices.is_risky(choice.label)
                heard = [] if followed else told.before(choice, opening, call.at, window)
                tellers.update((party, at, choice.key) for at, party in heard[:5])
                if followed or heard:
                    yield from _rows(call, [choice])
        for party, at, key in sorted(tellers):
            for call in calls_between(self.cx, at - window, at, party=party)[-200:]:
                yield from _rows(call, (choice for choice in choices.of_call(call) if choice.key == key))

    def _invalidated(self, batch: Batch) -> set[int]:
        """Shared choices that a late message, a failed check or a change of party may bear on."""
        window = self.cx.config.fleet.exposure
        spans, keys = batch.invalidated("party"), set()
        if said := [one.at for one in batch.changed("said").values() if one.to_agents]:
            spans.append((min(said), max(said) + window))
        for start, end in spans:
            query = "SELECT key FROM spreads WHERE last >= ? AND first <= ?"
            keys.update(row[0] for row in self.db.execute(query, (start, end)))
        for run in runs_with(self.cx, batch.changed("failure")):
            keys.update(self._bearing_on(run, window))
        return keys

    def _bearing_on(self, run: CheckRun, window: int) -> Iterator[int]:
        """A reported failure may bear on any choice; a party's own only if it is its first run since."""
        spreads, span = (
            "spreads WHERE last >= :start AND first <= :at",
            {"start": run.at - window, "at": run.at},
        )
        if run.reported:
            yield from (row[0] for row in self.db.execute(f"SELECT key FROM {spreads}", span))
            return
        query = f"""SELECT key, at, seq FROM adoptions WHERE key IN (SELECT key FROM {spreads})
            AND (session = :session OR agent = :party) AND at BETWEEN :start AND :at"""
        for key, at, seq in self.db.execute(
            query, {**span, "session": run.session, "party": run.party}
        ).fetchall():
            if not next_result(self.cx, run.party, at, run.at - 1, seq):
                yield key

    def _findings(self, key: int) -> list[Finding]:
        query = f"""SELECT key, who, at, seq, agent, session, repo, what, label, coalesce(keyword, label), topic
            FROM adoptions WHERE key = ? ORDER BY at, seq LIMIT {_MOST_ADOPTIONS}"""
        rows = [AdoptionRow(*row) for row in self.db.execute(query, (key,))]
        path = trace(self.cx, rows)
        exposed = [one for one in path if one.source]
        alone = [one for one in path if not one.source]
        if len(path) < 2:
            return []
        return [self._spread(key, rows, path)] if exposed or len(alone) >= LEAST_SAME else []

    def _spread(self, key: int, rows: list[AdoptionRow], path: list[Adoption]) -> Spread:
        exposed, what = [one for one in path if one.source], rows[0].what
        source = _root(path) if exposed else None
        failure = self._failure(rows, [one for one in path if one.source or one.party == source] or path)
        choice = _NOUNS[what].format(excerpt(rows[0].label, 100))
        reached = [one.party for one in exposed if one.party != source]
        if exposed:
            summary = f"{choice[0].upper()}{choice[1:]} spread from {source} to {listed(reached, 5)}"
            how = (
                "Each had been sent a message about it, or had read it, before making"
                " it. Exposure is not proof of cause."
            )
        else:
            summary = (
                f"{listed([one.party for one in path], 5)} each arrived at {choice} with"
                " no exposure seen: sameness, not copying"
            )
            how = "No message or read on record links them."
        seqs = [seq for one in path[:50] for seq in (one.seq, one.exposure)] + [
            failure.evidence if failure else None
        ]
        return Spread(
            id=finding_id("spread", key),
            at=path[0].at,
            last_at=max(path[-1].at, failure.at if failure else 0),
            repo=rows[0].repo,
            summary=f"{summary}{'; ' + failure.what + ' later failed' if failure else ''}.",
            how=how,
            evidence=sorted(distinct(seqs)),
            parties=distinct([source, *(one.party for one in path)]),
            sessions=distinct(row.session for row in rows),
            paths=distinct(row.keyword for row in rows) if what == "patch" else [],
            commits=distinct(row.topic for row in rows) if what == "patch" else [],
            kind="cascade" if exposed else "sameness",
            what=what,
            choice=rows[0].label,
            source=source,
            reach=len(reached) if exposed else len(path),
            path=path,
            check_failed=failure is not None,
        )

    def _failure(self, rows: list[AdoptionRow], path: list[Adoption]) -> CheckRun | None:
        """A failed check after the choice: a party's own next run, or one reported of no outsider's work."""
        window, made = self.cx.config.fleet.exposure, {one.party: one.at for one in path}
        own = [
            run for one in path if (run := next_result(self.cx, one.party, one.at, one.at + window, one.seq))
        ]
        reported = reported_failures(self.cx, rows[0].repo, path[0].at, path[-1].at + window)
        for run in reported:
            commit = get_commit(self.cx, run.repo, run.sha) if run.sha else None
            if commit is None or not commit.is_agent or commit.party in made:
                own.append(run)
        return min(
            (run for run in own if run.result == "fail"),
            key=lambda run: (run.at, run.seq),
            default=None,
        )


def _root(path: list[Adoption]) -> str | None:
    """The party at the head of the chain that the first exposed party stands in."""
    sources = {one.party: one.source for one in path}
    chain = [next(one.party for one in path if one.source)]
    while (source := sources.get(chain[-1])) and source not in chain:
        chain.append(source)
    return chain[-1]


@lru_cache(maxsize=4096)
def _maker(agent: str | None, session: str | None) -> int:
    return key_of(agent or "", session or "")


def _row(
    choice: Choice, at: int, seq: int, agent: str | None, session: str | None, repo: str | None
) -> AdoptionRow:
    return AdoptionRow(choice.key, _maker(agent, session), at, seq, agent, session, repo, *choice[1:])


def _rows(call: Call, found: Iterable[Choice]) -> list[AdoptionRow]:
    """Commands and branch names recur without end, so each week's are followed apart."""
    if not (call.agent or call.session):
        return []
    weekly = (choice._replace(key=choice.key + call.at // _WEEK) for choice in found)
    return [_row(choice, call.at, call.id, call.agent, call.session, call.repo) for choice in weekly]


def _load(cx: Context, key: str) -> tuple[str, Spread] | None:
    spread = cx.findings.get(finding_id("spread", key))
    return (key, spread) if isinstance(spread, Spread) and spread.status != "withdrawn" else None


SPREADS = Subjects(_load, marked("choice"), selected("SELECT key FROM spreads"))
"""Each with the key of its choice."""
