import json

import pytest

from support.needs import outside_data
from turfwatch.ledger import merkle


def subtree_of(leaves):
    return lambda level, index: merkle.complete_root(leaves[index << level : (index + 1) << level])


def naive_root(leaves):
    if len(leaves) <= 1:
        return leaves[0] if leaves else merkle.EMPTY_ROOT
    split = 1 << ((len(leaves) - 1).bit_length() - 1)
    return merkle.node_hash(naive_root(leaves[:split]), naive_root(leaves[split:]))


LEAVES = [merkle.leaf_hash(b"%d" % n) for n in range(34)]
SUBTREE = subtree_of(LEAVES)


def spoiled(path):
    """The path with each hash changed in turn, then too short, then too long."""
    yield from ([*path[:n], bytes(32), *path[n + 1 :]] for n in range(len(path)))
    yield from [path[:-1]] * bool(path)
    yield [*path, bytes(32)]


def test_every_way_to_a_root_agrees_with_the_definition():
    frontier = merkle.Frontier()
    for size, leaf in enumerate(LEAVES):
        assert frontier.root() == merkle.root(size, SUBTREE) == naive_root(LEAVES[:size])
        assert merkle.Frontier(size, SUBTREE).root() == frontier.root()
        frontier.append(leaf)


@pytest.mark.parametrize("size", range(1, 34))
def test_every_proof_is_accepted_and_every_spoiled_one_refused(size):
    root = naive_root(LEAVES[:size])
    for index in range(size):
        path = merkle.prove_inclusion(index, size, SUBTREE)
        merkle.verify_inclusion(LEAVES[index], index, size, path, root)
        for bad in spoiled(path):
            with pytest.raises(merkle.BadProof):
                merkle.verify_inclusion(LEAVES[index], index, size, bad, root)
        old, old_root = index + 1, naive_root(LEAVES[: index + 1])
        path = merkle.prove_consistency(old, size, SUBTREE)
        merkle.verify_consistency(old, size, path, old_root, root)
        for bad in spoiled(path):
            with pytest.raises(merkle.BadProof):
                merkle.verify_consistency(old, size, bad, old_root, root)


def test_a_leaf_past_the_end_and_an_empty_old_tree_are_refused():
    with pytest.raises(merkle.BadProof):
        merkle.verify_inclusion(LEAVES[1], 1, 1, [], LEAVES[1])
    with pytest.raises(merkle.BadProof):
        merkle.verify_consistency(0, 1, [], merkle.EMPTY_ROOT, LEAVES[0])


def test_the_known_answers_of_rfc_6962():
    vectors = json.loads(outside_data("public/rfc6962-vectors.json").read_text())
    leaves = [merkle.leaf_hash(bytes.fromhex(leaf)) for leaf in vectors["leaves"]]
    subtree = subtree_of(leaves)

    assert [leaf.hex() for leaf in leaves] == vectors["leaf_hashes"]
    assert [merkle.root(size, subtree).hex() for size in range(len(leaves) + 1)] == vectors["roots"]
    for case in vectors["inclusion"]:
        assert [one.hex() for one in merkle.prove_inclusion(case["index"], case["size"], subtree)] == case[
            "proof"
        ]
    for case in vectors["consistency"]:
        assert [
            one.hex() for one in merkle.prove_consistency(case["old_size"], case["new_size"], subtree)
        ] == case["proof"]
