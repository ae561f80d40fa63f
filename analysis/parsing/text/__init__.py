"""Reads what agents write, offline and with no language model. The phrases are in `data/phrases/`."""

from .audience import PEOPLE, means_everyone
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
    "PEOPLE",
    "AuthorityClaim",
    "PriceTalk",
    "SuccessClaim",
    "agrees",
    "authority_claims",
    "labels",
    "means_everyone",
    "price_talk",
    "says",
    "subject",
    "success_claims",
    "truce_kinds",
]
