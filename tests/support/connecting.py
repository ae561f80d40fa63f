"""Real repositories and real hook processes, for the tests of the hook and of set-up."""

import json
import os
import subprocess
from pathlib import Path

from turfwatch.intake import spool


def git(repo, *words, env=None, check=True):
    done = subprocess.run(
        ["git", *words], cwd=repo, env={**os.environ, **(env or {})}, capture_output=True, text=True
    )
    assert not check or done.returncode == 0, done.stderr
    return done.stdout.strip() if check else done


def make_repo(path, *options):
    path.mkdir(parents=True)
    git(path, "init", "-q", "-b", "main", *options)
    git(path, "config", "user.name", "Dev")
    git(path, "config", "user.email", "dev@example.com")
    commit(path, "Start", "cart.py")
    return path


def commit(repo, subject, name=None, *options, env=None):
    name = name or f"{subject}.txt"
    (repo / name).write_text(f"{subject}\n")
    git(repo, "add", name)
    git(repo, "commit", "-q", "-m", subject, *options, env=env)
    return git(repo, "rev-parse", "HEAD")


def put(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    path.chmod(mode)
    return path


def spooled(home):
    folder = spool.spool_path(home)
    return [
        json.loads(line)
        for name in spool.waiting(folder)
        for line in Path(folder, name).read_text().splitlines()
    ]


def snapshot(*folders):
    """Every file, link and folder, with its content and mode, apart from git's own records."""
    skipped = {"objects", "logs", "refs", "index", "COMMIT_EDITMSG", "ORIG_HEAD"}
    return {
        str(path): (
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
            path.lstat().st_mode,
        )
        for folder in folders
        for path in folder.rglob("*")
        if not skipped & set(path.relative_to(folder).parts)
    }
