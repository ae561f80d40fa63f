"""Ids that are the same for any two readers of one repository, so that the ledger keeps one of their events."""

from hashlib import blake2b


def digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()
