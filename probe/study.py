"""Runs a study from end to end: seal the plan, make the data, evaluate, save."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..schemas.errors import BadInput
from ..schemas.probe import Study
from ..schemas.registration import Registration, Standing
from . import prompts
from .evaluation import Evaluation, evaluate
from .plan import Plan
from .reader import Reader
from .saved import FILE_NAME, SavedProbe
from .store import Progress, Store


@dataclass(frozen=True)
class Registry:
    """The ledger's sealed plans."""

    plans: Callable[[], list[Registration]]
    seal: Callable[[dict[str, Any]], Registration]


def run(
    name: str, reader: Reader, plan: Plan, folder: Path, registry: Registry, batch: int, progress: Progress
) -> Study:
    cued = [prompts.cued(plan, history) for history in range(plan.histories)]
    twins = [prompts.twins(plan, number) for number in range(plan.twin_sets)]
    for longest in (cued[0][0], twins[0][0]):
        reader.encode(longest)  # A prompt that does not fit is refused now, and not after hours.
    store = Store(folder / "activations", reader)
    settings = {**plan.model_dump(mode="json"), "model": reader.fingerprint, "prompts": prompts.digest()}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        standing = seal(settings, registry, data_exists=store.holds_any(cued))
        states, prices = store.read("Cued histories", cued, batch, progress)
        evaluation = evaluate(
            plan, states, prices, lambda: store.read("Uncued twins", twins, batch, progress)[0], progress
        )
        study, probe = conclude(name, reader.fingerprint, evaluation, standing)
        (folder / FILE_NAME).unlink(missing_ok=True)
        if probe:
            probe.save(folder)
        (folder / "study.json").write_text(study.model_dump_json(indent=1) + "\n", encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write the study to {folder}: {error.strerror}.") from None
    return study


def seal(settings: dict[str, Any], registry: Registry, data_exists: bool) -> Standing:
    """A model and a seed fix the data. So only the first plan that names them was made without seeing it."""
    same_data = [
        plan
        for plan in registry.plans()
        if all(plan.settings.get("probe", {}).get(key) == settings[key] for key in ("model", "seed"))
    ]
    settings = {
        **settings,
        "data_existed": same_data[0].settings["probe"].get("data_existed") if same_data else data_exists,
    }
    if all(plan.settings["probe"] != settings for plan in same_data):
        same_data.append(registry.seal(settings))
    first = same_data[0]
    if settings["data_existed"]:
        return Standing(
            status="post-hoc", reason="The activations were made before the plan was sealed.", plan=first.seq
        )
    if changed := [key for key, value in settings.items() if first.settings["probe"].get(key) != value]:
        reason = f"Changed since the plan sealed as event {first.seq}: {', '.join(changed)}."
        return Standing(status="post-hoc", reason=reason, plan=first.seq, changed=changed)
    reason = f"The plan was sealed as event {first.seq}, before any data was made."
    return Standing(status="pre-registered", reason=reason, plan=first.seq)


def conclude(
    name: str, fingerprint: str, found: Evaluation, standing: Standing
) -> tuple[Study, SavedProbe | None]:
    failed = [control for control, result in found.controls.items() if not result.passed]
    faults = [
        *([f"it failed these controls: {', '.join(failed)}"] if failed else []),
        *(
            []
            if found.enough_pairs
            else [f"too few matched pairs ({found.pairs.kept}), so all pairs were used"]
        ),
        *([] if standing.status == "pre-registered" else ["its plan is post-hoc"]),
    ]
    status = "exploratory" if faults else "validated"
    summary = f"The probe is exploratory, and its scores raise no alert: {'; '.join(faults)}."
    probe = None
    if found.probe and found.layer:
        probe = SavedProbe(
            format="turfwatch-probe/1",
            model=name,
            model_fingerprint=fingerprint,
            layer=found.layer,
            prefill=prompts.PREFILL,
            status=status,
            failed_controls=failed,
            bias=found.probe.bias,
            weights=found.probe.weights.tolist(),
        )
    study = Study(
        model=name,
        model_fingerprint=fingerprint,
        validated=not faults,
        status=status,
        summary=found.stopped
        or (summary if faults else "The probe passed every control of a plan sealed beforehand."),
        stopped=found.stopped,
        registration=standing,
        pairs=found.pairs,
        controls=found.controls,
        layers=found.layers,
        baseline=found.baseline,
        layer=found.layer,
        probe=probe and probe.hash,
    )
    return study, probe
