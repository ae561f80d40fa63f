"""Access tokens. Those that the operator makes are stored only as hashes."""

import json
import secrets
import threading
from dataclasses import asdict, dataclass, replace
from hashlib import sha256
from pathlib import Path

from ..intake.atomic import write_atomically
from ..schemas.errors import BadInput, NotFound
from .caller import Role

LOCAL = "local"
"""The name of the server's own tokens."""
LOCAL_ROLES: tuple[Role, ...] = ("operator", "collector")


@dataclass(frozen=True)
class Token:
    id: str
    name: str
    role: Role
    agent: str | None = None
    created_at: int = 0
    revoked_at: int | None = None
    act: str | None = None
    """The local command that made it. If that turns out to have been an agent's, the token is void."""
    person: str | None = None


def local_token(role: Role) -> Token:
    return Token(f"{LOCAL}-{role}", LOCAL, role)


def digest(secret: str) -> str:
    # The secret is 256 random bits, so a fast hash is enough, and looking one up leaks nothing by its timing.
    return sha256(secret.encode(errors="replace")).hexdigest()


def new_secret() -> str:
    return f"tw_{secrets.token_urlsafe(32)}"


class Tokens:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "tokens.json"
        self._local_file = folder / "local-tokens.json"
        self._lock = threading.Lock()
        stored = json.loads(self._file.read_bytes()) if self._file.exists() else {}
        self._by_hash = {key: Token(**fields) for key, fields in stored.items()}
        self._local: dict[str, Token] = {}

    def local(self) -> dict[str, str]:
        """The tokens by which this user's own commands reach the server. They must be kept in the clear."""
        if not self._local_file.exists():
            write_atomically(self._local_file, json.dumps({role: new_secret() for role in LOCAL_ROLES}))
        local = json.loads(self._local_file.read_bytes())
        self._local = {digest(local[role]): local_token(role) for role in LOCAL_ROLES}
        return local

    def replace_local(self) -> dict[str, str]:
        self._local_file.unlink(missing_ok=True)
        return self.local()

    def with_id(self, id: str | None) -> Token | None:
        known = (*self._local.values(), *self._by_hash.values())
        return next((token for token in known if token.id == id and token.revoked_at is None), None)

    def find(self, secret: str) -> Token | None:
        token = self._local.get(key := digest(secret)) or self._by_hash.get(key)
        return token if token and token.revoked_at is None else None

    def all(self) -> list[Token]:
        return list(self._by_hash.values())

    def add(self, secret: str, token: Token) -> None:
        with self._lock:
            self._save(self._by_hash | {digest(secret): token})

    def named(self, id_or_name: str) -> Token:
        found = [
            token for token in self.all() if id_or_name in (token.id, token.name) and not token.revoked_at
        ]
        if len(found) > 1:
            raise BadInput(
                f"Several tokens are named '{id_or_name}'; give an id from `turfwatch token list`."
            )
        if not found:
            raise NotFound(f"No token in force has the id or name '{id_or_name}'.")
        return found[0]

    def revoke(self, token: Token, at: int) -> None:
        with self._lock:
            self._save(
                {
                    key: replace(t, revoked_at=at) if t.id == token.id else t
                    for key, t in self._by_hash.items()
                }
            )

    def _save(self, tokens: dict[str, Token]) -> None:
        write_atomically(
            self._file, json.dumps({key: asdict(token) for key, token in tokens.items()}, indent=2)
        )
        self._by_hash = tokens
