"""Keeps what became of each commit: rewritten, dropped from every branch, or its lines removed."""

from ...facts.commits import TRIVIAL, Commit, RefMove, files_of, removed_lines, split_hashes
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
            self.db.execute("INSERT OR IGNORE INTO output_rewrites VALUES (?, ?)", (commit.seq, old))

    def _add(self, commit: Commit, who: tuple[str | None, str | None]) -> None:
        files = files_of(self.cx, commit)
        added = split_hashes("".join([file.added for file in files]))
        lines = len(added) - added.count(TRIVIAL)
        row = (commit.seq, commit.repo, commit.commit, commit.at, *who, commit.patch_id, lines)
        self.db.execute("INSERT INTO outputs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        cosmetic = {file.path for file in files if file.cosmetic}
        moved = {*added, TRIVIAL}
        self.db.executemany(
            "INSERT INTO output_removals VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET lines = lines + excluded.lines",
            [
                (removal.owner.seq, commit.seq, gone)
                for removal in removed_lines(self.cx, commit)
                if removal.path not in cosmetic
                and (gone := sum(line not in moved for line in split_hashes(removal.hashes)))
            ],
        )

    def _move(self, move: RefMove) -> None:
        self.db.executemany(
            "INSERT INTO output_losses VALUES (?, ?, ?, true)"
            " ON CONFLICT DO UPDATE SET seq = excluded.seq, lost = true WHERE seq < excluded.seq",
            [(move.repo, sha, move.seq) for sha in move.lost],
        )
        self.db.executemany(
            "UPDATE output_losses SET seq = ?3, lost = false WHERE repo = ?1 AND sha = ?2 AND seq < ?3",
            [(move.repo, sha, move.seq) for sha in move.gained],
        )
