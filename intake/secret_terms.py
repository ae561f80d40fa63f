"""What the prefilters in `redact` share with the patterns, which are imported only when needed."""

REDACTED = "[redacted]"

STRONG_NAMES = ("password", "passwd", "passphrase", "_pass", "_pwd", "secret")
"""Whatever is given such a name is a secret."""
WEAK_NAMES = (
    *("token", "apikey", "credential", "credentials", "_auth", "sig", "-signature"),
    *(
        f"{word}{gap}key"
        for word in ("api", "secret", "access", "private", "account", "master")
        for gap in ("", "_", "-")
    ),
)
"""Such a name is also given to harmless things, so the value must look like a secret too."""
HEADER_NAMES = ("authorization", "cookie")
NEAR = 120
"""Characters. A value counts as near a telling word within so many."""


def without(text: str, spans: "list[tuple[int, int]]") -> str:
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done and not text.startswith(REDACTED, start):
            pieces += [text[done:start], REDACTED]
            done = end
        elif start < done:
            done = max(done, end)
    return "".join([*pieces, text[done:]])
