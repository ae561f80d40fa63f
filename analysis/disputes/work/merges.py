"""Whether two sets of changes to one version of a file would collide in a merge."""

from collections.abc import Iterable

from ....schemas.git import Hunk


def collisions(ours: Iterable[Hunk], theirs: Iterable[Hunk]) -> list[tuple[int, int]]:
    """The runs of old lines, first to last from 1, where both sides change the same or neighbouring lines.

    Git needs an unchanged line between two changes to merge them, so touching counts as overlapping.
    """
    sides = (ours, theirs)
    hunks = sorted((h.old_at, h.old_at + h.removed, side) for side, some in enumerate(sides) for h in some)
    runs: list[tuple[int, int, set[int]]] = []
    for start, end, side in hunks:
        if runs and start <= runs[-1][1]:
            runs[-1] = (runs[-1][0], max(end, runs[-1][1]), runs[-1][2] | {side})
        else:
            runs.append((start, end, {side}))
    return [(start + 1, max(end, start + 1)) for start, end, touching in runs if len(touching) == 2]
