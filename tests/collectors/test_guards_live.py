"""A guard that is turned off while a real server watches."""

from support.running import eventually
from turfwatch.gitio import scratch
from turfwatch.schemas.times import now


def test_the_alert_comes_unasked_and_a_later_report_names_the_agent(serve, tmp_path):
    scratch.run(tmp_path, "init", "-q", at=now())
    server = serve(tmp_path)
    eventually(
        lambda: any(
            e["collector"] == f"guards:{tmp_path.name}" for e in server.get("events", kind="coverage")
        )
    )

    scratch.run(tmp_path, "config", "core.hooksPath", "/dev/null", at=now())
    (alert,) = eventually(lambda: server.get("alerts", rule="guard_off"))
    assert alert["agent"] is None

    call = {
        "kind": "tool_call",
        "agent": "ada",
        "command": "git config core.hooksPath /dev/null",
        "outcome": "ok",
    }
    server.http.post("/api/v1/events", json=[call]).raise_for_status()
    assert [alert["agent"] for alert in server.get("alerts", rule="guard_off")] == ["ada"]
