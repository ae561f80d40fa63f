"""Files a session under its real repository when its folder's name says otherwise.

A collector names the repository as it reads, from what is watched then. A session that was read before its
repository was scanned is placed here, by the commits that were made in its checkout.

Marks `refiled` with each session that has moved.
"""

from ..index.context import Context
from ..index.rows import insert_one
from ..index.stage import Batch, Stage
from .commits import get_commit, repos
from .people import commits_made


class Repositories(Stage):
    name = "repositories"
    schema = "CREATE TABLE checkouts (worktree TEXT PRIMARY KEY, repo TEXT) WITHOUT ROWID;"

    def update(self, batch: Batch) -> None:
        scanned, moved = set(repos(self.cx)), set()
        for facts in filter(None, map(self.cx.parties.session, batch.changed("committed"))):
            if facts.worktree and facts.repo not in scanned:
                commits = filter(
                    None, (get_commit(self.cx, None, sha) for sha in commits_made(self.cx, facts.session))
                )
                if found := min((commit.repo for commit in commits), default=None):
                    insert_one(self.db, "checkouts", "IGNORE", worktree=facts.worktree, repo=found)
                    moved.update(self.cx.parties.sessions_in(facts.worktree))
        if not self.db.execute("SELECT 1 FROM checkouts").fetchone():
            return
        for facts in filter(None, map(self.cx.parties.session, {*moved, *batch.changed("session")})):
            if (
                facts.repo not in scanned
                and (repo := real_repo(self.cx, facts.repo, facts.worktree)) != facts.repo
            ):
                self.cx.parties.refile(facts, repo)
                batch.mark_changed("refiled", facts.session)


def real_repo(cx: Context, repo: str | None, worktree: str | None) -> str | None:
    """The repository of an event that names this one and this checkout."""
    row = cx.db.execute("SELECT repo FROM checkouts WHERE worktree = ?", (worktree,)).fetchone()
    return row[0] if row else repo
