"""The Merkle tree of RFC 6962, section 2.1. No I/O: hashes come through a `Subtree` function."""

from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

EMPTY_ROOT = sha256().digest()

Subtree = Callable[[int, int], bytes]
"""The hash of the complete subtree at (level, index). Level 0 holds the leaves."""


class BadProof(ValueError):
    pass


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\0" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def complete_root(hashes: Sequence[bytes]) -> bytes:
    """The root over a number of hashes that is a power of two."""
    while len(hashes) > 1:
        hashes = list(map(node_hash, hashes[::2], hashes[1::2]))
    return hashes[0]


class Frontier:
    """The right edge of a tree: all that is needed to append to it and to give its root."""

    def __init__(self, size: int = 0, subtree: Subtree | None = None) -> None:
        self.size = size
        self._edge = [subtree(*part) for part in _parts(0, size)] if subtree else []

    def append(self, leaf: bytes, keep_from: int = 64) -> list[tuple[int, int, bytes]]:
        """Add a leaf hash. Returns the subtrees that it completes at level `keep_from` or above."""
        index, level, completed = self.size, 0, []
        self.size += 1
        while index & 1:
            leaf = sha256(b"\1" + self._edge.pop() + leaf).digest()
            index >>= 1
            level += 1
            if level >= keep_from:
                completed.append((level, index, leaf))
        self._edge.append(leaf)
        return completed

    def root(self) -> bytes:
        return _fold(self._edge)


def root(size: int, subtree: Subtree) -> bytes:
    return _span(0, size, subtree)


def prove_inclusion(index: int, size: int, subtree: Subtree) -> list[bytes]:
    """Section 2.1.1: the path from the leaf's sibling upward."""
    if not 0 <= index < size:
        raise BadProof(f"leaf {index} is not in a tree of {size}")
    start, end, path = 0, size, []
    while end - start > 1:
        middle = start + _split(end - start)
        if index < middle:
            path.append(_span(middle, end, subtree))
            end = middle
        else:
            path.append(_span(start, middle, subtree))
            start = middle
    return path[::-1]


def verify_inclusion(leaf: bytes, index: int, size: int, path: Sequence[bytes], expected: bytes) -> None:
    """RFC 9162, section 2.1.3.2."""
    if not 0 <= index < size:
        raise BadProof(f"leaf {index} is not in a tree of {size}")
    for sibling, on_left in _sides(index, size - 1, path):
        leaf = node_hash(sibling, leaf) if on_left else node_hash(leaf, sibling)
    if leaf != expected:
        raise BadProof("the path does not lead to the signed root")


def prove_consistency(old: int, size: int, subtree: Subtree) -> list[bytes]:
    """Section 2.1.2: shows that the tree of `size` extends the tree of `old`."""
    if not 0 < old <= size:
        raise BadProof(f"a tree of {size} cannot extend one of {old}")
    start, end, path = 0, size, []
    while end != old:
        middle = start + _split(end - start)
        if old <= middle:
            path.append(_span(middle, end, subtree))
            end = middle
        else:
            path.append(_span(start, middle, subtree))
            start = middle
    if start:
        path.append(_span(start, end, subtree))
    return path[::-1]


def verify_consistency(old: int, size: int, path: Sequence[bytes], old_root: bytes, new_root: bytes) -> None:
    """RFC 9162, section 2.1.4.2."""
    if not 0 < old <= size or (old == size) != (not path):
        raise BadProof(f"this is no proof that a tree of {size} extends one of {old}")
    if old == size:
        first = second = old_root
    else:
        path = [old_root, *path] if old & (old - 1) == 0 else path
        skip = (old & -old).bit_length() - 1
        first = second = path[0]
        for sibling, on_left in _sides((old - 1) >> skip, (size - 1) >> skip, path[1:]):
            first = node_hash(sibling, first) if on_left else first
            second = node_hash(sibling, second) if on_left else node_hash(second, sibling)
    if (first, second) != (old_root, new_root):
        raise BadProof("the later tree does not extend the earlier one")


def _sides(index: int, last: int, path: Sequence[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each hash of a path, and whether it lies to the left. Refuses a path of the wrong length."""
    for sibling in path:
        if last == 0:
            raise BadProof("the path is too long")
        yield sibling, bool(index & 1 or index == last)
        while index == last and index and not index & 1:
            index, last = index >> 1, last >> 1
        index, last = index >> 1, last >> 1
    if last:
        raise BadProof("the path is too short")


def _split(count: int) -> int:
    """The largest power of two below `count`."""
    return 1 << ((count - 1).bit_length() - 1)


def _parts(start: int, end: int) -> Iterator[tuple[int, int]]:
    while start < end:
        level = (end - start).bit_length() - 1
        yield level, start >> level
        start += 1 << level


def _span(start: int, end: int, subtree: Subtree) -> bytes:
    return _fold([subtree(*part) for part in _parts(start, end)])


def _fold(edge: Sequence[bytes]) -> bytes:
    if not edge:
        return EMPTY_ROOT
    result = edge[-1]
    for left in reversed(edge[:-1]):
        result = node_hash(left, result)
    return result
