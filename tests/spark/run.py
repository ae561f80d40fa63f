"""`make test-spark`: Spark with two workers, and DuckDB, must give the homes' own answers.

Usage: run.py TOOLS [TEAM…]. A team's folder holds a clone of the same name, and `sessions/`.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.organisation import QUERIES, TABLES, comparable, from_duckdb, from_homes


def bare_environment(work):
    """Nothing of the settings, agents or credentials of whoever runs this."""
    return {
        "HOME": str(work),
        **{name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ},
    }


def turfwatch(home, *args):
    done = subprocess.run(
        [sys.executable, "-m", "turfwatch", *map(str, args), "--json"],
        env=bare_environment(home.parent) | {"TURFWATCH_HOME": str(home)},
        cwd=home.parent,
        capture_output=True,
        text=True,
    )
    if done.returncode > 1 or not done.stdout:
        sys.exit(f"turfwatch {args[0]} failed in {home.name}: {done.stderr}")
    return json.loads(done.stdout)


def published_home(home, copy, team=None):
    ask = partial(turfwatch, home)
    if team:
        ask("scan", team / team.name)
        ask("import", team / "sessions")
    else:
        ask("demo", "--no-serve")
    with (home / "config.toml").open("a") as config:
        config.write(f'\n[publish]\nto = "{copy}"\nname = "{home.name}"\n')
    print(f"{home.name}: {ask('publish')['size']:,} events published", flush=True)
    return ask


def from_spark(tools, work, copy):
    (work / "request.json").write_text(
        json.dumps({"folder": str(copy), "tables": TABLES, "queries": QUERIES})
    )
    python = str(tools / "spark/bin/python")
    environment = bare_environment(work) | {
        "JAVA_HOME": str(tools / "java/lib/jvm"),
        "PYSPARK_PYTHON": python,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
        "SPARK_LOCAL_DIRS": str(work),
        "SPARK_SCALA_VERSION": "2.13",
    }
    job = [python, str(Path(__file__).with_name("job.py").resolve()), str(work)]
    done = subprocess.run(job, env=environment, cwd=work, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"Spark failed:\n{done.stderr[-4000:]}")
    return json.loads((work / "answer.json").read_text())


def main(tools, *teams):
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        copy = work / "copy"
        sources = {"demo": None, **({team.name: team for team in teams} or {"second-demo": None})}
        homes = {name: published_home(work / name, copy, team) for name, team in sources.items()}
        expected, duck, spark = from_homes(homes), from_duckdb(copy), from_spark(tools, work, copy)
    print(f"Spark {spark['version']}; rows read by each worker: {spark['read']}")
    faults = (
        [] if len([rows for rows in spark["read"].values() if rows]) == 2 else ["Not both workers read rows."]
    )
    engines = {"DuckDB": duck, "Spark": list(map(comparable, spark["answers"]))}
    for engine, answers in engines.items():
        for number, (got, wanted) in enumerate(zip(answers, expected, strict=True), 1):
            if got == wanted and wanted:
                print(f"{engine}, query {number}: {len(got)} rows, the same as the homes'")
            else:
                faults.append(f"{engine}, query {number}: {got}\nThe homes: {wanted}")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
