from hypothesis import given
from hypothesis import strategies as st

from support.turf import Log
from turfwatch.analysis.disputes.territory import neighbours
from turfwatch.analysis.disputes.territory.areas import Area
from turfwatch.analysis.disputes.territory.holders import Lease, holder_at
from turfwatch.analysis.disputes.territory.neighbours import Neighbours
from turfwatch.schemas.findings import Dispute

LEVELS = st.sampled_from(["src", "sr", "s*", "a.py", "*.py", "**", "[s]rc", "é"])
PATTERNS = st.lists(LEVELS, min_size=1, max_size=3).map("/".join)


@given(st.lists(PATTERNS, max_size=12), PATTERNS)
def test_it_finds_the_leases_that_comparing_every_pair_finds(patterns, asked):
    leases = [
        Lease(f"{n:02}", 0, 1, 1, "ada", None, None, Area(pattern), None, None, None)
        for n, pattern in enumerate(patterns)
    ]
    expected = [lease for lease in leases if lease.area.overlaps(Area(asked))]
    assert Neighbours(leases).overlapping(Area(asked), None, "bo") == expected


def test_a_flood_of_patterns_spends_only_its_own_effort_and_equal_patterns_still_meet(monkeypatch):
    monkeypatch.setattr(neighbours, "_EFFORT", 100_000)
    log, flood = Log(), [f"src/*_{n}.py" for n in range(60)]
    log.claim("ada", "src/*.js", "src/*.css")
    log.claim("bo", *flood, "src/*.js", "src/*a.css")
    log.claim("cy", "src/*b.css")
    log.release("bo", *flood)

    assert [dispute.details["claims"] for dispute in log.found(Dispute)] == [
        {"ada": ["src/*.js"], "bo": ["src/*.js"]},
        {"ada": ["src/*.css"], "cy": ["src/*b.css"]},
    ]
    assert holder_at(log.cx, None, "src/a_59.py", log.now) is None
