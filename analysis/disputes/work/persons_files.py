"""`swept_up`, when a session's commit takes in uncommitted files that no session on record made."""

from ....schemas.findings import Dispute, Moment, Ruling, finding_id
from ....schemas.wording import excerpt, listed
from ...facts.actions.model import Action
from ...facts.actions.severity import circumstances, graded
from ...facts.actions.table import actions_of
from ...facts.people import person_of
from ...index.stage import Batch, Stage
from ...parsing.wording import distinct
from ..territory.rulings import ruled, ruled_subjects

_HOW = (
    "The session's own commands showed these files as changed, and none of its calls can have changed them."
)


class PersonsFiles(Stage):
    name = "persons_files"

    def update(self, batch: Batch) -> None:
        for call in sorted({*batch.changed("action"), *map(int, ruled_subjects(self.cx, batch, self.name))}):
            sweeps = [action for action in actions_of(self.cx, call) if _sweeps(action)]
            self.publish(batch, str(call), [ruled(self.cx, self._dispute(action)) for action in sweeps[:1]])

    def _dispute(self, action: Action) -> Dispute:
        party = self.cx.parties.name(action.agent, action.session)
        person = person_of(self.cx, action.session) or "the person"
        commit = f"Commit {action.commits[0][:10]}" if action.commits else "A commit"
        summary = f"{commit} by {party} took in {listed(action.foreign)}, which that session had not written"
        return Dispute(
            id=finding_id("dispute", "swept_up", action.call),
            kind="swept_up",
            severity=graded(action, "medium"),
            at=action.at,
            repo=action.repo,
            summary=f"{summary}{circumstances(action)}.",
            how=_HOW,
            evidence=sorted({*action.evidence, *action.authority.evidence}),
            acts=[action.call],
            parties=distinct([party]),
            sessions=distinct([action.session]),
            commits=action.commits,
            paths=action.foreign,
            actor=party,
            ruling=Ruling(
                holder=person, basis="claimed", reason=f"Changes that no session made are {person}'s."
            ),
            timeline=[
                Moment(
                    seq=action.call, party=party, what=f"ran `{excerpt(action.command or '')}`", at=action.at
                )
            ],
            details={"way": "sweep", "victim": None, "files": [], "authority": action.authority.model_dump()},
        )


def _sweeps(action: Action) -> bool:
    """Another session's edits make a dispute of their own, and a forbidden commit is `against_instruction`."""
    took = action.verb in ("commit", "amend") and action.outcome == "done" and bool(action.foreign)
    return took and action.owner is None and action.authority.basis != "forbidden"
