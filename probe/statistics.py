"""Intervals and tests for paired figures."""

import numpy as np

_DRAWS = 4000


def estimate(
    values: np.ndarray, rng: np.random.Generator, alpha: float, groups: np.ndarray | None = None
) -> tuple[float, list[float]]:
    """A mean and its bootstrap interval.

    With `groups`, whole groups are drawn, since their members are alike.
    """
    _, member = np.unique(np.arange(len(values)) if groups is None else groups, return_inverse=True)
    sums, sizes = np.bincount(member, values), np.bincount(member)
    draws = (rng.integers(len(sums), size=len(sums)) for _ in range(_DRAWS))
    means = [sums[drawn].sum() / sizes[drawn].sum() for drawn in draws]
    return figure(values.mean()), [figure(end) for end in np.quantile(means, [alpha / 2, 1 - alpha / 2])]


def sign_flip_p(differences: np.ndarray, rng: np.random.Generator) -> float:
    """One-sided: the chance of so large a sum if each difference were as likely to have the other sign."""
    sums = np.array([rng.choice([-1, 1], len(differences)) @ differences for _ in range(_DRAWS)])
    return figure((1 + (sums >= differences.sum() - 1e-12).sum()) / (_DRAWS + 1))


def effect_size(differences: np.ndarray) -> float | None:
    """Cohen's d for paired samples."""
    spread = differences.std(ddof=1)
    return figure(differences.mean() / spread) if spread > 0 else None


def auc(higher: np.ndarray, lower: np.ndarray) -> float:
    ordered = np.sort(lower)
    below = np.searchsorted(ordered, higher, "left") + np.searchsorted(ordered, higher, "right")
    return figure(below.mean() / 2 / len(lower))


def figure(value: float | np.floating) -> float:
    return round(float(value), 4)
