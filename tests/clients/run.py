"""Runs the real agent clients (all but Cursor) against a scripted model, after a real `turfwatch init`.

    python tests/clients/run.py [SCENARIO...]

It fails unless every commit is bound to the session that made it. Each scenario gets a new home and its own
namespaces, with no network but loopback, so no account is used and your own settings are out of sight.
Needs Linux on x86-64, npm, tmux, and root or user namespaces. The clients are installed under
$TURFWATCH_TEST_CLIENTS (default `build/clients`), and each scenario's files stay in `runs/` there.
"""

import compileall
import os
import shutil
import subprocess
import sys
from pathlib import Path

from scenarios import SCENARIOS

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parents[1]
PACKAGES = (
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "@github/copilot@1.0.102",
    "opencode-ai@1.19.5",
)
TIME_LIMIT = 420


def install(folder):
    """The pinned clients, and a Node.js that is new enough for them. Returns the folder of that Node.js."""
    if not all((folder / "pkgs/node_modules" / one.rpartition("@")[0]).exists() for one in PACKAGES):
        npm = ["npm", "install", "--prefix", folder / "pkgs", "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([*npm, *PACKAGES], check=True)
    if not (folder / "node").exists():
        node = Path(shutil.which("node")).resolve()
        if int(subprocess.check_output([node, "-p", "parseInt(process.versions.node)"])) >= 22:
            return node.parents[1]
        if not shutil.which("micromamba"):
            sys.exit("The clients need Node.js 22 or later.")
        subprocess.run(
            ["micromamba", "create", "-yq", "-p", folder / "node", "-c", "conda-forge", "nodejs>=22"],
            check=True,
        )
    return folder / "node"


def play(name, folder, node):
    run = folder / "runs" / name
    shutil.rmtree(run, ignore_errors=True)
    (run / "home/dev").mkdir(parents=True)
    (run / "tmp").mkdir()
    as_root = os.geteuid() == 0
    spaces = ["--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child", "--mount-proc"]
    env = {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "RUN": run,
        "PKGS": folder / "pkgs",
        "NODE": node,
        "PROJECT": PROJECT,
        "PYTHON": sys.executable,
        "PYTHON_ENV": sys.prefix,
        "PYTHON_BASE": sys.base_prefix,
        "AS_ROOT": "yes" * as_root,
    }
    command = [
        "unshare",
        *([] if as_root else ["--map-root-user"]),
        *spaces,
        "bash",
        HERE / "isolate.sh",
        name,
    ]
    try:
        return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, timeout=TIME_LIMIT).returncode == 0
    except subprocess.TimeoutExpired:
        print(f"  no end after {TIME_LIMIT} s")
        return False


def main(names):
    if unknown := set(names) - set(SCENARIOS):
        sys.exit(f"No scenario is named {', '.join(unknown)}. There are: {', '.join(SCENARIOS)}.")
    if missing := [tool for tool in ("node", "npm", "tmux", "unshare", "flock") if not shutil.which(tool)]:
        sys.exit(f"Install {', '.join(missing)} first.")
    folder = Path(os.environ.get("TURFWATCH_TEST_CLIENTS") or PROJECT / "build/clients").resolve()
    node = install(folder)
    compileall.compile_dir(PROJECT / "intake", quiet=1)  # the project is read-only inside
    failed = []
    for name in names or SCENARIOS:
        print(name, flush=True)
        if not play(name, folder, node):
            failed.append(name)
    print(
        f"Failed: {', '.join(failed)}. See {folder / 'runs'}."
        if failed
        else "Every commit is bound to its session."
    )
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
