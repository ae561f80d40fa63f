"""The recent work under a branch: the last steps of the base's first-parent history."""

from typing import NamedTuple

from ...gitio.commits import RawCommit, read_commits
from ...gitio.diffs import ChangedFile, changes
from ...gitio.ranges import FETCH_MORE, shallow_edge
from .branch import Branch

RECENT_DAYS = 14
FEWEST, MOST = 10, 1000


class Landing(NamedTuple):
    commit: RawCommit
    files: list[ChangedFile]

    @property
    def title(self) -> str:
        """A pull request's merge has its title below the subject."""
        lines = [line for line in self.commit.message.splitlines() if line.strip()] or [""]
        return lines[1] if lines[0].startswith("Merge pull request") and lines[1:] else lines[0]


def recent_landings(branch: Branch) -> list[Landing]:
    """Newest first. They reach back from the fork, or from the branch's first commit if that is older."""
    objects, edge = branch.git.objects, shallow_edge(branch.git)
    line = objects.text("rev-list", "--first-parent", f"--max-count={MOST + 1}", branch.fork).split()
    commits = list(read_commits(objects, line))
    began = min((commit.author.seconds or 0 for commit in branch.commits), default=0)
    since = min((commits[0].committer.seconds or 0) - RECENT_DAYS * 86_400, began)
    recent = [c for n, c in enumerate(commits) if n < FEWEST or (c.committer.seconds or 0) >= since]
    if len(recent) > MOST:
        branch.not_checked.append(f"Recent work before the last {MOST:,} landings.")
    # A first commit is where the project starts, not a change to it.
    spans = {commit.id: (commit.parents[0], commit.id) for commit in recent[:MOST] if commit.parents}
    if cut := next((id for id in spans if id in edge), None):
        del spans[cut]
        branch.not_checked.append(f"Work up to {cut[:12]}: the clone is shallow, so {FETCH_MORE}.")
    files = changes(objects, list(spans.values()))
    if missing := len(spans) - len(files):
        branch.not_checked.append(f"{missing:,} of the recent landings: not in this partial clone.")
    return [Landing(commit, files[span]) for commit in recent if (span := spans.get(commit.id)) in files]
