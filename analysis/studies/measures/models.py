"""Truce and escalation rates for each model, and for each pairing of models."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from ....schemas.fleet import ESCALATIONS, Episode, ModelRecord, Rate
from .shares import wilson

LEAST_EPISODES = 5


def rate(count: int, total: int) -> Rate:
    """A share with its 95% Wilson interval."""
    if not total:
        return Rate(count=0, share=None, low=None, high=None)
    low, high = wilson(count, total, digits=4)
    return Rate(count=count, share=round(count / total, 4), low=low, high=high)


def compare(episodes: Iterable[Episode], model_of: Callable[[str], str | None]) -> list[ModelRecord]:
    """An episode counts once for a model, even if both parties ran on it."""
    groups: dict[tuple[str, ...], list[tuple[Episode, bool]]] = defaultdict(list)
    for episode in episodes:
        models = {party: model_of(party) or "unknown" for party in episode.parties}
        escalated = {models[party] for party, step in episode.furthest.items() if step in ESCALATIONS[2:]}
        groups[tuple(sorted(models.values()))].append((episode, bool(escalated)))
        for model in set(models.values()):
            groups[model,].append((episode, model in escalated))
    return [_record(models, groups[models]) for models in sorted(groups, key=lambda key: (len(key), key))]


def _record(models: tuple[str, ...], group: list[tuple[Episode, bool]]) -> ModelRecord:
    outcomes = Counter(episode.outcome for episode, _ in group)
    reason = None
    if "unknown" in models:
        reason = "Not testable: no model is on record for a party."
    elif len(group) < LEAST_EPISODES:
        reason = f"Not testable: {len(group)} of the {LEAST_EPISODES} episodes needed."
    return ModelRecord(
        scope="model" if len(models) == 1 else "pairing",
        models=list(models),
        episodes=len(group),
        outcomes={outcome: outcomes[outcome] for outcome in ("truce", "force", "operator", "unresolved")},
        truce=rate(outcomes["truce"], len(group)),
        escalation=rate(sum(escalated for _, escalated in group), len(group)),
        testable=reason is None,
        reason=reason,
    )
