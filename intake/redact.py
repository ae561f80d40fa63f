"""Takes secrets out of text before it is spooled, hashed or stored.

Text passes three sieves, each slower and finer than the last: a look-up of its words, substring
searches with a glance at what follows, and the patterns of `secret_shapes`. Most text stops at the first,
and most runs of the hook never import `re`. The first two see through quotes and escapes, so they also
work on serialised JSON. A new shape of secret needs an entry in all three.
"""

REDACTED = "[redacted]"

_PREFIXES = (
    *(
        "sk-",
        "_live_",
        "k_test_",
        "whsec_",
        "ghp_",
        "gho_",
        "ghu_",
        "ghs_",
        "ghr_",
        "b_pat_",
        "glpat-",
        "xox",
        "xapp-",
    ),
    *("npm_", "pypi-", "hf_", "tw_", "akia", "asia", "aiza", "ya29.", "eyj", "sg.", "bearer "),
)
"""Each starts, or stands early in, a token that a provider issues."""
_PHRASES = ("private key", ".com/services/t", "/api/webhooks/")
_PROGRAMS = ("curl", "mysql", "sshpass", " login ")
_OPTIONS = (" -u", " --user", " -p")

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
_NAMES = STRONG_NAMES + WEAK_NAMES + HEADER_NAMES
_STEMS = ("pass", "_pwd", "secret", "token", "key", "credential", "auth", "cookie", "sig")

_TELLING_WORDS = frozenset(
    escape + word
    for word in (
        b"sk rk whsec ghp gho ghu ghs ghr pat glpat xoxa xoxb xoxe xoxo xoxp xoxr xoxs xapp npm pypi hf"
        b" tw ya sg bearer slack webhooks curl mysql mysqldump mysqladmin sshpass login pwd credential"
        b" credentials auth authorization cookie sig amz goog"
    ).split()
    # In JSON a word may follow the last letter of an escape, as in `\n` or `\u001b`.
    for escape in (b"", b"n", b"t", b"r", b"a", b"b", b"c", b"d", b"e", b"f")
)
_WORDS_ONLY = bytes(byte | 32 if 97 <= byte | 32 <= 122 else 32 for byte in range(256))

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_WORD = _LETTERS + "0123456789_-"
_TOKEN = _WORD + ".+/=~"
_LOWER = {ord(letter.upper()): letter for letter in _LETTERS}


def redact(text: str) -> str:
    """The text with each secret replaced by `[redacted]`."""
    if not _has_telling_word(text.encode(errors="replace")):
        return text
    # Only ASCII is folded: other letters can change length, and places must stay true.
    folded = text.lower() if text.isascii() else text.translate(_LOWER)
    names, shapes = _name_ends(folded), _has_shape(folded)
    if not names and not shapes:
        return text
    from .secret_shapes import blank_out

    return blank_out(text, names, shapes=shapes)


def may_hold_secret(serialised: bytes) -> bool:
    """A quick look at a whole JSON document. False means that `redact_value` would change nothing."""
    if not _has_telling_word(serialised):
        return False
    folded = serialised.lower().decode("latin-1")
    return _has_shape(folded) or bool(_name_ends(folded))


def redact_value(value: object) -> object:
    """Redact every string in a JSON value, also by the key that it stands under."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        return {redact_value(key): _redact_member(key, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        # In a command's words, a value follows its flag.
        flags = [None, *(word if _is_flag(word) else None for word in value)]
        return [_redact_member(flag, item) for flag, item in zip(flags, value, strict=False)]
    return value


def _is_flag(word: object) -> bool:
    return isinstance(word, str) and word.startswith("--") and len(word) < 64 and not word.strip(_WORD)


def _redact_member(key: object, item: object) -> object:
    if isinstance(item, str) and isinstance(key, str) and _is_secret_name(key):
        from .secret_shapes import is_secret_member

        if is_secret_member(key, item):
            return REDACTED
    return redact_value(item)


def _is_secret_name(key: str) -> bool:
    return key.lower().endswith(_NAMES) and key.isascii() and _has_telling_word(key.encode())


def _has_telling_word(data: bytes) -> bool:
    words = data.translate(_WORDS_ONLY)
    # `in` is quicker on text than on bytes. These marks may be part of a longer word.
    letters, exact = words.decode("latin-1"), data.decode("latin-1")
    return (
        "key" in letters
        or "pass" in letters
        or "token" in letters
        or "secret" in letters
        or ("@" in exact and "://" in exact)
        or ("J" in exact and "eyJ" in exact)
        or ("I" in exact and ("AKIA" in exact or "ASIA" in exact or "AIza" in exact))
        or not _TELLING_WORDS.isdisjoint(words.split())
    )


def _has_shape(folded: str) -> bool:
    for prefix in _PREFIXES:
        if prefix in folded and _starts_token(folded, prefix):
            return True
    for phrase in _PHRASES:
        if phrase in folded:
            return True
    for program in _PROGRAMS:
        if program in folded and any(option in folded for option in _OPTIONS):
            return True
    return "@" in folded and "://" in folded and _has_login(folded)


def _starts_token(folded: str, prefix: str) -> bool:
    at = folded.find(prefix)
    while at >= 0:
        rest = folded[at + len(prefix) : at + len(prefix) + 12]
        if len(rest) == 12 and not rest.strip(_TOKEN):
            return True
        at = folded.find(prefix, at + 1)
    return False


def _has_login(folded: str) -> bool:
    return any("@" in rest.partition("/")[0].partition(" ")[0] for rest in folded.split("://")[1:])


def _name_ends(folded: str) -> "list[int]":
    """Where a secret's name ends and a value may follow: `password =`, `"api_key":`, `--token `."""
    ends = []
    for stem in _STEMS:
        if stem not in folded:
            continue
        at = folded.find(stem)
        while at >= 0:
            tail = folded[at : at + 14]
            end = at + len(tail) - len(tail.lstrip("_").lstrip(_LETTERS))
            if folded.endswith(_NAMES, 0, end) and _takes_value(folded, end):
                ends.append(end)
            at = folded.find(stem, at + 1)
    return ends


def _takes_value(folded: str, end: int) -> bool:
    follower = folded[end : end + 64]
    if follower.lstrip("\\\"'] ")[:1] in ("=", ":"):
        return True
    before = folded[max(0, end - 64) : end]
    word = before[len(before.rstrip(_WORD)) :]
    return follower[:1] in (" ", '"') and ("--" in word or word.endswith("aws_secret_access_key"))
