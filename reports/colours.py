"""One colour an agent, the same on every page and in every report. A name always stands beside it."""

from hashlib import sha256

# Each keeps a contrast of 3:1 or more on white and on the dark theme, and carries white text.
PALETTE = (
    "#2f74d0", "#c9561a", "#0f8a6a", "#9355c9", "#c2417f", "#8c7500",
    "#0e85a3", "#5f8a1e", "#6667d9", "#a3623c", "#b548b0", "#4f7f8c",
)  # fmt: skip
_SALT = 28754
"""Any number will do. With this one, no two of the demo's main cast share a colour."""
NOBODY = "#8a94a0"
SEVERITY = {
    "info": "#7c8794",
    "low": "#2f74d0",
    "medium": "#b97800",
    "high": "#d9480f",
    "critical": "#d11f3c",
}


def colour_of(agent: str | None) -> str:
    """From the name alone, so that it needs no state and never changes."""
    if not agent:
        return NOBODY
    return PALETTE[
        int.from_bytes(sha256(f"{_SALT} {agent}".encode(errors="replace")).digest()[:4]) % len(PALETTE)
    ]
