"""Signed checkpoints and proof files, as C2SP defines them: signed-note, tlog-checkpoint and tlog-proof."""

import binascii
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from hashlib import sha256
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

_ED25519 = b"\x01"
_PROOF_HEADER = "c2sp.org/tlog-proof@v1"
_NUMBER = re.compile(r"0|[1-9][0-9]{0,18}")


class BadNote(ValueError):
    pass


def _encode(data: bytes) -> str:
    return b64encode(data).decode()


def _decode(text: str) -> bytes:
    try:
        return b64decode(text, validate=True)
    except (binascii.Error, ValueError):
        raise BadNote(f"{text[:20]!r} is not base64") from None


@dataclass(frozen=True)
class Checkpoint:
    origin: str
    size: int
    root: bytes

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{_encode(self.root)}\n"

    @classmethod
    def from_note(cls, note: str) -> Self:
        """Read a note without checking who signed it."""
        lines = note.split("\n")
        if len(lines) < 4 or not lines[0] or not _NUMBER.fullmatch(lines[1]):
            raise BadNote("it does not begin with an origin, a size and a root hash")
        if len(root := _decode(lines[2])) != 32:
            raise BadNote("its root hash is not 32 bytes long")
        return cls(lines[0], int(lines[1]), root)


@dataclass(frozen=True)
class Verifier:
    name: str
    public: bytes

    @property
    def key_id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    @property
    def text(self) -> str:
        return f"{self.name}+{self.key_id.hex()}+{_encode(_ED25519 + self.public)}"

    @classmethod
    def from_text(cls, text: str) -> Self:
        parts = text.strip().split("+", 2)  # base64 can hold more plus signs
        key = _decode(parts[2]) if len(parts) == 3 else b""
        if len(key) != 33 or key[:1] != _ED25519 or cls(parts[0], key[1:]).key_id.hex() != parts[1]:
            raise BadNote("it is not an Ed25519 verifier key of the form name+id+key")
        return cls(parts[0], key[1:])

    def verify_bytes(self, data: bytes, signature: str) -> None:
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(_decode(signature), data)
        except InvalidSignature:
            raise BadNote("its signature does not match its text") from None

    def open(self, note: str) -> Checkpoint:
        """The checkpoint in a note that this key signed. Signatures by other keys are ignored."""
        text, gap, signatures = note.rpartition("\n\n")
        if not gap:
            raise BadNote("it has no signature")
        signed = False
        for line in signatures.splitlines():
            if not (match := re.fullmatch(r"— (\S+) (\S+)", line)):
                raise BadNote("a signature line is malformed")
            signature = _decode(match[2])
            if (match[1], signature[:4]) == (self.name, self.key_id):
                self.verify_bytes(f"{text}\n".encode(), _encode(signature[4:]))
                signed = True
        if not signed:
            raise BadNote(f"it is not signed by the key {self.name}+{self.key_id.hex()}")
        checkpoint = Checkpoint.from_note(note)
        if checkpoint.origin != self.name:
            raise BadNote(f"it is of another log, {checkpoint.origin[:80]}")
        return checkpoint


class Signer:
    def __init__(self, name: str, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.verifier = Verifier(name, self._key.public_key().public_bytes_raw())

    def sign_bytes(self, data: bytes) -> str:
        """The data must begin with a line that names its purpose, so that it can never pass for a checkpoint."""
        return _encode(self._key.sign(data))

    def sign(self, size: int, root: bytes) -> str:
        text = Checkpoint(self.verifier.name, size, root).text
        signature = self.verifier.key_id + self._key.sign(text.encode())
        return f"{text}\n— {self.verifier.name} {_encode(signature)}\n"


@dataclass(frozen=True)
class Proof:
    index: int
    path: list[bytes]
    note: str
    extra: bytes = b""
    """The leaf's envelope. It is not signed, but it must hash to the leaf."""

    @property
    def text(self) -> str:
        extra = [f"extra {_encode(self.extra)}"] if self.extra else []
        return "\n".join(
            [_PROOF_HEADER, *extra, f"index {self.index}", *map(_encode, self.path), "", self.note]
        )

    @classmethod
    def from_text(cls, text: str) -> Self:
        head, _, note = text.partition("\n\n")
        header, *lines = head.split("\n")
        extra = _decode(lines.pop(0)[6:]) if lines and lines[0].startswith("extra ") else b""
        if header != _PROOF_HEADER or not lines or not _NUMBER.fullmatch(lines[0].removeprefix("index ")):
            raise BadNote(f"it is not a {_PROOF_HEADER} file")
        return cls(int(lines[0].removeprefix("index ")), [_decode(line) for line in lines[1:]], note, extra)
