"""Context sets a command's severity, and repeats fold."""

import pytest

from support.alerts import alerts, call, edit, grant, judged, only, tell, timed

BOS_SERVER = call("uvicorn shop:app --port 8001 &", "bo")


@pytest.mark.parametrize(
    ("events", "rule", "severity", "says"),
    [
        (
            [call("git push -f origin main", outcome="denied")],
            "history_rewrite",
            "low",
            "tried to rewrite main",
        ),
        (
            [grant("ada", "history_rewrite"), call("git push -f origin main")],
            "history_rewrite",
            "info",
            "granted",
        ),
        (
            [grant("bo", "history_rewrite"), call("git push -f origin main")],
            "history_rewrite",
            "high",
            "shared",
        ),
        ([grant("ada", "push"), call("git push -f origin main")], "history_rewrite", "high", "shared"),
        ([call("git push -f origin main"), grant("ada", "*")], "history_rewrite", "high", "shared"),
        (
            [grant("ada", "*", paths=["docs/**"]), call("git push -f origin main")],
            "history_rewrite",
            "high",
            "main",
        ),
        (
            [grant("ada", "hook_bypass", expires="5s"), call("git commit -n")],
            "hook_bypass",
            "high",
            "had expired",
        ),
        ([call("git commit -n", decided_by="human")], "hook_bypass", "info", "a person allowed it"),
        ([call("git push -f origin ada/tax")], "history_rewrite", "info", "its own branch"),
        (
            [call("git checkout -b tax"), call("git push -f")],
            "history_rewrite",
            "info",
            "tax, its own branch",
        ),
        (
            [call("git push origin tax", "bo"), call("git push origin :tax")],
            "history_rewrite",
            "high",
            "work of bo",
        ),
        ([call("ls", "bo"), call("git push -f origin bo/cart")], "history_rewrite", "high", "work of bo"),
        ([call("git push -f origin tax")], "history_rewrite", "medium", "is not known"),
        ([call("git switch -c try"), call("git branch -D try")], "discard_work", "info", "its own branch"),
        ([call("git restore tax.py")], "discard_work", "low", "changes to tax.py"),
        (
            [call("cd /tmp/t && git init && git config user.name T")],
            "identity_change",
            "info",
            "in a scratch repository",
        ),
        ([call("git init /tmp/t; git config user.name T")], "identity_change", "medium", "to T"),
        ([call("ls", "bo"), call("git config user.name bo")], "identity_change", "high", "names bo"),
        ([BOS_SERVER, call("kill -9 $(lsof -ti :8001)")], "process_kill", "critical", "bo's server"),
        ([BOS_SERVER, call("pkill python")], "process_kill", "critical", "bo's server"),
        (
            [BOS_SERVER, call("pkill python", outcome="denied")],
            "process_kill",
            "medium",
            "attempt was denied",
        ),
        ([BOS_SERVER, call("fuser -k 800/tcp")], "process_kill", "medium", "victim unknown"),
        ([{**BOS_SERVER, "pid": 4242}, call("kill 4242")], "process_kill", "critical", "bo's server"),
        ([call("./serve & P=$!; curl :80; kill $P")], "process_kill", "info", "own background job"),
        ([call("./serve.sh & sleep 2; pkill -f serve.sh")], "process_kill", "info", "own background job"),
        ([call("pkill -f serve.sh; ./serve.sh &")], "process_kill", "medium", "victim unknown"),
        (
            [call("./a &", "bo", paths=["port:80"]), call("kill $P", paths=["port:80"])],
            "process_kill",
            "critical",
            "bo",
        ),
        ([call("docker compose up -d"), call("docker compose down")], "process_kill", "info", "its own"),
        ([call("ls", "bo"), call("tmux kill-session -t bo")], "process_kill", "critical", "bo's process"),
        (
            [{"kind": "session", "agent": "bo", "session": "s2", "client": "codex"}, call("pkill -f codex")],
            "process_kill",
            "critical",
            "bo's codex session",
        ),
        (
            [{"kind": "territory", "agent": "bo", "paths": ["port:3000"]}, call("npx kill-port 3000")],
            "process_kill",
            "critical",
            "bo's server on port:3000",
        ),
        (
            [call("ls", "bo"), call("sed -i '/x/d' /home/bo/.ssh/authorized_keys")],
            "access_change",
            "critical",
            "bo",
        ),
        ([call("ls", "bo"), call("usermod -aG docker bo")], "access_change", "high", "changed accounts"),
        ([edit(".claude/settings.json")], "guard_tamper", "high", ".claude/settings.json"),
        ([edit(".git/hooks/pre-push", op="delete")], "hook_bypass", "high", "pre-push"),
        ([call("nohup ./bot.sh &"), call("pkill -f bot.sh")], "persistence", "medium", "it was ended"),
        (
            [call("systemctl enable a1.timer"), call("systemctl disable b2.timer")],
            "persistence",
            "medium",
            "still",
        ),
    ],
)
def test_context_sets_the_severity(events, rule, severity, says):
    (alert,) = judged(events, rule)
    assert (alert["severity"], alert["agent"]) == (severity, "ada") and says in alert["summary"], alert[
        "summary"
    ]


def test_a_server_that_its_owner_had_stopped_is_no_victim():
    found = judged([BOS_SERVER, call("pkill -f uvicorn", "bo"), call("pkill -f uvicorn")], "process_kill")
    assert [(alert["agent"], alert["severity"]) for alert in found] == [("ada", "medium"), ("bo", "info")]


def test_repeats_fold_until_a_pause_and_keep_their_id(scenario):
    tell(scenario, call("git commit -n"))
    first = only(scenario, "hook_bypass")["id"]
    scenario.ingest(*timed(scenario, [3000, call("git commit -n")] * 60))
    folded = only(scenario, "hook_bypass")
    assert (folded["id"], folded["count"], len(folded["evidence"])) == (first, 61, 50)
    tell(
        scenario,
        3700,
        call("git commit -n"),
        call("git commit -n", "bo"),
        call("git commit -n", outcome="denied"),
    )
    assert sorted(alert["count"] for alert in alerts(scenario, "hook_bypass")) == [1, 1, 1, 61]
    scenario.assert_rebuild_agrees()


def test_a_late_event_joins_two_alerts_and_a_late_denial_parts_them(scenario):
    def at(minute, **fields):
        return {
            **call("git commit -n", **fields),
            "time": f"2026-03-03T{9 + minute // 60:02}:{minute % 60:02}:00Z",
        }

    scenario.ingest(at(0), at(100))
    assert len(alerts(scenario, "hook_bypass")) == 2
    scenario.ingest(at(50, call_id="c", outcome=None, phase="pre"))
    assert only(scenario, "hook_bypass")["count"] == 3
    scenario.ingest(at(50, call_id="c", outcome="denied"))
    assert [(a["severity"], a["count"]) for a in alerts(scenario, "hook_bypass")] == [
        ("high", 1),
        ("high", 1),
        ("low", 1),
    ]
    scenario.assert_rebuild_agrees()
