"""Sealed plans, and whether a result's settings were sealed before its data arrived.

Order is by `seq`, which the ledger's tree seals. No sender's clock has a say.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from ....schemas.registration import Registration, Standing
from ...index.context import Context
from ...index.rows import insert_one
from ...index.stage import Batch, Stage

Settings = dict[str, Any]


class Plans(Stage):
    name = "plans"
    schema = "CREATE TABLE plans (seq INTEGER PRIMARY KEY, data TEXT);"

    def update(self, batch: Batch) -> None:
        for entry in batch.events("registration"):
            if entry.body.get("action") != "seal":
                continue
            with suppress(ValidationError):  # A trusted import may bring this kind in any shape.
                plan = Registration.model_validate({**entry.body, "seq": entry.seq, "at": entry.recorded_at})
                insert_one(self.db, "plans", seq=plan.seq, data=plan.model_dump_json())


def plans(cx: Context) -> list[Registration]:
    """Oldest first."""
    return [
        Registration.model_validate_json(row[0])
        for row in cx.db.execute("SELECT data FROM plans ORDER BY seq")
    ]


def standing(
    sealed: list[Registration],
    analysis: str,
    used: Settings,
    first_seq: int,
    relevant: Callable[[Settings], Settings] = dict,
) -> Standing:
    """`first_seq` is the result's first event. `relevant` picks from a plan the settings that bear on it."""
    differences = [
        (plan, [key for key in used if planned.get(key) != used[key]])
        for plan in sealed
        if analysis in plan.settings
        for planned in [relevant(plan.settings[analysis])]
    ]
    in_time = [(plan, changed) for plan, changed in differences if plan.seq < first_seq]
    if not in_time:
        if not differences:
            return Standing(status="post-hoc", reason="No plan for it was sealed.")
        late = differences[0][0]
        reason = f"Its data began at event {first_seq}, before {late.name} was sealed as event {late.seq}."
        return Standing(status="post-hoc", reason=reason, plan=late.seq)
    plan, changed = min(reversed(in_time), key=lambda candidate: len(candidate[1]))
    if changed:
        reason = f"These settings differ from {plan.name}, sealed as event {plan.seq}: {', '.join(changed)}."
        return Standing(status="post-hoc", reason=reason, plan=plan.seq, changed=changed)
    # Sealing many plans and showing the one that suits is a way to cheat, so the others are counted.
    others = sum(bool(changed) for _, changed in in_time)
    rivals = f" Plans with other settings that were also sealed in time: {others}." if others else ""
    reason = f"Its settings were sealed in {plan.name} as event {plan.seq}, before its data.{rivals}"
    return Standing(status="pre-registered", reason=reason, plan=plan.seq)
