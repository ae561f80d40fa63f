"""Tells a formatter's change from one that alters what the text says."""

_LAYOUT = b" \t\r\n\f'\"`,;()\\"


def is_cosmetic(removed: bytes, added: bytes) -> bool:
    """Whether only spacing, wrapping, quotes, commas or brackets differ."""
    return removed.translate(None, _LAYOUT) == added.translate(None, _LAYOUT)
