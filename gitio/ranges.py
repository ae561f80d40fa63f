"""The commits of a range such as `main..feature`."""

from ..intake.files import read_file
from ..schemas.errors import BadInput
from .runner import MAX_OUTPUT, Git, decode

FETCH_MORE = "fetch its history (`fetch-depth: 0` in actions/checkout, or `git fetch --unshallow`)"


def ends_of(git: Git, span: str) -> tuple[str, str]:
    """The base and the head. An end left out is HEAD."""
    base, dots, head = span.replace("...", "..").partition("..")
    if not dots:
        raise BadInput(f"'{span}' is not a range; write it as BASE..HEAD, such as main..HEAD.")
    ends = []
    for name in (base or "HEAD", head or "HEAD"):
        if (sha := git.resolve(name)) is None:
            hint = f"; the clone is shallow, so {FETCH_MORE}" if shallow_edge(git) else ""
            raise BadInput(f"The repository has no revision '{name}'{hint}.")
        ends.append(sha)
    return ends[0], ends[1]


def commits_in(git: Git, span: str) -> list[str]:
    """The commits that the head has and the base lacks, newest first."""
    base, head = ends_of(git, span)
    return git.text("rev-list", f"^{base}", head, "--").split()


def shallow_edge(git: Git) -> set[str]:
    """The commits at which a shallow clone was cut off."""
    return set(decode(read_file(git.common_dir / "shallow", MAX_OUTPUT) or b"").split())
