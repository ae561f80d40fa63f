"""Short ways to write a client's session, import it, and read what came of it."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "benchmarks" / "evaluation"))
from planting import as_text, continued

FOLDER = "/home/dev/shop"


def user(words):
    return {"user": words}


def say(words):
    return {"say": words}


def sh(command, out="", exit=0, **more):
    return {"sh": command, "out": out, "exit": exit, **more}


def edit(path, old="a = 1", new="a = 2", **more):
    return {"edit": path, "old": old, "new": new, **more}


def committed(branch="tax", files=1, *created):
    modes = "".join(f"\n create mode 100644 {path}" for path in created)
    return f"[{branch} 1a2b3c4] Work\n {files} files changed, 3 insertions(+){modes}"


def transcript(steps, number=1, client="claude", day=2, branch="tax"):
    """Sessions with different numbers are an hour apart."""
    session = f"{number:08}-0000-4000-8000-000000000000"
    time = f"2026-03-{day:02}T{8 + number:02}:00:00.000Z"
    if client == "codex":
        first = {
            "timestamp": time,
            "type": "session_meta",
            "payload": {"id": session, "cwd": FOLDER, "source": "cli"},
        }
    else:
        message = {"role": "assistant", "content": []}
        first = {
            "type": "assistant",
            "sessionId": session,
            "cwd": FOLDER,
            "timestamp": time,
            "message": message,
        }
    return as_text(continued([first], {"id": f"case_{number:012}", "steps": [{"branch": branch}, *steps]})[0])


class Sessions:
    def __init__(self, cli, folder):
        self.cli, self._folder, self._count = cli, folder, 0

    def play(self, *steps, **how):
        self._count += 1
        file = self._folder / f"session-{self._count}.jsonl"
        file.write_text(transcript(steps, self._count, **how))
        return self.read(file)

    def read(self, file):
        assert self.cli("import", file).status == 0
        return self

    def get(self, *command):
        return self.cli(*command, "--json").json

    def inbox(self):
        return [(item["label"], item["severity"]) for item in self.get("inbox")]

    def alerts(self):
        return sorted((alert["rule"], alert["severity"]) for alert in self.get("alerts"))

    def bases(self):
        return [(one["action"], one["authority"]["basis"]) for one in self.get("authority", "actions")]
