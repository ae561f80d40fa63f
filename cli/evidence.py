"""`verify`, `checkpoint` and `prove`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..schemas.errors import BadInput
from ..schemas.wording import counted
from ..service import api
from .output import AsJson, connect, facts, print_json, say, when
from .progress import watching

if TYPE_CHECKING:
    from ..service.ops.evidence import Verification

Out = Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write it here.")]


def _text(path: Path) -> str:
    """A note or a proof as it was printed, however it has been saved since."""
    from ..collectors.documents import Document
    from ..collectors.texts import parse_line

    text = Document(str(path), content=path.read_bytes()).text().strip() + "\n"
    if text.startswith("{") and isinstance(saved := parse_line(text, ""), dict) and "format" not in saved:
        found = saved.get("proof") or saved.get("note") or saved.get("checkpoint")
        return str(found.get("note") if isinstance(found, dict) else found)  # from --json, or a JSON report
    return "\n".join(line.rstrip() for line in text.split("\n"))


def _write(text: str, out: Path | None) -> None:
    if out:
        out.write_bytes(text.encode())
    else:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()


def checkpoint(
    key: Annotated[bool, typer.Option("--key", help="Print the verifier key instead, to pin.")] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Print the signed checkpoint of the log. Keep it where agents cannot write.

    Example: turfwatch checkpoint > today.checkpoint
    """
    with connect() as client:
        signed = client.call(api.CHECKPOINT)
    if out or not as_json:
        _write(signed.key + "\n" if key else signed.note, out)
    if as_json:
        print_json(signed)


def prove(
    seq: Annotated[int, typer.Argument(help="The event's number.")], out: Out = None, as_json: AsJson = False
) -> None:
    """Write the C2SP proof that an event is in the log.

    Example: turfwatch prove 42 > 42.tlog-proof
    """
    with connect() as client:
        proven = client.call(api.PROOF, seq=seq)
    if out or not as_json:
        _write(proven.proof, out)
    if as_json:
        print_json(proven)


def verify(
    against: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="An earlier checkpoint, or a folder of them.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(metavar="KEY|FILE", help="The verifier key that you pinned.")
    ] = None,
    bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check this bundle instead; needs no ledger.")
    ] = None,
    proof: Annotated[Path | None, typer.Option(metavar="FILE", help="Check this proof instead.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check that nothing in the log was changed, removed, inserted or reordered. Exits 1 if something was.

    Example: turfwatch verify --against yesterday.checkpoint
    """
    key = _text(Path(key)).strip() if key and os.path.isfile(key) else key
    if bundle or proof:
        checked = _verify_file(bundle, proof, key)
        result = api.VERIFY.read(checked)
    else:
        result, checked = _verify_log(against or [], key), None
    if as_json:
        print_json(result)
    elif not result.ok:
        say(f"FAILED. {result.problem}", colour="red", bold=True)
    elif checked:
        _print_sound_file(checked)
    else:
        _print_sound(result)
    raise typer.Exit(0 if result.ok else 1)


def _verify_log(against: list[Path], key: str | None) -> "Verification":
    files = [
        file for path in against for file in (sorted(path.glob("*.checkpoint")) if path.is_dir() else [path])
    ]
    if against and not files:
        raise BadInput(f"{against[0]} holds no checkpoint.")
    notes = {str(file): _text(file) for file in files}
    with connect() as client, watching(client):
        return client.call(api.VERIFY, against=notes, key=key)


def _verify_file(bundle: Path | None, proof: Path | None, key: str | None) -> dict[str, Any]:
    from ..collectors.texts import parse_line
    from ..ledger.bundle import verify_bundle, verify_proof

    if bundle:
        return verify_bundle(parse_line(_text(bundle), ""), key)
    if key is None:
        with connect() as client:
            key = str(client.call(api.CHECKPOINT).key)
    return verify_proof(_text(proof or Path()), key)


def _print_sound_file(checked: dict[str, Any]) -> None:
    say(
        f"OK. {checked['events']} of the {checked['size']:,} events of a signed log, unchanged.",
        colour="green",
        bold=True,
    )
    facts(
        {"Key": checked["key"] + ("" if checked["pinned"] else " (the bundle's own; pin yours with --key)")}
    )


def _print_sound(result: "Verification") -> None:
    say(
        f"OK. All {result.size:,} events match their hashes and {counted(result.checkpoints, 'checkpoint')}.",
        colour="green",
        bold=True,
    )
    erased = ", ".join(map(str, result.erased[:10]))
    if result.erased_count > 10:
        erased += ", …"
    outside = result.outside_checkpoints
    facts(
        {
            "Root": result.root,
            "Unsealed": f"the last {result.unsealed:,} events are not signed yet"
            if result.unsealed
            else "none",
            "Erased": f"{counted(result.erased_count, 'body', 'bodies')}, each on record: {erased}"
            if erased
            else "none",
            "Kept outside": counted(outside, "checkpoint")
            if outside
            else "no checkpoint, so a log rebuilt with its own key would pass too",
            "Blind": counted(len(result.blind), "period") if result.blind else "no period on record",
        }
    )
    for period in result.blind[-10:]:
        say(f"    {when(period.start)}  {period.summary}")
