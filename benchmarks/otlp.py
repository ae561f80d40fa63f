"""How long 20,000 OTLP spans take to be durable and queryable, here and in Arize Phoenix.

One client sends batches of 500 tool-call spans. Phoenix binds a port on every address, so it is started in a
network namespace of its own, by this same script: `python benchmarks/otlp.py PHOENIX_EXECUTABLE`. To install it:

    uv pip install --prerelease allow arize-phoenix==20.26.1 \\
        'opentelemetry-sdk==1.45.*' 'opentelemetry-instrumentation>=0.50b0' 'httpx<0.29'
"""

import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import httpx
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from rig import Row, Server, eventually, settled

SPANS = 20_000
_BATCH = 500


def _requests() -> list[bytes]:
    chance = random.Random(1)
    words = [
        "".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(3, 9))) for _ in range(2000)
    ]
    requests, trace, root = [], b"", b""
    for first in range(0, SPANS, _BATCH):
        request = ExportTraceServiceRequest()
        resource = request.resource_spans.add()
        resource.resource.attributes.add(
            key="service.name"
        ).value.string_value = f"agent-{first // _BATCH % 8}"
        spans = resource.scope_spans.add().spans
        for n in range(first, first + _BATCH):
            id, start = chance.randbytes(8), 1_790_000_000 * 10**9 + n * 10**6
            trace, root = (trace, root) if n % 10 else (chance.randbytes(16), id)
            span = spans.add(
                trace_id=trace,
                span_id=id,
                parent_span_id=b"" if id == root else root,
                name="execute_tool Edit",
                kind=1,
                start_time_unix_nano=start,
                end_time_unix_nano=start + 500_000,
            )
            attributes = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "Edit",
                "gen_ai.tool.call.id": chance.randbytes(12).hex(),
                "openinference.span.kind": "TOOL",
                "code.file.path": f"src/{chance.choice(words)}/{chance.choice(words)}.py",
                "input.value": " ".join(chance.choices(words, k=24)),
            }
            for key, value in attributes.items():
                span.attributes.add(key=key).value.string_value = value
        requests.append(request.SerializeToString())
    return requests


def _race(client: httpx.Client, count: Callable[[], int]) -> float:
    requests, began = _requests(), time.perf_counter()
    for body in requests:
        eventually(
            lambda body=body: (
                client.post(
                    "/v1/traces", content=body, headers={"Content-Type": "application/x-protobuf"}
                ).is_success
            ),
            600,
        )
    while count() < SPANS and time.perf_counter() - began < 1800:
        time.sleep(0.1)
    return time.perf_counter() - began


def _phoenix(executable: str) -> float:
    with (
        tempfile.TemporaryDirectory() as folder,
        httpx.Client(base_url="http://127.0.0.1:6006", trust_env=False, timeout=60) as client,
    ):

        def up() -> bool:
            with suppress(httpx.TransportError):
                return client.get("/healthz").is_success
            return False

        def count() -> int:
            with closing(sqlite3.connect(f"file:{folder}/phoenix.db?mode=ro", uri=True)) as db:
                return db.execute("SELECT count(*) FROM spans").fetchone()[0]

        settings = {
            "HOST": "127.0.0.1",
            "WORKING_DIR": folder,
            "TELEMETRY_ENABLED": "false",
            "ALLOW_EXTERNAL_RESOURCES": "false",
        }
        environment = os.environ | {f"PHOENIX_{name}": value for name, value in settings.items()}
        with subprocess.Popen(
            [executable, "serve"], env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as phoenix:
            try:
                eventually(lambda: phoenix.poll() is not None or up(), 300)
                if phoenix.poll() is not None:
                    raise SystemExit(f"Phoenix did not start; run `{executable} serve` to see why.")
                return _race(client, count)
            finally:
                phoenix.kill()


def measure(folder: Path, phoenix: str | None) -> list[Row]:
    server = Server(folder / "otlp", "--no-reports")
    try:
        ours = _race(
            server.client(server.token("ingest")),
            lambda: settled(server) or server.get("events/count", kind="tool_call"),
        )
    finally:
        server.stop()
    what, target = "20,000 OTLP spans: durable, queryable and analysed", "40 times Phoenix's speed"
    if phoenix is None:
        return [Row(what, target, f"{ours:.1f} s; give --phoenix for the ratio", None)]
    isolated = [
        "unshare",
        "--net",
        "sh",
        "-c",
        'ip link set lo up && exec "$@"',
        "sh",
        sys.executable,
        __file__,
        phoenix,
    ]
    theirs = float(subprocess.run(isolated, check=True, stdout=subprocess.PIPE).stdout)
    return [
        Row(
            what,
            target,
            f"{theirs / ours:.0f} times: {ours:.1f} s against {theirs:.0f} s",
            theirs / ours >= 40,
        )
    ]


if __name__ == "__main__":
    print(_phoenix(sys.argv[1]))
