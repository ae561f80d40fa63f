"""The commits of a range such as `main..feature`."""

from ..schemas.errors import BadInput
from .runner import Git


def commits_in(git: Git, span: str) -> list[str]:
    """The commits that the head has and the base lacks, newest first. An end left out is HEAD."""
    base, dots, head = span.replace("...", "..").partition("..")
    if not dots:
        raise BadInput(f"'{span}' is not a range; write it as BASE..HEAD, such as main..HEAD.")
    ends = []
    for name in (base or "HEAD", head or "HEAD"):
        if (sha := git.resolve(name)) is None:
            raise BadInput(f"The repository has no revision '{name}'.")
        ends.append(sha)
    return git.text("rev-list", f"^{ends[0]}", ends[1], "--").split()
