"""Limits on how often and how much, in a real server."""

import gzip
import zlib

import httpx
import pytest

from support.running import Server
from turfwatch.schemas.errors import Overloaded
from turfwatch.schemas.limits import MAX_HELD, MAX_REQUEST, MAX_VALUES, MIB
from turfwatch.service.web.rates import GUESSES, BodyBudget, Rates

LINE = b'{"kind": "message"}\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("rates") / "home"
    home.mkdir()
    (home / "config.toml").write_text("[server]\nrequests_per_second = 0.2")
    started = Server(home, "--no-reports", "--no-collect")
    yield started
    started.stop()


def test_a_bucket_fills_again_and_saves_only_so_much():
    now = 0
    rates = Rates(lambda: now)

    assert [rates.request("a", 2) for _ in range(21)] == [0] * 20 + [0.5]
    assert rates.request("b", 2) == 0
    now = 1
    assert [rates.request("a", 2) for _ in range(3)] == [0, 0, 0.5]
    now = 1000
    assert sum(rates.request("a", 2) == 0 for _ in range(99)) == 20


def test_large_bodies_share_a_room_and_small_ones_always_fit():
    room = BodyBudget()
    with room.share() as first:
        first(MAX_HELD + MIB)
        with room.share() as second:
            second(MIB)
            with pytest.raises(Overloaded):
                second(1)
    with room.share() as third:
        third(MAX_HELD + MIB)


def test_a_token_past_its_rate_is_told_when_to_come_back_and_others_go_on(server):
    with server.client(server.tokens["collector"]) as client:
        *allowed, _, refused = [client.post("/v1/logs", json={}) for _ in range(6)]

    assert [answer.status_code for answer in (*allowed[:2], refused)] == [200, 200, 429]
    assert 1 <= int(refused.headers["retry-after"]) <= 5
    assert "requests_per_second" in refused.json()["message"]
    assert server.get("health")


def test_guessing_is_slowed_and_locks_no_one_out(server):
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:

        def sign_in(token):
            return stranger.post("/signin", data={"token": token})

        assert {sign_in("stale").status_code for _ in range(2 * GUESSES)} == {401}
        refused = next(answer for n in range(999) if (answer := sign_in(f"guess-{n}")).status_code != 401)

        assert (refused.status_code, refused.headers["retry-after"] in "12") == (429, True)
        assert sign_in(server.tokens["operator"]).status_code == 303
        assert stranger.post("/signin", content=iter([b"x" * 40_000])).status_code == 413


@pytest.fixture(scope="module")
def roomy(tmp_path_factory):
    started = Server(tmp_path_factory.mktemp("bodies") / "home", "--no-reports", "--no-collect")
    yield started
    started.stop()


@pytest.mark.parametrize(
    ("make", "encoding", "status", "says"),
    [
        (lambda: zlib.compress(LINE), "deflate", 200, '"accepted":1'),
        (lambda: gzip.compress(LINE) + gzip.compress(b" " * 3 * MIB + LINE), "gzip", 200, '"accepted":2'),
        (lambda: zlib.compress(bytes(MAX_REQUEST + 1), 1), "deflate", 413, "after deflate"),
        (lambda: gzip.compress(LINE)[:-9], "gzip", 400, "cut short"),
        (lambda: gzip.compress(b"") * 2000, "gzip", 400, "1,000 parts"),
        (lambda: gzip.compress(gzip.compress(LINE)), "gzip", 400, "twice"),
        (lambda: LINE, "zstd", 415, "send gzip, deflate or none"),
    ],
)
def test_compressed_bodies(roomy, make, encoding, status, says):
    answer = roomy.http.post("/api/v1/events", content=make(), headers={"content-encoding": encoding})

    assert (answer.status_code, says in answer.text) == (status, True)


def test_a_body_of_too_many_values_is_not_parsed(roomy):
    assert roomy.http.post("/api/v1/emit", content=b"[" + b"0," * MAX_VALUES + b"0]").status_code == 413


def test_a_known_path_names_its_methods(roomy):
    wrong, unknown = roomy.http.get("/v1/logs"), roomy.http.get("/v1/nothing")

    assert (wrong.status_code, wrong.headers["allow"], unknown.status_code) == (405, "POST", 404)


def test_a_request_of_too_many_events_stores_none(roomy):
    before = roomy.get("events/count", kind="message")
    refused = roomy.http.post("/api/v1/events", content=b'{"kind":"message"}\n' * 500_001)

    assert refused.status_code == 413
    assert roomy.get("events/count", kind="message") == before
