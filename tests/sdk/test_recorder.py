import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from support.connecting import make_repo, put, spooled
from turfwatch.sdk import Recorder


def events(home):
    return [record["event"] for record in spooled(home)]


def test_the_example_gives_a_trespass_with_the_service_down(cli, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "turfwatch.sdk.example"], cwd=make_repo(tmp_path / "shop"), check=True
    )
    (dispute,) = cli("disputes", "--json").json
    assert (dispute["kind"], dispute["ruling"]["holder"], dispute["repo"]) == ("trespass", "ada", "shop")
    assert [(call["agent"], call["outcome"]) for call in cli("calls", "--json").json] == [("bo", "ok")]
    assert cli("quarantine", "--json").json == []


def test_the_agent_s_own_exception_passes_and_fails_the_call(home):
    with (
        pytest.raises(KeyError),
        Recorder("ada") as ada,
        ada.calling("shell", command="PGPASSWORD=hunter2 psql"),
    ):
        raise KeyError
    _, _, over, end = events(home)
    assert (over["outcome"], over["command"], end["action"]) == (
        "failed",
        "PGPASSWORD=[redacted] psql",
        "end",
    )


def test_odd_values_are_kept_and_otel_settings_lose_nothing(home, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "10")
    with Recorder("ada") as ada:
        ada.decision("price", [np.float32(1.5), float("nan"), Path("a.py"), {"x"}], round=np.int64(3))
    assert (events(home)[1]["value"], events(home)[1]["round"]) == ([1.5, None, "a.py", ["x"]], 3)


def test_nothing_raises_and_the_loss_is_logged_once(tmp_path, caplog):
    loop = {}
    loop["self"] = loop
    with Recorder("ada", home=put(tmp_path / "a-file", "")) as ada:
        ada.message("lost")
        ada.record(loop)
        ada.record(None)
        ada.claim("a", duration="soon")
    ada.message("after the end")
    with Recorder("ada", home=7) as broken, broken.calling("shell") as call:
        call.exit_code = 0
    assert caplog.text.count("Events are being lost") == 1


def test_threads_share_a_recorder(home):
    with Recorder("ada") as ada, ThreadPoolExecutor(4) as pool:
        list(pool.map(ada.message, map(str, range(100))))
    assert len({event["text"] for event in events(home) if event["kind"] == "message"}) == 100


def test_a_given_exporter_gets_spans_that_the_receiver_understands(cli, home, tmp_path):
    exporter = InMemorySpanExporter()
    with Recorder("ada", exporter=exporter) as ada:
        ada.message("Hello", to="bo")
    assert not spooled(home)
    spans = [
        {
            "name": span.name,
            "endTimeUnixNano": str(span.end_time),
            "attributes": [
                {"key": key, "value": {"stringValue": text}} for key, text in span.attributes.items()
            ],
        }
        for span in exporter.get_finished_spans()
    ]
    cli(
        "import",
        put(tmp_path / "spans.json", json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})),
    )
    (message,) = cli("events", "--kind", "message", "--json").json
    assert (message["text"], message["to"], message["session"]) == ("Hello", ["bo"], ada.session)
