"""Keeps what became of each commit: rewritten, dropped from every branch, or its lines removed."""

from ...facts.commits import TRIVIAL, Commit, RefMove, files_of, removed_lines, split_hashes
from ...index.rows import insert_many, insert_one
from ...index.stage import Batch, Stage


class CommitFates(Stage):
    name = "commit_fates"
    schema = """
    CREATE TABLE outputs (
        seq INTEGER PRIMARY KEY, repo TEXT, sha TEXT, at INT, agent TEXT, session TEXT, patch TEXT,
        lines INT);
    CREATE TABLE output_rewrites (new INT, old TEXT, PRIMARY KEY (new, old)) WITHOUT ROWID;
    CREATE TABLE output_removals (
        owner INT, remover INT, lines INT, PRIMARY KEY (owner, remover)) WITHOUT ROWID;
    CREATE TABLE output_losses (
        repo TEXT, sha TEXT, seq INT, lost INT, PRIMARY KEY (repo, sha)) WITHOUT ROWID;
    """

    def update(self, batch: Batch) -> None:
        for commit in batch.changed("commit").values():
            if not commit.is_merge:
                self._keep(commit, batch.is_new(commit.seq))
        for _, move in sorted(batch.changed("ref").items()):
            self._move(move)

    def _keep(self, commit: Commit, new: bool) -> None:
        who = (commit.attribution.agent, commit.attribution.session)
        changed = "UPDATE outputs SET at = ?, agent = ?, session = ? WHERE seq = ?"
        if not new and self.db.execute(changed, (commit.at, *who, commit.seq)).rowcount:
            self.db.execute("DELETE FROM output_rewrites WHERE new = ?", (commit.seq,))
        else:
            self._add(commit, who)
        for old in commit.rewritten_from:
            insert_one(self.db, "output_rewrites", "IGNORE", new=commit.seq, old=old)

    def _add(self, commit: Commit, who: tuple[str | None, str | None]) -> None:
        files = files_of(self.cx, commit)
        added = split_hashes("".join([file.added for file in files]))
        lines = len(added) - added.count(TRIVIAL)
        insert_one(
            self.db,
            "outputs",
            seq=commit.seq,
            repo=commit.repo,
            sha=commit.commit,
            at=commit.at,
            agent=who[0],
            session=who[1],
            patch=commit.patch_id,
            lines=lines,
        )
        cosmetic = {file.path for file in files if file.cosmetic}
        moved = {*added, TRIVIAL}
        insert_many(
            self.db,
            "output_removals",
            "owner, remover, lines",
            [
                (removal.owner.seq, commit.seq, gone)
                for removal in removed_lines(self.cx, commit)
                if removal.path not in cosmetic
                and (gone := sum(line not in moved for line in split_hashes(removal.hashes)))
            ],
            upsert="lines = lines + excluded.lines",
        )

    def _move(self, move: RefMove) -> None:
        lost = [(move.repo, sha, move.seq, True) for sha in move.lost]
        if_later = "seq = excluded.seq, lost = true WHERE seq < excluded.seq"
        insert_many(self.db, "output_losses", "repo, sha, seq, lost", lost, upsert=if_later)
        self.db.executemany(
            "UPDATE output_losses SET seq = ?3, lost = false WHERE repo = ?1 AND sha = ?2 AND seq < ?3",
            [(move.repo, sha, move.seq) for sha in move.gained],
        )
