"""Evidence bundles: some events, their proofs and one signed checkpoint, in a file that stands alone."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..schemas.errors import BadInput
from ..schemas.events import Json
from .checkpoint import BadNote, Checkpoint, Proof, Verifier
from .merkle import BadProof, leaf_hash, verify_inclusion
from .proofs import Proven, prove_events

if TYPE_CHECKING:
    from .store import Ledger

FORMAT = "turfwatch-bundle-v1"
_CONTEXT = "turfwatch-bundle-manifest-v1\n"


def make_bundle(ledger: "Ledger", seqs: Iterable[int], about: Json) -> Json:
    note, proven = prove_events(ledger, seqs)
    signer = ledger.keys.signer
    events = [{"event": one.event(), **one.to_json()} for one in proven]
    bundle = {
        "format": FORMAT,
        "about": about,
        "checkpoint": note,
        "key": signer.verifier.text,
        "events": events,
    }
    return bundle | {"signature": signer.sign_bytes(_manifest(bundle))}


def _manifest(bundle: Json) -> bytes:
    """The proofs show that each event is in the log. This signature shows that none was dropped from the
    bundle, and that `about`, which is derived and so not in the log, is as the ledger's owner wrote it.
    """
    listed = [
        bundle["about"],
        bundle["checkpoint"],
        [[one["seq"], one["body"] is None] for one in bundle["events"]],
    ]
    return (_CONTEXT + json.dumps(listed, sort_keys=True, separators=(",", ":"))).encode()


def verify_bundle(bundle: Any, key: str | None) -> Json:
    """`ok`, `size`, and the `problem` if there is one. With no pinned key, the bundle's own is used."""
    if not isinstance(bundle, dict) or bundle.get("format") != FORMAT:
        raise BadInput("That is not a turfwatch evidence bundle.")
    result: Json = {"ok": False, "size": 0, "events": 0, "key": key or bundle.get("key"), "pinned": bool(key)}
    what = "The checkpoint"
    try:
        verifier = Verifier.from_text(result["key"])
        checkpoint = verifier.open(bundle["checkpoint"])
        result |= {"size": checkpoint.size, "events": len(bundle["events"])}
        for given in bundle["events"]:
            what, result["first_bad"] = f"Event {given.get('seq')}", given.get("seq")
            (proven := Proven.from_json(given)).verify(checkpoint)
            if given["event"] != proven.event():
                raise BadProof("its readable copy differs from the hashed body")
        what, result["first_bad"] = "The bundle's list of events", None
        verifier.verify_bytes(_manifest(bundle), bundle["signature"])
    except (BadNote, BadProof) as error:
        return result | {"problem": f"{what} does not hold: {error}."}
    except (KeyError, TypeError, AttributeError, ValueError):
        return result | {"problem": f"{what} does not hold: a part of it is missing or malformed."}
    return result | {"ok": True, "problem": None}


def verify_proof(text: str, key: str) -> Json:
    """Check a `.tlog-proof` whose `extra` is the leaf's envelope."""
    try:
        proof = Proof.from_text(text)
        size = Checkpoint.from_note(proof.note).size
    except BadNote as error:
        raise BadInput(f"The proof cannot be read: {error}.") from None
    result = {"size": size, "events": 1, "key": key, "pinned": True}
    try:
        checkpoint = Verifier.from_text(key).open(proof.note)
        verify_inclusion(leaf_hash(proof.extra), proof.index, size, proof.path, checkpoint.root)
    except (BadNote, BadProof) as error:
        return result | {"ok": False, "problem": f"The proof does not hold: {error}."}
    return result | {"ok": True, "problem": None}
