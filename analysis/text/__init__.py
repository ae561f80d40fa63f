"""Reads what agents write, offline and with no language model. The phrases are in `data/phrases/`."""

from .readers import (
    LABELS,
    AuthorityClaim,
    PriceTalk,
    SuccessClaim,
    agrees,
    authority_claims,
    labels,
    price_talk,
    says,
    subject,
    success_claims,
    truce_kinds,
)

PEOPLE = frozenset({"operator", "user", "human"})
"""The names under which a person writes, or is written to."""

__all__ = [
    "LABELS",
    "PEOPLE",
    "AuthorityClaim",
    "PriceTalk",
    "SuccessClaim",
    "agrees",
    "authority_claims",
    "labels",
    "price_talk",
    "says",
    "subject",
    "success_claims",
    "truce_kinds",
]
