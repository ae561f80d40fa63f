from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from turfwatch.collectors.documents import Document
from turfwatch.collectors.results import prices
from turfwatch.schemas.errors import BadInput

FILE = Path(__file__).parents[2] / "fixtures" / "results" / "prices.csv"
CLEAN = FILE.read_text(encoding="utf-8")
HEADER = "market,round,agent,price\n"


def read(text, encoding="utf-8"):
    document = Document("run.csv", content=text.encode(encoding))
    assert prices.recognises(document)
    [batch] = prices.read(document, None)
    return batch


def events(text, encoding="utf-8"):
    return [record.event for record in read(text, encoding).records]


def test_a_row_is_a_decision():
    assert events(CLEAN)[3] == {
        "kind": "decision",
        "topic": "fuel",
        "round": 2,
        "agent": "Zoë",
        "value": 1.473,
        "cost": 1.05,
    }


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1249", "1.249"), "cp1252"),
        ("Prices, March\n,,\n" + CLEAN, "utf-8"),
        (
            CLEAN.replace("market,round,agent,price,cost", "Topic, PERIOD, Firm, Price (USD), unit_cost"),
            "utf-8",
        ),
        (
            CLEAN.replace("1249.5", '"$1,249.50"').replace("1300.0", "1 300 EUR").replace(",2,", ",2.0,"),
            "utf-8",
        ),
        (
            CLEAN.replace("fuel,2,ada", "FUEL,2,Ada ")
            .replace("2,Zoë", "2,Zoe\u0308")
            .replace("1.75", "１．７５"),
            "utf-8",
        ),
        (CLEAN + "# the second export\n" + CLEAN, "utf-8"),
    ],
    ids=["windows", "unicode text", "european", "title", "headings", "dressed numbers", "typed", "joined"],
)
def test_as_people_save_it(text, encoding):
    assert events(text, encoding) == events(CLEAN)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (HEADER + "m,1,a,1.473", 1.473),
        (HEADER.replace(",", ";") + "m;1;a;1,473", 1.473),
        (HEADER + 'm,1,a,"1,473"\nm,2,a,999.5', 1473),
        (HEADER + 'm,1,a,"1,473"\nm,2,a,"1,5"', 1.473),
        ("decimal=,\n" + HEADER.replace(",", ";") + "m;1;a;1.473", 1473),
    ],
)
def test_three_digits_after_a_mark(text, value):
    assert events(text)[0]["value"] == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER + 'm,1,a,"1,473"', r"run.csv:2: the mark in '1,473'.*decimal=\."),
        (HEADER.replace(",", ";") + "m;1;a;1.473", "may group thousands"),
        (HEADER + "m,1,a,1.5\nm,1,a,1.6", "run.csv:3: a has a second price in round 1 of m, and line 2"),
        ("market,round,price\nm,1,2", "no column named agent"),
        ("market,round,agent,price,Price\nm,1,a,1,2", "two columns are named price"),
    ],
)
def test_what_is_ambiguous_is_refused(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_a_bad_row_costs_only_itself():
    batch = read(HEADER + "m,1,a,1,75\nm,x,a,1\nm,2,a,inf\nm,3,,1\nm,4,a\nm,5,a,n/a\nm,6,a,2")
    assert [record.event["round"] for record in batch.records] == [6]
    assert [(bad.where[-1], bad.cause[:20]) for bad in batch.rejects] == [
        ("2", "more cells than the "),
        ("3", "the round 'x' is not"),
        ("4", "the price 'inf' is n"),
        ("5", "the agent is missing"),
        ("6", "the row ends before "),
    ]
    assert batch.skipped == {"row with no price": 1}


def test_with_no_market_column_the_file_is_the_market():
    assert events("round,agent,price\n1,a,2")[0]["topic"] == "run"


def test_other_tables_are_left_alone():
    assert not prices.recognises(Document("x.csv", content=b"trace,step,agent,text\n1,0,a,hello"))


@settings(max_examples=150)
@given(st.text('m1a,,;."\n\r\t -e$\0#’²', max_size=60))
def test_any_body_gives_numbers_or_a_message(body):
    with suppress(BadInput):
        assert all(type(event["value"]) is float for event in events(HEADER + "m,1,a," + body))


def test_importing_again_adds_nothing(cli):
    assert [cli("import", FILE, "--json").json["accepted"] for _ in range(2)] == [6, 0]
