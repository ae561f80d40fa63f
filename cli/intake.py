"""`scan`, `import`, `emit` and `forget`."""

import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..intake.home import home_path
from ..schemas.errors import BadInput
from ..schemas.wording import counted
from ..service import api
from .output import AsJson, connect, note, print_json, say
from .progress import ProgressBar, watching

if TYPE_CHECKING:
    from ..service.ops.intake import Stored

_ERRORS_SHOWN = 20


def _report(result: "Stored", as_json: bool, summary: str | None = None) -> None:
    for error in result.errors[:_ERRORS_SHOWN]:
        note(f"{error.where}: {error.cause}")
    if result.rejected:
        note(f"{result.rejected:,} rejected, and kept in the quarantine: see `turfwatch quarantine`.")
    if as_json:
        print_json(result)
    else:
        counts = (
            f"{result.accepted:,} accepted, {result.duplicates:,} duplicates, {result.rejected:,} rejected"
        )
        if result.skipped:
            counts += f", {result.skipped:,} skipped"
        say(summary or f"{counts}.")


def scan(
    repo: Annotated[Path, typer.Argument(help="A clone, a bare repository or a worktree.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Read what is new in a repository, once, and remember it. File buses and flags are read too.

    Example: turfwatch scan ~/src/shop
    """
    with connect() as client, watching(client):
        result = client.call(api.SCAN, path=os.path.abspath(repo))
    for problem in result.problems:
        note(problem)
    _report(
        result,
        as_json,
        f"{result.repo}: {counted(result.commits, 'new commit')}, {counted(result.accepted, 'new event')}.",
    )


def forget(repo: Annotated[Path, typer.Argument(help="Its path.")], as_json: AsJson = False) -> None:
    """Stop watching a repository. What is on record stays."""
    with connect() as client:
        result = client.call(api.REPOS_FORGET, path=os.path.abspath(repo))
    print_json(result) if as_json else say(f"{result.forgotten} is no longer watched.")


def import_files(
    files: Annotated[list[Path], typer.Argument(help="Files or folders, or - for standard input.")],
    trusted: Annotated[
        bool, typer.Option("--trusted", help="Agents could not write them: believe their times and humans.")
    ] = False,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="The agent of events that name none.")
    ] = None,
    repo: Annotated[
        str | None, typer.Option(metavar="NAME", help="The repository of events that name none.")
    ] = None,
    commit: Annotated[
        str | None, typer.Option(metavar="REV", help="The commit that JUnit or SARIF results are of.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Import history. The format is recognised by content, and importing a file again adds nothing.

    Example: turfwatch import --trusted approvals.jsonl
    """
    from ..collectors.base import Setup
    from ..service.importing import documents, import_documents, piped
    from ..service.settings import Settings

    found = documents(file for file in files if str(file) != "-")
    if Path("-") in files:
        found.append((piped("stdin", sys.stdin.buffer), True))
    home = Path(home_path())
    with connect() as client, ProgressBar() as bar:
        setup = Setup(home, Settings(home).config, progress=bar.update)
        given = {"agent": agent, "repo": repo, "commit": commit and _full_hash(commit)}
        defaults = {name: value for name, value in given.items() if value}
        imported = import_documents(client, setup, found, trusted=trusted, defaults=defaults)
    if refusal := imported.get("refused"):
        note(f"{refusal} The events are imported as untrusted.")
    _report(api.IMPORTS.read(imported), as_json)
    if unusable := imported["unusable"]:
        raise BadInput(" ".join(unusable))
    if refusal:
        raise typer.Exit(1)


def _full_hash(revision: str) -> str:
    from ..collectors.places import find_checkout
    from ..gitio.runner import Git

    checkout = find_checkout(".")
    if found := checkout and Git(checkout.root).resolve(revision):
        return found
    if not re.fullmatch(r"[0-9a-fA-F]{7,64}", revision):
        raise BadInput(f"'{revision}' is neither a hash nor a revision of a repository here.")
    return revision.lower()


def emit(as_json: AsJson = False) -> None:
    """Record live events from standard input, with an agent's rights.

    Example: echo '{"kind":"message","agent":"ada","text":"Taking billing."}' | turfwatch emit
    """

    from ..collectors.lines import batches_of
    from ..collectors.stream import arrivals
    from ..service.tally import Tally

    tally = Tally()
    for values in arrivals(sys.stdin.buffer, "stdin"):
        # The home is held only while there is something to store, so a long pipe keeps no one waiting.
        with connect() as client:
            for batch in batches_of("emit", values):
                tally.add(client.call(api.EMIT, batch=batch))
    _report(api.EMIT.read(vars(tally)), as_json)
    if not (tally.accepted or tally.duplicates or tally.skipped):
        raise BadInput("Standard input holds no event that turfwatch can use.")
