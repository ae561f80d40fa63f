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

__all__ = [
    "LABELS",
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
