"""Keeps commits, line ownership and ref moves, and attributes each commit and move.

Marks `commit` ((repo, hash) to `Commit`) for each commit that is new or whose attribution or time has
changed, and `ref` (seq to `RefMove`) likewise. Invalidates `codeowners` from each move of a default branch that
changes them.
"""

from heapq import heapify, heappop, heappush

from ....schemas.entry import Entry
from ....schemas.times import FOREVER
from ...index.rows import insert_many
from ...index.stage import Batch, Stage
from . import (
    binding,
    forgeries,
    gitcalls,
    graph,
    lineage,
    notes,
    ownership,
    refs,
    set_identities,
    store,
    witnesses,
)
from .attribution import judge
from .gitcalls import GitUse
from .model import Commit
from .reading import codeowners_at, note_changed
from .store import CommitClaims, name_key

_PARTS = (store, graph, ownership, lineage, gitcalls, witnesses, notes, refs, forgeries, set_identities)
_CACHED_NAMES = 50_000


class Commits(Stage):
    name = "commits"
    schema = "".join(part.SCHEMA for part in _PARTS) + (
        "CREATE TABLE names_heard (name TEXT PRIMARY KEY, state TEXT) WITHOUT ROWID;"
    )

    def update(self, batch: Batch) -> None:
        self._commits: set[int] = set()
        self._moves: set[int] = set()
        self._new: dict[int, tuple[Commit, CommitClaims]] = {}
        for entry in batch.events("commit", "ref"):
            if entry.kind == "commit":
                self._add_commit(entry)
            else:
                self._add_move(batch, entry)
        self._take_calls(batch)
        self._news_of(*set_identities.note_identities(self.cx, batch))
        self._take_records(batch)
        self._take_names(batch)
        self._judge_commits(batch)
        for seq in sorted(self._moves):
            if move := refs.explain(self.cx, seq):
                batch.mark_changed("ref", seq, move)

    def _add_commit(self, entry: Entry) -> None:
        if store.seq_of(self.db, entry.repo or "", entry.body["commit"]):
            return  # another host's clone of the repository has it too
        commit = store.add_commit(self.cx, entry)
        claims = store.read_claims(commit, entry)
        claims.sources, claims.by_lines = lineage.infer_sources(self.cx, commit, entry)
        store.save_claims(self.db, commit.seq, entry.body.get("message", ""), claims)
        self._new[commit.seq] = commit, claims
        self._commits.add(commit.seq)
        for use in binding.weak_rivals(self.cx, commit):
            self._commits |= binding.commits_concerned(self.cx, use)

    def _add_move(self, batch: Batch, entry: Entry) -> None:
        repo, default = entry.repo or "", entry.body.get("default")
        default = default and self.db.execute("SELECT 1 FROM codeowners LIMIT 1").fetchone()
        before = default and codeowners_at(self.cx, repo)
        refs.add_move(self.cx, entry)
        self._moves.add(entry.seq)
        if default and codeowners_at(self.cx, repo) != before:
            batch.invalidate("codeowners", -FOREVER if entry.body.get("first_scan") else entry.at, FOREVER)

    def _take_calls(self, batch: Batch) -> None:
        calls = batch.changed("call").values()
        telling = {call.session for call in calls if call.use == "edit" or "git" in (call.command or "")}
        self._news_of(*(lineage.calls_name(session) for session in telling if session))
        uses: dict[int, GitUse | None] = {use.id: use for use in gitcalls.read_uses(calls)}
        # A call that was kept while it ran may turn out to have been denied, or rewritten by a hook.
        earlier = [call.id for call in calls if call.id < batch.first_seq and call.id not in uses]
        for id, use in (uses | dict.fromkeys(gitcalls.kept_among(self.db, earlier))).items():
            for version in (gitcalls.replace_use(self.db, id, use), use):
                if version:
                    self._commits |= binding.commits_concerned(self.cx, version)
                    self._moves.update(refs.moves_concerned(self.cx, version))

    def _take_records(self, batch: Batch) -> None:
        for entry in batch.events("witness"):
            for sha in witnesses.add_witness(self.db, entry):
                query = (
                    "SELECT seq FROM commits WHERE sha = :sha UNION SELECT seq FROM commit_sources"
                    " WHERE old = :sha"
                )
                self._commits.update(row[0] for row in self.db.execute(query, {"sha": sha}))
        for entry in batch.events("note"):
            checkpoints, commits = notes.add_note(self.cx, entry)
            self._commits.update(commits)
            self._news_of(*checkpoints)
        for entry in batch.events("session"):
            if run := witnesses.add_run_session(self.cx, entry):
                self._news_of(run.session, run.fingerprint, run.email)

    def _take_names(self, batch: Batch) -> None:
        """A commit may name an agent or a session before we hear of it, or before we
        learn its name or client."""
        heard: dict[str, str] = self.cx.cache.setdefault("names_heard", {})
        if len(heard) > _CACHED_NAMES:
            heard.clear()
        sessions = batch.changed("session").values()
        agents = {entry.agent for entry in batch.entries} | {facts.party for facts in sessions}
        states = {name: "" for name in agents - heard.keys() if name and self.cx.parties.is_agent(name)}
        states |= {
            facts.session: f"{facts.party} {facts.client} {facts.model} {facts.parent}" for facts in sessions
        }
        save = (
            "INSERT INTO names_heard (name, state) VALUES (:name, :state)"
            " ON CONFLICT DO UPDATE SET state = :state WHERE state != :state"
        )
        for name, state in states.items():
            if heard.get(name) != state and self.db.execute(save, {"name": name, "state": state}).rowcount:
                self._news_of(name)
            heard[name] = state

    def _news_of(self, *names: str | None) -> None:
        for name in filter(None, names):
            rows = self.db.execute("SELECT seq FROM commit_names WHERE name = ?", (name_key(name),))
            self._commits.update(row[0] for row in rows)
            self._moves.update(refs.moves_named(self.cx, name))

    def _judge_commits(self, batch: Batch) -> None:
        """Oldest first, since a rewrite inherits from the commits before it."""
        waiting = list(self._commits)
        heapify(waiting)
        while waiting:
            seq = heappop(waiting)
            old, claims = self._new.get(seq) or (
                store.commit_at(self.db, seq),
                store.load_claims(self.db, seq),
            )
            verdict = judge(self.cx, old, claims)
            commit = verdict.commit
            links = [(name_key(name), seq) for name in verdict.names]
            insert_many(self.db, "commit_names", "name, seq", links, "IGNORE")
            if commit == old:
                continue
            self._save(commit, old)
            note_changed(batch, commit)
            if verdict.forgery or old.committer.confidence == "contradicted":
                forgeries.note_forgery(self.cx, batch, commit, verdict.forgery)
            self._moves.update(refs.moves_named(self.cx, commit.commit))
            for (later,) in self.db.execute("SELECT seq FROM commit_sources WHERE old = ?", (commit.commit,)):
                if later not in self._commits:
                    self._commits.add(later)
                    heappush(waiting, later)

    def _save(self, commit: Commit, old: Commit) -> None:
        store.save_verdict(self.db, commit, old)
        if commit.rewritten_from != old.rewritten_from:
            gone, come = ([(sha, commit.seq) for sha in one.rewritten_from] for one in (old, commit))
            self.db.executemany("DELETE FROM commit_sources WHERE old = ? AND seq = ?", gone)
            insert_many(self.db, "commit_sources", "old, seq", come, "IGNORE")
