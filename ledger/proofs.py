"""Events with all that it takes to check them away from the ledger."""

import binascii
from base64 import b64decode, b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import orjson

from ..schemas.errors import NotFound
from ..schemas.events import Json
from . import merkle
from .checkpoint import Checkpoint, Proof
from .leaf import body_hash, entry_of, envelope

if TYPE_CHECKING:
    from .store import Ledger


@dataclass(frozen=True)
class Proven:
    seq: int
    envelope: str
    path: list[bytes]
    body: str | None
    """The exact text that was hashed. With `salt`, None once erased."""
    salt: bytes | None

    def proof(self, note: str) -> Proof:
        return Proof(self.seq - 1, self.path, note, self.envelope.encode())

    def event(self) -> Json:
        _, seq, recorded_at, source, kind, _, _ = self.envelope.split("\n")
        body = {"erased": True} if self.body is None else orjson.loads(self.body)
        return entry_of(int(seq), int(recorded_at), source, kind, body).to_json()

    def verify(self, checkpoint: Checkpoint) -> None:
        """Raises BadProof."""
        lines = self.envelope.split("\n")
        if len(lines) != 7 or lines[1] != str(self.seq):
            raise merkle.BadProof("its envelope is that of another event")
        if self.body is not None and body_hash(self.salt or b"", self.body.encode()).hex() != lines[5]:
            raise merkle.BadProof("its body does not match the hash in its envelope")
        leaf = merkle.leaf_hash(self.envelope.encode())
        merkle.verify_inclusion(leaf, self.seq - 1, checkpoint.size, self.path, checkpoint.root)

    def to_json(self) -> Json:
        path, salt = [b64encode(hash).decode() for hash in self.path], self.salt and self.salt.hex()
        return {
            "seq": self.seq,
            "index": self.seq - 1,
            "envelope": self.envelope,
            "path": path,
            "body": self.body,
            "salt": salt,
        }

    @classmethod
    def from_json(cls, given: Json) -> Self:
        """Raises BadProof."""
        try:
            path = [b64decode(hash, validate=True) for hash in given["path"]]
            salt = None if given["salt"] is None else bytes.fromhex(given["salt"])
            proven = cls(given["seq"], given["envelope"], path, given["body"], salt)
            if given["index"] != proven.seq - 1 or not all(
                isinstance(t, str) for t in (proven.envelope, proven.body or "")
            ):
                raise ValueError
        except (KeyError, TypeError, ValueError, binascii.Error):
            raise merkle.BadProof("its proof is malformed") from None
        return proven


def prove_events(ledger: "Ledger", seqs: Iterable[int]) -> tuple[str, list[Proven]]:
    """A checkpoint, and each event with its path to that checkpoint's root."""
    note = ledger.seal()
    size, subtree, wanted = Checkpoint.from_note(note).size, ledger.tree.reader(), sorted(set(seqs))
    listed = ", ".join(str(int(seq)) for seq in wanted if 0 < seq <= size) or "NULL"
    columns = "seq, epoch_us(recorded_at), source, kind, body, salt, body_hash"
    rows = {row[0]: row for row in ledger.database.rows(f"SELECT {columns} FROM log WHERE seq IN ({listed})")}
    proven = []
    for seq in wanted:
        if seq not in rows:
            raise NotFound(f"There is no event {seq}; the log holds {f'1 to {size}' if size else 'none'}.")
        _, recorded_at, source, kind, body, salt, hashed = rows[seq]
        data = envelope(
            seq, recorded_at, source, kind, hashed if body is None else body_hash(salt, body.encode())
        )
        proven.append(Proven(seq, data.decode(), merkle.prove_inclusion(seq - 1, size, subtree), body, salt))
    return note, proven
