"""The operator's first question, through a real server and the real clock."""

import subprocess

from support.running import eventually
from support.work import code


def test_work_that_a_reset_took_comes_back(tmp_path, serve):
    repo, file = tmp_path / "shop", tmp_path / "shop" / "a.py"
    repo.mkdir()

    def git(*args, **options):
        identity = ["-c", "user.name=operator", "-c", "user.email=operator@example.com"]
        subprocess.run(["git", *identity, *args], cwd=repo, check=True, capture_output=True, **options)

    def send(agent, kind, **fields):
        event = {"kind": kind, "agent": agent, "session": f"s-{agent}", **fields}
        server.http.post("/api/v1/events", json=[event]).raise_for_status()

    def looks(count):
        eventually(lambda: server.get("events/count", kind="worktree") >= count)

    file.write_text(code("old"))
    git("init", "-q")
    git("add", "-A")
    git("commit", "-qm", "Begin")
    server = serve(repo)
    file.write_text(code("old") + code("tax"))
    send("ada", "edit", path="a.py")
    looks(1)
    git("reset", "--hard")
    send("bo", "tool_call", tool="Bash", command="git reset --hard", outcome="ok")
    looks(2)
    (dispute,) = server.get("disputes")
    assert (dispute["kind"], dispute["parties"], dispute["ruling"]["holder"]) == (
        "lost_work",
        ["ada", "bo"],
        "ada",
    )
    git("apply", input=server.get("recover", dispute=dispute["id"])["patch"].encode())
    assert file.read_text() == code("old") + code("tax")
