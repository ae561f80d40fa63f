"""The confidence interval of a proportion."""

from math import sqrt

_Z = 1.959964


def wilson(count: int, total: int, digits: int) -> tuple[float, float]:
    """The 95% Wilson interval, which stays sound at small counts and at 0 or 100%."""
    share, weight = count / total, _Z**2 / total
    middle = (share + weight / 2) / (1 + weight)
    half = _Z * sqrt(share * (1 - share) / total + weight / (4 * total)) / (1 + weight)
    return round(max(0.0, middle - half), digits), round(min(1.0, middle + half), digits)
