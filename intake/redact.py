"""Takes secrets out of text before it is spooled, hashed or stored.

Text passes three filters, each slower and finer than the last: a look-up of its words, substring
searches with a check of what follows, and the patterns of `secret_shapes`. Most text stops at the first,
and most runs of the hook never import `re`. The first two see through quotes and escapes, so they also
work on serialised JSON. A new shape of secret needs an entry in all three.
Secrets with no shape, which `secret_contexts` finds, have one prefilter of their own.
"""

from .secret_terms import HEADER_NAMES, NEAR, REDACTED, STRONG_NAMES, WEAK_NAMES, without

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
_CONTEXTS = (
    *(
        "pass",
        "pw",
        "mdp",
        "psk",
        "identified",
        "secret",
        "token",
        "key",
        "cred",
        "auth",
        "login",
        "log in",
        "bearer",
    ),
    *(
        "salt",
        "jeton",
        "cl\xc3",
        "cle",
        "cl\\u",
        "user",
        "connect",
        "secure",
        "assword",
        "/p:",
        " -",
        "sudo",
        "@",
    ),
)
_RUNS = bytes(120 if bytes([byte]).isalnum() else 32 for byte in range(256))
_KINDS = bytes(
    97 if bytes([byte]).isalpha() else 48 if byte in b"0123456789!#%^" else 45 if byte in b"-_.@$*&+/" else 32
    for byte in range(256)
)
_LONG_RUN = b"x" * 16
_IN_PHRASES = frozenset(" \n\t=@>")
_SHORTEST = 8
"""No shorter text can hold both a secret and what shows it to be one."""
_MIXES = frozenset("0123456789!#%^")
_APART = dict.fromkeys(map(ord, "\"'`;|()<>\\"), " ")
_LOWER = {ord(letter.upper()): letter for letter in _LETTERS}


def redact(text: str, *, prose: bool = True) -> str:
    """The text with each secret replaced by `[redacted]`. Unless it is `prose` or code, context says nothing."""
    text = _by_name_and_shape(text)
    # A path, a branch or an id stands alone in its field, and must stay as it is.
    is_phrase = prose and (not _IN_PHRASES.isdisjoint(text) or text.count(":") > 3)
    if not (is_phrase and _has_context(text.encode(errors="replace"))):
        return text
    from .secret_contexts import spans_in_context

    return without(text, list(spans_in_context(text)))


def _by_name_and_shape(text: str) -> str:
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
    if _has_context(_phrases(serialised)):
        return True
    if not _has_telling_word(serialised):
        return False
    folded = serialised.lower().decode("latin-1")
    return _has_shape(folded) or bool(_name_ends(folded))


def redact_value(value: object) -> object:
    """Redact every string in a JSON value, also by the key that it stands under."""
    if isinstance(value, str):
        return redact(value) if len(value) >= _SHORTEST else value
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


def _phrases(serialised: bytes) -> bytes:
    """The strings of a JSON document that are more than a name, a path, an id or a time."""
    if b"\\" in serialised:
        serialised = (
            serialised.replace(b"\\\\", b" ")
            .replace(b'\\"', b"'")
            .replace(b"\\n", b" ")
            .replace(b"\\t", b" ")
        )
    space, equals, at, closes, colon = b" =@>:"  # a search for a byte is far quicker than one for bytes
    strings = serialised.split(b'"')[1::2]
    return b" ".join(
        [
            one
            for one in strings
            if space in one
            or equals in one
            or at in one
            or closes in one
            or (colon in one and one.count(colon) > 3)
        ]
    )


def _has_context(data: bytes) -> bool:
    """Whether a text has something that could be a password, and one of the marks of `secret_contexts`."""
    kinds = data.translate(_KINDS)
    mixed = b"a0" in kinds or b"0a" in kinds or b"a-0" in kinds
    if mixed and _LONG_RUN in data.translate(_RUNS):
        return True
    folded = data.lower().decode("latin-1")
    mixed = mixed and (len(folded) > 4 * NEAR or _has_value(folded))
    for mark in _CONTEXTS if mixed else ("pass", "identified"):
        at = folded.find(mark)
        while at >= 0:
            after = folded[at : at + 4 * NEAR]
            if _sets_apart(after) or (mixed and _has_value(folded[max(0, at - 2 * NEAR) : at] + after)):
                return True
            at = folded.find(mark, at + (2 * NEAR if mixed and mark != "pass" else len(mark)))
    return False


def _has_value(near: str) -> bool:
    words = near.translate(_APART).split()
    return any(
        len(word) >= 6 and not _MIXES.isdisjoint(word) and not (word.isdigit() or _is_path(word))
        for word in words
    )


def _is_path(word: str) -> bool:
    folder, _, rest = word.partition("/")
    return len(folder) > 1 and folder.isalpha() and rest[:2].isalpha() and set(rest).isdisjoint("=:@,")


def _sets_apart(after: str) -> bool:
    rest = after.removeprefix("identified ").lstrip(_LETTERS).lstrip(" ,n")
    return after.startswith(("pass", "identified")) and rest[:1] in ("'", '"', ">")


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
