"""The documented queries over published homes, and what the homes' own commands say that they should give."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import duckdb

TABLES = ("events", "checkpoints", "inbox", "audit", "usage", "homes")
QUERIES = [
    *re.findall(
        r"^```sql\n(.*?)^```", (Path(__file__).parents[2] / "docs/publish.md").read_text(), re.M | re.S
    ),
    "SELECT name, kind, count(*), sum(seq) FROM events JOIN homes USING (home) GROUP BY name, kind",
]


def comparable(rows):
    """In one order, and with dollars to a millionth, since the order of a sum changes its last digits."""
    return sorted(([round(c, 6) if isinstance(c, float) else c for c in row] for row in rows), key=repr)


def from_duckdb(folder):
    with duckdb.connect() as db:
        for table in TABLES:
            files = f"'{folder}/{table}/*/*.parquet', hive_partitioning = true, union_by_name = true"
            db.execute(f"CREATE VIEW {table} AS FROM read_parquet({files})")
        return [comparable(db.execute(query).fetchall()) for query in QUERIES]


def from_homes(homes):
    """`homes` has, for each name, a function that runs a command there and gives its JSON."""
    models, landings, incidents, events = defaultdict(list), defaultdict(list), defaultdict(Counter), []
    for name, ask in homes.items():
        for row in ask("usage", "--by", "model"):
            models[row["key"]].append(row)
        for row in ask("audit", "--since", "1970-01-02"):
            if row["written_by"] == "agent":
                landings[name, row["repo"]].append(row["oversight"] != "independent")
        for row in ask("inbox"):
            incidents[row["label"], row["severity"]][name] += 1
        kinds = ask("sql", "SELECT kind, count(*) AS n, sum(seq)::BIGINT AS total FROM events GROUP BY 1")
        events += [(name, *row.values()) for row in kinds]

    def total(rows, field):
        known = [row[field] for row in rows if row[field] is not None]
        return sum(known) if known else None

    sums = ("sessions", "tokens", "priced_cost")
    return [
        comparable((model, *(total(rows, field) for field in sums)) for model, rows in models.items()),
        comparable((*key, len(rows), sum(rows)) for key, rows in landings.items()),
        comparable((*key, by_home.total(), len(by_home)) for key, by_home in incidents.items()),
        comparable(events),
    ]
