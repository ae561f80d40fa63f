"""Runs in Spark's own environment: the queries in one JSON file, their rows to another."""

import json
import sys
import time
from collections import Counter
from pathlib import Path

from pyspark.sql import SparkSession

work = Path(sys.argv[1])
request = json.loads((work / "request.json").read_text())
(log := work / "spark-events").mkdir()
settings = {
    "spark.master": "local-cluster[2,1,1024]",  # a master and two workers, each with an executor process
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.master.rest.enabled": "false",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "4",
    "spark.eventLog.enabled": "true",
    "spark.eventLog.dir": str(log),
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
}
with SparkSession.builder.config(map=settings).getOrCreate() as spark:
    deadline = time.monotonic() + 180
    while len(spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()) < 3:  # the driver is one
        assert time.monotonic() < deadline, "two workers never came"
        time.sleep(0.5)
    for table in request["tables"]:
        options = f"path '{request['folder']}/{table}', mergeSchema true"
        spark.sql(f"CREATE TEMPORARY VIEW {table} USING parquet OPTIONS ({options})")
    answers = [[list(row) for row in spark.sql(query).collect()] for query in request["queries"]]
    version = spark.version

read = Counter()
for line in next(log.glob("app-*")).read_text().splitlines():
    if (event := json.loads(line))["Event"] == "SparkListenerTaskEnd":
        read[event["Task Info"]["Executor ID"]] += event["Task Metrics"]["Input Metrics"]["Records Read"]
(work / "answer.json").write_text(json.dumps({"answers": answers, "read": read, "version": version}))
