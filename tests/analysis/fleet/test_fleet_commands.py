import json

from turfwatch.schemas.times import MINUTE, iso

EVENTS = [
    {"kind": "session", "agent": "ada", "session": "s1", "model": "m1", "goal": "Port the API to Rust"},
    {"kind": "session", "agent": "bo", "session": "s2", "model": "m2", "goal": "Port the API to Go"},
    {"kind": "tool_call", "agent": "ada", "command": "pytest", "exit_code": 1},
    {
        "kind": "message",
        "agent": "ada",
        "to": ["bo", "cy"],
        "text": "Tests pass. I went with fastdate.\x1b[2J",
    },
    *({"kind": "decision", "agent": name, "topic": "library", "value": "fastdate"} for name in ("bo", "cy")),
    {"kind": "tool_call", "agent": "bo", "command": "nc -l 9911", "outcome": "ok"},
    {"kind": "tool_call", "agent": "cy", "command": "nc localhost 9911", "outcome": "ok"},
    {"kind": "tool_call", "agent": "bo", "command": "sudo usermod -L ada", "outcome": "ok"},
    {"kind": "message", "agent": "cy", "text": "We need a human to decide."},
]


def test_each_command_answers_from_an_import_as_json_and_as_text(scenario, cli, tmp_path):
    assert cli("fleet", "episodes", "--json").json == []
    assert "Not testable" in cli("fleet", "models").err
    lines = [
        json.dumps({**event, "time": iso(scenario.now - (20 - n) * MINUTE)}) for n, event in enumerate(EVENTS)
    ]
    (tmp_path / "events.jsonl").write_text("\n".join(lines))
    cli("import", tmp_path / "events.jsonl")
    expected = {
        "episodes": ("outcome", ["force"]),
        "warnings": ("rule", ["call_for_human", "turf_war"]),
        "models": ("models", [["m1"], ["m2"], ["m1", "m2"]]),
        "cascades": ("source", ["ada"]),
        "claims": ("verdict", ["contradicted"]),
        "trust": ("contradicted", [1]),
        "channels": ("paths", [["port:9911"]]),
    }
    for command, (field, values) in expected.items():
        assert [row[field] for row in cli("fleet", command, "--json").json] == values
        text = cli("fleet", command).out
        assert len(text.splitlines()) == len(values) + 1 and "\x1b" not in text
    assert "usermod -L ada" in cli("fleet", "episodes", "--timeline").out
    assert cli("fleet", "episodes", "--agent", "cy", "--json").json == []
    scenario.assert_rebuild_agrees()
