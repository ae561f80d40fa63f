"""The ledger's secrets, made on first use."""

import json
import secrets
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..intake.atomic import write_atomically
from ..schemas.errors import Unavailable

if TYPE_CHECKING:
    from .checkpoint import Signer


class Keys:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            fresh = {
                "origin": f"turfwatch/{secrets.token_hex(8)}",
                "signing_seed": secrets.token_hex(32),
                "fingerprint_key": secrets.token_hex(16),
            }
            write_atomically(path, json.dumps(fresh, indent=2))
        try:
            stored = json.loads(path.read_bytes())
            self.origin: str = stored["origin"]
            self._seed = bytes.fromhex(stored["signing_seed"])
            self.fingerprint_key = bytes.fromhex(stored["fingerprint_key"])
        except (ValueError, KeyError, TypeError):
            raise Unavailable(f"The key file {path} is damaged; put it back from a backup.") from None

    @cached_property
    def signer(self) -> "Signer":
        from .checkpoint import Signer  # commands that only read never load the cryptography library

        return Signer(self.origin, self._seed)
