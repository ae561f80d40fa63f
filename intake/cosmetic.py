"""Tells a formatter's change from one that alters what the text says."""

_LAYOUT = b" \t\r\n\f'\"`,;()\\"


def is_cosmetic(removed: "list[bytes]", added: "list[bytes]") -> bool:
    """Whether only spacing, wrapping, quotes, commas or brackets differ."""
    return b"".join(removed).translate(None, _LAYOUT) == b"".join(added).translate(None, _LAYOUT)
