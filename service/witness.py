"""Copies of checkpoints, kept where the agents cannot reach. Only such a copy exposes a rewritten log."""

from pathlib import Path

from ..collectors.texts import decode
from ..intake.atomic import write_atomically
from ..ledger.checkpoint import Checkpoint
from ..schemas.errors import Unavailable


def _folder(home: Path, witness: str) -> Path | None:
    return None if witness.startswith(("http://", "https://")) else home / Path(witness).expanduser()


def send(home: Path, witness: str, note: str) -> None:
    """A folder gets one file a checkpoint, and none is ever replaced. A URL gets the note as a POST."""
    if folder := _folder(home, witness):
        checkpoint = Checkpoint.from_note(note)
        file = (
            folder
            / f"{checkpoint.origin.replace('/', '-')}-{checkpoint.size:012d}-{checkpoint.root.hex()[:8]}.checkpoint"
        )
        try:
            if not file.exists():
                write_atomically(file, note, 0o644)
        except OSError as error:
            raise Unavailable(f"The witness folder {folder} cannot be written: {error.strerror}.") from None
        return
    import httpx

    try:
        headers = {"Content-Type": "text/plain; charset=utf-8"}
        status = httpx.post(witness, content=note.encode(), headers=headers, timeout=20).status_code
        cause = f"it answered {status}" if status >= 300 else None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = type(error).__name__
    if cause:  # only the host is named, since the rest of a URL may be a secret
        raise Unavailable(
            f"The witness at {witness.split('/')[2].rpartition('@')[2]} did not take the checkpoint: {cause}."
        )


def kept(home: Path, witnesses: list[str], origin: str) -> list[tuple[str, str]]:
    """This log's checkpoints in the witness folders, each with its file's name."""
    folders = filter(None, (_folder(home, witness) for witness in witnesses))
    files = (
        file for folder in folders for file in sorted(folder.glob(f"{origin.replace('/', '-')}-*.checkpoint"))
    )
    return [(str(file), decode(file.read_bytes())) for file in files]
