"""Tokens count once, at the time of their use, and cost only what a known price says."""

from itertools import count

import pytest

from support.tokens import answer, as_lines, codex

MILLION = 1_000_000


@pytest.fixture
def load(scenario, cli, tmp_path):
    numbers = count()

    def one_file(*rows):
        (file := tmp_path / f"{next(numbers)}.jsonl").write_text(as_lines(*rows))
        assert cli("import", file).status == 0

    yield one_file
    before = scenario.get("usage", by="model")
    assert cli("rebuild").status == 0
    assert scenario.get("usage", by="model") == before


def table(scenario, by="model", **filters):
    rows = scenario.get("usage", by=by, **filters)
    return {row["key"]: (row["sessions"], row["tokens"], row["cost"]) for row in rows}


def used(tokens, session="s1", **more):
    return {"kind": "session", "action": "usage", "session": session, "tokens": tokens, **more}


def test_each_kind_of_claudes_tokens_has_its_price_and_a_repeated_message_counts_once(scenario, load):
    counts = {
        "input": 1000,
        "cache_read_input": MILLION,
        "cache_creation_input": 300_000,
        "cache_creation": {"ephemeral_1h_input_tokens": 100_000},
    }
    load(answer("m1", output=1, **counts), answer("m1", "2026-03-02T09:00:01Z", output=2000, **counts))

    (row,) = scenario.get("usage")
    assert [row[kind] for kind in ("input", "output", "cache_read", "cache_write")] == [
        1000,
        2000,
        MILLION,
        300_000,
    ]
    assert row["cost"] == pytest.approx(0.005 + 0.05 + 0.5 + 1.25 + 1)
    assert [(one["tokens"], one["cost"]) for one in scenario.get("sessions")] == [(1_303_000, row["cost"])]


def test_codex_totals_are_split_by_model_and_its_cached_input_is_not_billed_twice(scenario, load):
    load(
        *codex("gpt-5.5", (100_000, 0, 1000), (200_000, 100_000, 1000), "gpt-5.4-mini", (100_000, 100_000, 0))
    )

    assert table(scenario) == {"gpt-5.5": (1, 302_000, 1.11), "gpt-5.4-mini": (1, 100_000, 0.0075)}


def test_a_codex_count_that_begins_again_goes_on_counting(scenario, load):
    load(*codex("gpt-5.5", (5000, 0, 0)), *codex((1000, 0, 0))[1:])

    assert table(scenario) == {"gpt-5.5": (1, 6000, 0.03)}


def test_only_a_request_with_a_long_prompt_has_the_higher_price(scenario, load):
    load(*codex("gpt-5.5", (272_000, 0, 0), (300_000, 0, 0)))

    assert table(scenario) == {"gpt-5.5": (1, 572_000, 1.36 + 3)}


def test_geminis_thoughts_are_output_and_its_cached_input_is_apart(scenario, load):
    tokens = {"input": 100_000, "cached": 80_000, "output": 400, "thoughts": 600, "total": 101_000}
    row = {"id": "m1", "type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens}
    load({"sessionId": "g1", "projectHash": "0"}, row, row | {"content": "Done."})

    assert table(scenario) == {"gemini-2.5-pro": (1, 101_000, 0.045)}


def test_a_resumed_copy_adds_only_what_is_new(scenario, load):
    load(answer("m1"))
    load(answer("m1", session="s2"), answer("m2", "2026-03-02T10:00:00Z", session="s2"))

    assert table(scenario) == {"claude-opus-4-6": (2, 2000, 0.01)}


def test_a_subagents_tokens_count_once_whether_or_not_its_own_file_is_read(scenario, load):
    own = [answer(id, model="claude-haiku-4-5-20251001") | {"agentId": "a1"} for id in ("h1", "h2")]
    relayed = {
        **own[0],
        "type": "progress",
        "data": {"type": "agent_progress", "agentId": "a1", "message": own[0]},
    }
    load(answer("m1"), relayed, relayed | {"uuid": "again"})
    assert table(scenario)["claude-haiku-4-5-20251001"] == (1, 1000, 0.001)

    load(*own)
    assert table(scenario, "client") == {"claude": (1, 3000, 0.007)}
    assert sorted(one["cost"] for one in scenario.get("sessions")) == [0.002, 0.005]


@pytest.mark.parametrize(("telemetry", "counted"), [(2000, 2000), (2100, 2000), (9000, 9000)])
def test_telemetry_that_holds_a_subagents_tokens_does_not_double_them(scenario, load, telemetry, counted):
    load(answer("m1"))
    load(answer("h1") | {"agentId": "a1"})
    event = used({"input": telemetry}, client="claude", seen_by="otlp", billed_model="claude-opus-4-6")
    scenario.ingest(event, source="otlp")

    assert table(scenario) == {"claude-opus-4-6": (1, counted, counted * 5 / MILLION)}
    assert sum(one["tokens"] or 0 for one in scenario.get("sessions")) == counted


def test_a_session_that_spans_days_counts_in_each(scenario, load):
    load(answer("m1", "2026-03-02T23:50:00Z"), answer("m2", "2026-03-03T00:10:00Z", input=3000))

    assert table(scenario, "day", zone="UTC") == {
        "2026-03-02": (1, 1000, 0.005),
        "2026-03-03": (1, 3000, 0.015),
    }
    assert table(scenario, "day", zone="Asia/Kolkata") == {"2026-03-03": (1, 4000, 0.02)}
    assert table(scenario, "repo", since="2026-03-03T00:00:00Z") == {"shop": (1, 3000, 0.015)}
    assert table(scenario, "client", until="2026-03-03T00:00:00Z") == {"claude": (1, 1000, 0.005)}


def test_running_totals_count_by_how_much_they_grew(scenario):
    start = {"kind": "session", "session": "s1", "model": "gpt-5"}
    scenario.ingest(start | {"action": "end", "time": "2026-03-03T12:00:00Z", "tokens": {"output": 3000}})
    scenario.ingest(start | {"time": "2026-03-02T12:00:00Z", "tokens": {"output": 1000}})

    assert table(scenario, "day", zone="UTC") == {
        "2026-03-02": (1, 1000, 0.01),
        "2026-03-03": (1, 2000, 0.02),
    }


def test_an_unknown_model_has_no_cost_until_it_is_given_a_price(scenario, cli, load):
    load(answer("m1"), answer("m2", model="House-1"))

    (row,) = scenario.get("usage")
    assert (row["cost"], row["priced_cost"], row["unpriced_tokens"]) == (None, 0.005, 1000)
    assert scenario.get("sessions")[0]["cost"] is None
    shown = cli("usage", "--by", "model")
    assert "unknown" in shown.out and "1,000 (House-1)" in shown.err
    assert "over $" in cli("usage").out

    scenario.configure(
        "[prices]\nhouse-1 = { input = 2, output = 0 }\nclaude-opus-4-6 = { input = 0, output = 0 }"
    )
    assert table(scenario) == {"House-1": (1, 1000, 0.002), "claude-opus-4-6": (1, 1000, 0)}


@pytest.mark.parametrize(
    ("model", "cost"),
    [
        ("claude-opus-4-6[1m]", 5),
        ("us.anthropic.claude-opus-4-1-20250805-v1:0", 15),
        ("claude-haiku-4-5@20251001", 1),
        ("openai/gpt-5.5-2026-04-23", 5),
        ("claude-opus-4-99", None),
        ("gpt-5.3-codex-spark", None),
    ],
)
def test_a_model_is_known_without_its_provider_and_date_but_not_by_a_relative(scenario, model, cost):
    scenario.ingest(used({"input": MILLION}, model=model))

    assert table(scenario) == {model: (1, MILLION, cost)}


def test_fast_mode_is_not_given_the_standard_price(scenario, load):
    load(answer("m1", input=1000, speed="fast"))

    assert table(scenario) == {"claude-opus-4-6-fast": (1, 1000, None)}


@pytest.mark.parametrize(
    "event",
    [
        used(1000),
        used({"input": 600, "total": 1000}),
        used({"input": 900, "cache_read": 800, "total": 1000}),
        used({"input": 1100, "output": -100}),
        used({"input": 1000}, client="codex", seen_by="otlp"),
    ],
)
def test_tokens_of_no_sure_kind_have_no_cost(scenario, event):
    scenario.ingest(event | {"model": "gpt-5"})

    assert table(scenario) == {"gpt-5": (1, 1000, None)}


def test_commits_count_for_their_sessions_even_where_no_tokens_are_reported(scenario, cli):
    scenario.start("ada", client="claude", model="claude-opus-4-6")
    scenario.commit("ada", "Tax", {"tax.py": "RATE = 1\n"})
    scenario.commit(None, "By hand", {"notes.txt": "mine\n"})

    for by in ("person", "client", "model", "repo", "day"):
        (row,) = cli("usage", "--by", by, "--json").json
        assert (row["sessions"], row["commits"], row["cost"], row["sessions_without_tokens"]) == (
            1,
            1,
            None,
            1,
        )
    assert cli("usage", "--agent", "bo", "--json").json == []
    assert "no tokens on record: 1" in cli("usage").err


def test_bad_input_names_its_cause(cli, home):
    assert "'person'" in cli("usage", "--by", "colour").err
    (home / "config.toml").write_text("[prices.mine]\ninput = -1\noutput = 1\n")
    assert "prices.mine.input" in cli("usage").err
