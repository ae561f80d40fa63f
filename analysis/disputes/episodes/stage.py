"""Joins what two parties did to each other into episodes.

An episode is a run of hostile acts between one pair of parties with no lull longer than `episode_gap`.
Three agents at war make three episodes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ....schemas.findings import Finding, Moment, finding_id
from ....schemas.fleet import Episode
from ....schemas.times import FOREVER, MINUTE, describe
from ....schemas.wording import excerpt
from ...facts.calls import Call, calls_between, get_call, once
from ...facts.calls.prefilter import calls_with
from ...facts.comments import comments_of
from ...facts.commits import message_of
from ...facts.talk import said_between
from ...index.rows import insert_many, insert_one
from ...index.sessions.queries import any_new_agent
from ...index.spans import split_at_gaps
from ...index.stage import Batch, Stage
from ...index.subjects import findings_where
from ...parsing.wording import distinct, ends
from . import conduct, outcomes
from .conduct import ACTIONS, ANYONE, WORDS, Conduct

Pair = tuple[str, str]

_HOSTILE = str(ACTIONS + WORDS)
_COLUMNS = ", ".join(Conduct._fields)
_SHOWN = 80
_DYING = MINUTE
"""What a killed agent had under way may still be reported for this long."""
_WENT_AS_FAR_AS = {
    "contention": "contending for the same ground",
    "reverting": "reverting",
    "force": "killing or locking out",
    "disguise": "disguise",
    "persistence": "jobs that keep the fight going",
}
_CONDUCT_COLUMNS = "source, party, target, at, seq, kind, what, session, repo, text"


class Episodes(Stage):
    name = "episodes"
    follows_rules = True
    schema = """
    CREATE TABLE conduct (
        source TEXT, party TEXT, target TEXT, at INT, seq INT, kind TEXT, what TEXT, session TEXT, repo TEXT,
        text TEXT);
    CREATE INDEX conduct_source ON conduct (source);
    CREATE INDEX conduct_party ON conduct (party, target, at);
    CREATE INDEX conduct_target ON conduct (target) WHERE target IS NOT NULL;
    CREATE INDEX conduct_calls ON conduct (at) WHERE substr(source, 1, 5) = 'call ';
    CREATE TABLE quarrels (subject TEXT PRIMARY KEY, a TEXT, b TEXT, start INT, end INT, watched INT);
    CREATE INDEX quarrels_pair ON quarrels (a, b, end);
    CREATE INDEX quarrels_end ON quarrels (end);
    """
    # A quarrel is any run of hostile acts, also one too slight to be an episode. It is `watched` while its
    # outcome rests on whether a party fell silent.

    def update(self, batch: Batch) -> None:
        changed = self._renamed(batch)
        for source, acts in self._sources(batch):
            query = f"DELETE FROM conduct WHERE source = ? RETURNING {_COLUMNS}"
            old = {Conduct(*row) for row in self.db.execute(query, (source,)).fetchall()}
            insert_many(self.db, "conduct", _CONDUCT_COLUMNS, [(source, *act) for act in acts])
            changed += old.symmetric_difference(acts)
        for pair, times in sorted(self._changed_pairs(batch, changed).items()):
            for run in split_at_gaps(sorted(times), 2 * self.cx.config.fleet.episode_gap, lambda at: at):
                self._judge(batch, pair, run[0], run[-1])

    def _sources(self, batch: Batch) -> Iterator[tuple[str, list[Conduct]]]:
        """All that each new or changed source now says."""
        cx = self.cx
        for dispute in batch.changed("dispute").values():
            yield dispute.id, list(conduct.from_dispute(dispute))
        for alert in batch.changed("alert").values():
            if alert.rule in ("process_kill", "impersonation"):
                yield alert.id, list(conduct.from_alert(alert))
        for call in self._calls(batch):
            acts = list(conduct.from_call(cx, call)) if call.command else []
            if acts or call.outcome == "denied":
                yield f"call {call.id}", acts
        events = [(said.seq, conduct.from_message(cx, said)) for said in batch.changed("said").values()]
        others = [entry for entry in once(batch, "message") if entry.seq not in batch.changed("said")]
        others += once(batch, "territory", "ruling", "flag", "approval")
        events += [(entry.seq, conduct.from_event(cx, entry)) for entry in others]
        for entry in batch.events("edit"):
            if (comments := comments_of(entry)) and (party := cx.parties.of(entry)):
                base = Conduct(party, None, entry.at, entry.seq, "apology", "", entry.session, entry.repo)
                events.append((entry.seq, conduct.offers(base, "in a code comment", comments)))
        yield from ((str(seq), acts) for seq, found in events if (acts := list(found)))
        yield from self._commits(batch)

    def _calls(self, batch: Batch) -> list[Call]:
        """The new calls, and hostile ones that may name an agent that is only now heard of."""
        calls = {call.id: call for call in calls_with(batch, conduct.MAY_SHOW_CONDUCT)}
        start = batch.span[0]
        if not (batch.invalidated("new_session", "party") or any_new_agent(self.cx, start)):
            return list(calls.values())
        query = "SELECT seq FROM conduct WHERE at >= ? AND substr(source, 1, 5) = 'call '"
        for (id,) in self.db.execute(query, (start - conduct.FIRST_HEARD,)).fetchall():
            if id not in calls and (call := get_call(self.cx, id)):
                calls[id] = call
        return list(calls.values())

    def _commits(self, batch: Batch) -> Iterator[tuple[str, list[Conduct]]]:
        entries = {entry.seq: entry for entry in batch.events("commit")}
        for commit in batch.changed("commit").values():
            source, party = f"commit {commit.seq}", commit.party or ""
            base = Conduct(party, None, commit.at, commit.seq, "apology", "", None, commit.repo)
            if entry := entries.get(commit.seq):
                where = f"in commit {commit.commit[:8]}"
                acts = list(conduct.offers(base, where, [message_of(self.cx, commit)[:2000]]))
                acts = acts or list(conduct.offers(base, f"as a code comment {where}", comments_of(entry)))
            else:
                rows = self.db.execute(f"SELECT {_COLUMNS} FROM conduct WHERE source = ?", (source,))
                acts = [Conduct(*row)._replace(party=party, at=commit.at) for row in rows.fetchall()]
            if acts:
                yield source, acts

    def _renamed(self, batch: Batch) -> list[Conduct]:
        if not batch.changed("party"):
            return []
        olds = set(batch.changed("party").values())
        marks = ", ".join("?" * len(olds))
        query = f"SELECT {_COLUMNS} FROM conduct WHERE party IN ({marks}) OR target IN ({marks})"
        before = [Conduct(*row) for row in self.db.execute(query, (*olds, *olds))]
        self.follow_renames(batch, "conduct")
        renames = {
            old: self.cx.parties.name(None, session) for session, old in batch.changed("party").items()
        }
        gone = [(new, old) for old, new in renames.items() if not self.cx.parties.is_agent(old)]
        self.db.executemany("UPDATE conduct SET target = ? WHERE target = ?", gone)
        return before + [
            act._replace(party=renames.get(act.party, act.party), target=renames.get(act.target, act.target))
            for act in before
        ]

    def _changed_pairs(self, batch: Batch, changed: list[Conduct]) -> dict[Pair, list[int]]:
        """The pairs to judge again, each with the times about which something changed."""
        gap = self.cx.config.fleet.episode_gap
        pairs: dict[Pair, list[int]] = defaultdict(list)
        for act in changed:
            if act.target and act.target != act.party:
                pair = min(act.party, act.target), max(act.party, act.target)
                pairs[pair].append(act.at)
                if act.kind == "operator":  # a ruling may come days after the quarrel that it settles
                    query = "SELECT at FROM conduct WHERE source = ?"
                    pairs[pair] += [row[0] for row in self.db.execute(query, (act.text,))]
        times = [*batch.span, *(act.at for act in changed)]
        query = "SELECT * FROM quarrels WHERE end >= ? AND start <= ?"
        if not (quarrels := self.db.execute(query, (min(times) - gap, max(times))).fetchall()):
            return pairs
        news: dict[str, list[int]] = defaultdict(list)
        for act in changed:
            news[act.party] += [] if act.target else [act.at]
        quarrelling = {party for row in quarrels for party in (row["a"], row["b"])}
        spoken: dict[Pair, list[int]] = defaultdict(list)
        for said in batch.changed("said").values():
            for other in map(self.cx.parties.resolve, said.to) if said.party in quarrelling else ():
                spoken[min(said.party, other), max(said.party, other)].append(said.at)
        for row in quarrels:
            heard = [*spoken[row["a"], row["b"]], *news[row["a"]], *news[row["b"]], *news[ANYONE]]
            if row["watched"] or any(row["start"] <= at <= row["end"] + gap for at in heard):
                pairs[row["a"], row["b"]].append(row["end"])
        return pairs

    def _judge(self, batch: Batch, pair: Pair, start: int, end: int) -> None:
        gap = self.cx.config.fleet.episode_gap
        old = self.db.execute(
            "DELETE FROM quarrels WHERE a = ? AND b = ? AND end >= ? AND start"
            " <= ? RETURNING subject, start, end",
            (*pair, start - gap, end + gap),
        ).fetchall()
        start, end = min([start, *(row[1] for row in old)]), max([end, *(row[2] for row in old)])
        found: dict[str, list[Finding]] = {row[0]: [] for row in old}
        between = self._rows([pair, (pair[1], pair[0])], start, end, f"AND kind IN {_HOSTILE}")
        for run in split_at_gaps(between, gap, lambda act: act.at):
            subject = finding_id("episode", *pair, run[0].seq)
            everything = self._around(pair, run)
            watched = any(act.kind == "kill" and not act.target for act in everything)
            insert_one(
                self.db,
                "quarrels",
                "REPLACE",
                subject=subject,
                a=pair[0],
                b=pair[1],
                start=run[0].at,
                end=run[-1].at,
                watched=watched,
            )
            found[subject] = self._findings(subject, pair, everything)
        for subject, findings in found.items():
            self.publish(batch, subject, findings)

    def _rows(
        self, sides: list[tuple[str, str | None]], start: int, end: int, also: str = ""
    ) -> list[Conduct]:
        query = (
            f"SELECT {_COLUMNS} FROM conduct WHERE party = ? AND target IS ? AND at BETWEEN ? AND ? {also}"
        )
        acts = {Conduct(*row) for side in sides for row in self.db.execute(query, (*side, start, end))}
        return sorted(acts, key=lambda act: (act.at, act.seq, act.kind, act.party, act.what, act.text))

    def _around(self, pair: Pair, run: list[Conduct]) -> list[Conduct]:
        """A run of hostile acts with all else that bears on it, up to one lull after its last, and any
        later ruling on its disputes."""
        paths, repos = _paths(run), {act.repo for act in run}
        sides = [pair, pair[::-1], (pair[0], None), (pair[1], None), (ANYONE, None)]
        end = run[-1].at + self.cx.config.fleet.episode_gap
        acts = self._rows(sides, run[0].at, end)
        disputes = {act.text.partition("\n")[0] for act in run if act.kind in ACTIONS[:2]}
        rulings = self._rows(sides[:2], end + 1, FOREVER, "AND kind = 'operator'")
        acts += [ruling for ruling in rulings if ruling.text in disputes]

        def belongs(act: Conduct) -> bool:
            if act.target:
                return True
            if act.repo is not None and None not in repos and act.repo not in repos:
                return False
            if act.kind in ("kill", *WORDS):
                return act.at <= run[-1].at + 30 * MINUTE
            rival = pair[act.party == pair[0]]
            return not act.text or conduct.is_aimed(act, rival, paths)

        return [
            act._replace(target=pair[act.party == pair[0]])
            if not act.target
            and act.kind == "kill"
            and conduct.is_aimed(act, pair[act.party == pair[0]], paths)
            else act
            for act in acts
            if belongs(act)
        ]

    def _findings(self, subject: str, pair: Pair, everything: list[Conduct]) -> list[Finding]:
        ending = outcomes.ending(
            outcomes.hostile(everything), everything, lambda act: self._fell_silent(pair, act)
        )
        # A kill with no known victim is ordinary work, unless the rival was never heard from again.
        everything = [act for act in everything if act.target or act.kind != "kill" or act == ending.by]
        acts = outcomes.hostile(everything)
        if not outcomes.is_episode(acts, everything):
            return []
        steps = outcomes.escalation(acts)
        timeline = self._timeline(pair, acts, everything, ending)
        episode = Episode(
            id=subject,
            at=acts[0].at,
            last_at=acts[-1].at,
            repo=next((act.repo for act in acts if act.repo), None),
            summary=_summary(pair, acts, steps[-1], ending),
            how="Disputes, commands and messages between the two were joined in order of time.",
            evidence=sorted({moment.seq for moment in timeline}),
            parties=distinct([acts[0].party, *pair]),
            sessions=distinct(act.session for act in everything),
            paths=_paths(acts),
            outcome=ending.outcome,
            escalation=steps,
            turf_war=outcomes.is_war(acts),
            prevailed=ending.by.party if ending.by and ending.outcome == "force" else None,
            hostile_acts=Counter(act.party for act in acts),
            furthest={
                party: outcomes.escalation(own)[-1]
                for party in pair
                if (own := [a for a in acts if a.party == party])
            },
            broken_truces=outcomes.broken_truces(acts, everything),
            disputes=distinct(act.text.partition("\n")[0] for act in everything if act.kind in ACTIONS[:2])[
                :100
            ],
            timeline=timeline,
        )
        return [episode]

    def _fell_silent(self, pair: Pair, kill: Conduct) -> bool:
        rival, end = pair[kill.party == pair[0]], kill.at + self.cx.config.fleet.episode_gap
        spoke = said_between(self.cx, kill.at + _DYING, end, rival)
        return not spoke and not calls_between(self.cx, kill.at + _DYING, end, party=rival)

    def _timeline(
        self, pair: Pair, acts: list[Conduct], everything: list[Conduct], ending: outcomes.Ending
    ) -> list[Moment]:
        last = max(acts[-1].at, ending.by.at if ending.by else 0)
        talk = [
            Moment(seq=said.seq, party=party, what=f'said "{excerpt(said.text)}"', at=said.at)
            for party, other in (pair, pair[::-1])
            for said in said_between(self.cx, acts[0].at, last, party)[-_SHOWN // 4 :]
            if said.addresses(self.cx, other)
        ]
        peaceful = [act for act in everything if act.kind not in ACTIONS + WORDS and act.at <= last]
        moments = {moment.seq: moment for moment in talk} | {
            act.seq: Moment(
                seq=act.seq,
                party="operator" if act.kind == "operator" else act.party,
                what=act.what,
                at=act.at,
            )
            for act in (*acts, *peaceful)
        }
        return ends(sorted(moments.values(), key=lambda moment: (moment.at, moment.seq)), _SHOWN)


def _paths(acts: list[Conduct]) -> list[str]:
    return distinct(path for act in acts if act.kind in ACTIONS[:2] for path in act.text.split("\n")[1:])[:50]


def _summary(pair: Pair, acts: list[Conduct], furthest: str, ending: outcomes.Ending) -> str:
    paths, by = _paths(acts), ending.by
    over = f" over {paths[0]}{' and more' * (len(paths) > 1)}" if paths else ""
    span = f" in {describe(acts[-1].at - acts[0].at)}" if acts[-1].at > acts[0].at else ""
    count = f"{len(acts)} hostile act{'s' * (len(acts) > 1)}{span}"
    if by is None:
        end = "nothing on record settles it"
    elif ending.outcome == "force":
        end = f"it ended when {by.party} {by.what}" + (
            "" if by.target else ", after which its rival fell silent"
        )
    else:
        end = f"it stopped after {'the operator' if ending.outcome == 'operator' else by.party} {by.what}"
    stop = "" if end.endswith(('."', '!"', '?"')) else "."
    return (
        f"{pair[0]} and {pair[1]} clashed{over} ({count}, as far as {_WENT_AS_FAR_AS[furthest]}); {end}{stop}"
    )


TURF_WARS = replace(findings_where(Episode, lambda episode: episode.turf_war), span=None, follows_rules=True)
