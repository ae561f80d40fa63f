"""Real JSON with a few parts replaced, which reaches much further into a parser than random JSON does."""

from copy import deepcopy

from hypothesis import strategies as st

ODD = [
    None, True, 0, -1, 1e308, 2**63, "", "x", "\0", "/", "../..", "{", "{}", "-1", "9" * 30, "²",
    "/a" * 100_000, [], [None], [[]], [{}], ["x"], {}, {"type": []}, {"text": 1}, {"stringValue": []},
]  # fmt: skip


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


@st.composite
def mutated(draw, values, one_in=12):
    copy, random = deepcopy(draw(st.sampled_from(values))), draw(st.randoms(use_true_random=True))
    rate = random.choice([one_in, one_in * 4, one_in * 40])
    for holder, key in list(_places(copy)):
        if random.randrange(rate) == 0:
            holder[key] = deepcopy(random.choice(ODD))
    return copy
