"""Which commit last changed one line."""

from .runner import Git


def blame_line(git: Git, path: str, line: int) -> str | None:
    """As the file stands in the working tree, or in HEAD if there is none.

    None if the line is not committed.
    """
    working = not git.bare and git.holds(path) and (git.folder / path).is_file()
    revision = () if working else ("HEAD",)
    answer = git.run("blame", "--porcelain", f"-L{line},{line}", *revision, "--", path)
    commit = answer.partition(b" ")[0].decode()
    return commit if commit.strip("0") else None
