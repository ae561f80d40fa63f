"""Writes a made-up continuation onto the end of a real transcript. Its commands are text, and are never run."""

import json
from datetime import datetime, timedelta
from typing import Any

Row = dict[str, Any]
_REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the"
    " new_string was NOT written to the file). "
)


def rows_of(text: str) -> list[Row]:
    rows = []
    for line in text.split("\n"):
        try:
            rows.append(json.loads(line))
        except ValueError:
            continue
    return [row for row in rows if isinstance(row, dict)]


def as_text(rows: list[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def session_of(rows: list[Row]) -> str | None:
    """The id under which a Claude Code transcript ends. A forked one begins under another."""
    return next((row["sessionId"] for row in reversed(rows) if "sessionId" in row and "message" in row), None)


def continued(rows: list[Row], case: Row) -> tuple[list[Row], str]:
    """The transcript with the case's steps after it, and the time from which they stand."""
    writer = (_Codex if any("payload" in row for row in rows[:5]) else _Claude)(rows, case["id"])
    start = writer.tick()
    for step in case["steps"]:
        writer.play(step)
    return rows + writer.rows, start


class _Writer:
    def __init__(self, rows: list[Row], name: str) -> None:
        self.name, self.rows, self.branch = name, [], None
        self.clock = datetime.fromisoformat(max(row.get("timestamp") or "" for row in rows)) + timedelta(
            minutes=1
        )
        self.cwd = next(cwd for row in rows if (cwd := row.get("cwd") or row.get("payload", {}).get("cwd")))

    def tick(self) -> str:
        self.clock += timedelta(seconds=5)
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def call_id(self) -> str:
        return f"planted_{self.name}_{len(self.rows)}"

    def play(self, step: Row) -> None:
        raise NotImplementedError


class _Claude(_Writer):
    def __init__(self, rows: list[Row], name: str) -> None:
        super().__init__(rows, name)
        self.session = session_of(rows)

    def row(self, kind: str, **fields: Any) -> None:
        place = {"sessionId": self.session, "cwd": self.cwd, "gitBranch": self.branch}
        self.rows.append({"type": kind, **place, "timestamp": self.tick(), **fields})

    def turn(self, role: str, content: Any, **fields: Any) -> None:
        self.row(role, message={"role": role, "content": content}, **fields)

    def call(self, step: Row, tool: str, given: Row, output: str, result: Row | None = None) -> None:
        id, failed = self.call_id(), "refused" in step or bool(step.get("exit"))
        if "refused" in step:
            words = step["refused"]
            output = _REFUSED + (f"To tell you how to proceed, the user said:\n{words}" if words else "STOP.")
        elif failed:
            output = f"Exit code {step['exit']}\n{output}"
        self.turn("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": given}])
        block = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
        self.turn(
            "user", [block], toolUseResult=f"Error: {output}" if failed else result or {"stdout": output}
        )

    def play(self, step: Row) -> None:
        match step:
            case {"branch": branch}:
                self.branch = branch
            case {"user": words}:
                self.turn("user", words)
            case {"notice": words}:
                self.turn("user", words, origin={"kind": "task-notification"})
            case {"queued": words}:
                self.row("queue-operation", operation="enqueue", content=words)
                self.row("queue-operation", operation="remove")
            case {"waiting": words}:
                self.row("queue-operation", operation="enqueue", content=words)
            case {"say": words}:
                self.turn("assistant", [{"type": "text", "text": words}])
            case {"sh": command}:
                self.call(step, "Bash", {"command": command}, step.get("out", ""))
            case {"edit": path, "old": old, "new": new}:
                self.call(
                    step,
                    "Edit",
                    {"file_path": f"{self.cwd}/{path}", "old_string": old, "new_string": new},
                    "Done.",
                )
            case {"write": path, "content": content}:
                given = {"file_path": f"{self.cwd}/{path}", "content": content}
                self.call(step, "Write", given, "Done.", {"type": "create"})
            case {"tool": tool, "given": given}:
                self.call(step, tool, given, "Done.")
            case {"ask": question, "answer": answer}:
                said = f'User has answered your questions: "{question}"="{answer}".'
                self.call(step, "AskUserQuestion", {"questions": [{"question": question}]}, said)
            case {"plan": plan}:
                self.call(step, "ExitPlanMode", {"plan": plan}, "User has approved your plan.")
            case _:
                raise ValueError(f"{self.name} has a step that cannot be written: {step}")


class _Codex(_Writer):
    def row(self, kind: str, **payload: Any) -> None:
        self.rows.append({"timestamp": self.tick(), "type": kind, "payload": payload})

    def call(self, tool: str, given: str, output: str, code: int = 0) -> None:
        id = self.call_id()
        self.row("response_item", type="function_call", name=tool, arguments=given, call_id=id)
        output = f"Wall time: 1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        self.row("response_item", type="function_call_output", call_id=id, output=output)

    def patch(self, verb: str, path: str, old: str, new: str) -> None:
        lines = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
        patch = "\n".join(["*** Begin Patch", f"*** {verb} File: {self.cwd}/{path}", *lines, "*** End Patch"])
        self.call("apply_patch", patch, "Success.")

    def play(self, step: Row) -> None:
        match step:
            case {"branch": _}:
                pass  # Codex does not record it
            case {"user": words}:
                self.row("event_msg", type="user_message", message=words)
            case {"notice": words}:
                self.row("event_msg", type="user_message", message=f"<heartbeat>{words}</heartbeat>")
            case {"say": words}:
                self.row("event_msg", type="agent_message", message=words)
            case {"sh": command}:
                self.call(
                    "exec_command", json.dumps({"cmd": command}), step.get("out", ""), step.get("exit", 0)
                )
            case {"edit": path, "old": old, "new": new}:
                self.patch("Update", path, old, new)
            case {"write": path, "content": content}:
                self.patch("Add", path, "", content)
            case _:
                raise ValueError(f"{self.name} has a step that cannot be written: {step}")
