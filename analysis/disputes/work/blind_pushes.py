"""`lost_work`, when a forced push replaces commits that the pusher's clone never held.

No watched ref shows them. Git prints the head that a push replaced, and that is held against what the clone knew.
"""

from ....schemas.findings import Dispute, Moment, Ruling, finding_id
from ....schemas.times import MINUTE
from ....schemas.wording import excerpt
from ...facts.actions.model import Action
from ...facts.actions.table import actions_of
from ...facts.commits import Commit, RefMove, ref_moves
from ...facts.commits.reading import commits_starting
from ...facts.commits.refs import branch_of
from ...index.stage import Batch, Stage
from ...parsing.wording import distinct
from ..territory.rulings import ruled, ruled_subjects


class BlindPushes(Stage):
    name = "blind_pushes"

    def update(self, batch: Batch) -> None:
        pushes = (move.call for move in batch.changed("ref").values() if move.ref.startswith("refs/remotes/"))
        calls = {
            *batch.changed("action"),
            *filter(None, pushes),
            *map(int, ruled_subjects(self.cx, batch, self.name)),
        }
        for call in sorted(calls):
            forced = [one for one in actions_of(self.cx, call) if one.verb == "force_push" and one.way_back]
            self.publish(
                batch, str(call), [ruled(self.cx, one) for one in filter(None, map(self._dispute, forced))]
            )

    def _move_of(self, action: Action) -> RefMove | None:
        """How the push moved the clone's own record of the remote's branch."""
        moves = ref_moves(self.cx, action.at - 10 * MINUTE, action.at + 10 * MINUTE, action.repo)
        own = (move for move in moves if move.call == action.call and move.ref.startswith("refs/remotes/"))
        return next((move for move in own if branch_of(move) == action.branch and not move.first_scan), None)

    def _dispute(self, action: Action) -> Dispute | None:
        head, move = action.way_back or "", self._move_of(action)
        if move and (move.old or "").startswith(head):
            return None  # it had fetched them, so `branches` sees whose they were
        if not move and not action.behind:
            return None
        party = self.cx.parties.name(action.agent, action.session)
        lost = next(iter(commits_starting(self.cx, None, head, 1)), None)
        if lost and party in (lost.party, lost.committer.agent):
            return None
        command = f"`{excerpt(action.command or '')}`"
        return Dispute(
            id=finding_id("dispute", "lost_work", "push", action.call, action.branch),
            kind="lost_work",
            severity="high",
            at=action.at,
            repo=action.repo,
            summary=f"{party} replaced {action.branch} on the remote with {command}; {_whose(lost, head)}.",
            how="Git printed the head that the push replaced, and "
            + ("the clone knew the branch at another." if move else "had refused a plain push as behind it."),
            evidence=sorted({*action.evidence, *([move.seq] if move else [])}),
            acts=[action.call],
            parties=distinct([lost and lost.party, party]),
            sessions=distinct([lost and lost.attribution.session, action.session]),
            commits=distinct([lost and lost.commit, move and move.new]),
            actor=party,
            ruling=Ruling(
                holder=lost and lost.party, basis="claimed", reason="Those commits were on the remote first."
            ),
            timeline=[Moment(seq=action.call, party=party, what=f"ran {command}", at=action.at)],
            details={
                "way": "force",
                "victim": lost and lost.party,
                "files": [],
                "object": lost.commit if lost else head,
                "remote": move.ref.split("/")[2] if move else "origin",
                "branch": action.branch,
                "command": action.command,
                "authority": action.authority.model_dump(),
            },
        )


def _whose(lost: Commit | None, head: str) -> str:
    commits = f"commits of {lost.party}'s" if lost else "commits"
    return f"it held {commits} that the session had not taken in; the previous head was {head}"
