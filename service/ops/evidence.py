"""Checkpoints, proofs and verification."""

from base64 import b64encode

from pydantic import BaseModel, ConfigDict, Field

from ...schemas.errors import BadInput, Refused
from ...schemas.fields import Instant
from ..operation import READERS, Params, Request, command, query
from ..verification import LastVerification, remember_verification
from .export import readable
from .health import BlindPeriod, blind_periods


class Signed(BaseModel):
    ok: bool = True
    size: int
    origin: str
    root: str
    note: str = Field(description="The signed note. Keep it where agents cannot write.")
    key: str = Field(description="The verifier key, to pin.")


@query("checkpoint")
def checkpoint(request: Request, params: Params) -> Signed:
    """The signed checkpoint that covers every event so far."""
    from ...ledger.checkpoint import Checkpoint

    note = request.service.ledger.seal()
    signed, key = Checkpoint.from_note(note), request.service.ledger.keys.signer.verifier.text
    return Signed(
        size=signed.size, origin=signed.origin, root=b64encode(signed.root).decode(), note=note, key=key
    )


class ProveParams(Params):
    seq: int


class EventProof(BaseModel):
    """Its further fields are the parts of the proof, as in a bundle."""

    model_config = ConfigDict(extra="allow")

    ok: bool = True
    size: int
    proof: str = Field(description="The text of a `.tlog-proof` file.")
    key: str


@query("proof", opaque=True)
def prove(request: Request, params: ProveParams) -> EventProof:
    """The C2SP proof that one event is in the log, and what it takes to check it."""
    from ...ledger.proofs import prove_events

    note, (proven,) = prove_events(request.service.ledger, [params.seq])
    if not readable(request, [params.seq]):
        raise Refused(f"The proof of event {params.seq} holds words that this token may not read.")
    size = int(note.split("\n")[1])
    key = request.service.ledger.keys.signer.verifier.text
    return EventProof(size=size, proof=proven.proof(note).text, key=key, **proven.to_json())


class VerifyParams(Params):
    against: dict[str, str] = Field(default={}, description="Earlier checkpoints, each under a name.")
    key: str | None = Field(
        default=None, description="A pinned verifier key, used in place of the ledger's own."
    )


class Verification(BaseModel):
    ok: bool
    size: int
    at: Instant
    problem: str | None = None
    first_bad: int | None = Field(
        default=None, description="The first bad `seq`, or the start of the range that holds it."
    )
    root: str | None = None
    sealed: int | None = Field(default=None, description="How many events a signed checkpoint covers.")
    unsealed: int | None = None
    checkpoints: int = 0
    outside_checkpoints: int = Field(default=0, description="How many of them were kept outside the ledger.")
    erased: list[int] = Field(default=[], description="The first thousand events whose bodies are erased.")
    erased_count: int = 0
    blind: list[BlindPeriod] = []


@command("verify", roles=READERS)
def verify(request: Request, params: VerifyParams) -> Verification:
    """Recompute every hash, and hold the log to its own checkpoints, the witnesses' and those given."""
    from ...ledger.checkpoint import BadNote, Checkpoint, Verifier
    from ...ledger.verify import Tampered, verify_log
    from .. import witness

    service, ledger = request.service, request.service.ledger
    name = "The key"
    try:
        verifier = Verifier.from_text(params.key) if params.key else ledger.keys.signer.verifier
        for name, note in params.against.items():  # noqa: B007 - the error names it
            Checkpoint.from_note(note)
    except BadNote as error:
        raise BadInput(f"{name} cannot be read: {error}.") from None
    outside = [
        *params.against.items(),
        *witness.kept(service.home, service.config.evidence.witness, verifier.name),
    ]
    try:
        if verifier != ledger.keys.signer.verifier:
            raise Tampered(
                "This log is signed with another key than the pinned one: it is another log, or was rebuilt."
            )
        found = verify_log(ledger, verifier, outside, service.progress)
        result = Verification(
            ok=True,
            size=found.size,
            at=request.now,
            root=b64encode(found.root).decode(),
            sealed=found.sealed,
            unsealed=found.size - found.sealed,
            checkpoints=found.checkpoints,
            outside_checkpoints=len(outside),
            erased=found.erased[:1000],
            erased_count=len(found.erased),
            blind=blind_periods(request, 0, request.now),
        )
    except Tampered as fault:
        result = Verification(
            ok=False, size=ledger.size, at=request.now, problem=str(fault), first_bad=fault.seq
        )
    # A wrong file of the caller's says nothing of the log.
    if result.ok or not (params.against or params.key):
        remember_verification(service.home, LastVerification(**vars(result)))
    return result
