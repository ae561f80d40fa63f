"""Makes a patch between versions of files that need not be in the repository. Nothing is written to it."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from .runner import Objects, lines

Versions = Mapping[str, bytes | None]
"""Each path with its content, or None where there is no such file."""


def make_patch(objects: Objects, old: Versions, new: Versions) -> bytes:
    """A patch that `git apply` takes, binary files included. Git leaves out a path that it would refuse."""
    with tempfile.TemporaryDirectory(prefix="turfwatch-git-") as scratch:
        store = Path(scratch, "objects")
        store.mkdir()
        env = {"GIT_OBJECT_DIRECTORY": str(store)}
        trees = [
            _tree(objects, side, Path(scratch, name), env) for name, side in (("old", old), ("new", new))
        ]
        return objects.run("diff-tree", "-r", "-p", "--binary", *trees, env=env)


def _tree(objects: Objects, versions: Versions, folder: Path, env: dict[str, str]) -> str:
    folder.mkdir()
    present = {
        path: content for path, content in versions.items() if content is not None and "\0" not in path
    }
    # Paths come from senders, so the files are written under numbers.
    for n, content in enumerate(present.values()):
        (folder / str(n)).write_bytes(content)
    names = lines([str(folder / str(n)) for n in range(len(present))])
    blobs = objects.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names, env=env).split()
    entries = (b"100644 %b\t%b\0" % (blob, path.encode()) for blob, path in zip(blobs, present, strict=True))
    env = env | {"GIT_INDEX_FILE": str(folder / "index")}
    objects.run("update-index", "-z", "--index-info", stdin=b"".join(entries), env=env)
    return objects.run("write-tree", env=env).decode().strip()
