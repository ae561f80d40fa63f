import pytest

from turfwatch.analysis.facts.clock import Stamp, order
from turfwatch.schemas.times import HOUR, SECOND

T = 1_000 * HOUR


def live(seq, at, lane="bus:a", **more):
    return Stamp(T + int(at * SECOND), seq, True, lane=lane, **more)


def stated(seq, at, after=None):
    at = T + int(at * SECOND)
    return Stamp(at, seq, False, at, None, after and T + after * SECOND, T + HOUR)


@pytest.mark.parametrize(
    ("first", "second", "basis"),
    [
        (live(1, 0), live(2, 0), "observed"),
        (live(2, 0), live(1, 1.9, "hook"), "undecided"),
        (live(2, 0), live(1, 2, "hook"), "observed"),
        (live(1, 0), live(2, 5, "hook", host="far", slack=10 * SECOND), "undecided"),
        (live(1, 0, claimed=T), live(2, 0, claimed=T), "undecided"),
        (live(1, 0), live(2, 60, claimed=T - HOUR), "observed"),
        (stated(2, 0), stated(1, 1), "claimed"),
        (stated(1, 0), stated(2, 0), "undecided"),
        (live(1, 0), stated(2, 60), "claimed"),
        (live(1, 0), stated(2, 60, after=30), "observed"),
        (live(1, 0), stated(2, 1, after=1), "undecided"),
        (live(1, 0, lane=""), stated(2, 1, after=1), "observed"),
        (live(1, 0, lane=""), stated(2, 0.3, after=-5), "claimed"),
        (stated(2, 0, after=-5), live(1, 0.3, lane=""), "undecided"),
        (live(1, 0, lane=""), stated(2, 1, after=1)._replace(host="far"), "undecided"),
    ],
)
def test_order(first, second, basis):
    ranked = order(second, first, 2 * SECOND)
    assert (ranked.first, ranked.basis, ranked.margin) == (first, basis, second.at - first.at)


def test_backdating_needs_a_time_that_what_we_saw_contradicts():
    assert live(1, 0, claimed=T - 61 * SECOND).backdated
    assert not live(1, 0, claimed=T - 59 * SECOND).backdated
    assert not stated(1, -9000).backdated


def test_a_stamp_survives_a_table():
    assert Stamp.unpack(stated(1, 5, after=2).pack()) == stated(1, 5, after=2)


def test_a_date_cut_to_the_second_may_be_from_any_of_it_until_it_was_recorded():
    assert stated(1, 0).no_later_than == T + SECOND - 1
    assert stated(1, 0)._replace(latest=T + 5).no_later_than == T + 5
    assert stated(1, 0.25).no_later_than == T + SECOND // 4
