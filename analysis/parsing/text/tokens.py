"""From text to sentences of tokens, with what is quoted marked as such."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from ..regexes import lazy_regex


class Token(NamedTuple):
    word: str
    """In lower case and without accents, or a mark: `,` `;` `:` `?` `/` `<path>` `<name>` `<cur>`.

    `<cents>` follows a number with two decimals, which may well be a price.
    """
    shape: str = ""
    """`<num>`, `<hash>`, `<cap>` (a capitalised word or a handle), `<whole>` (the second 58 of 58/58)."""
    value: str = ""
    """A path as it was written."""


_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200c\u200d\u2060\ufeff\u00ad\ufe0f"))
_PLAIN = {**_INVISIBLE, ord("’"): "'", ord("ʼ"): "'", ord("œ"): "oe"}
_MARKS = {
    **dict.fromkeys(",()[]{}", ","),
    **dict.fromkeys([*";|.!…—–", "-", "--"], ";"),
    **dict.fromkeys([":", "=", "->", "=>", "→"], ":"),
    **dict.fromkeys("$€£¥", "<cur>"),
    **dict.fromkeys("✅✔✓☑🟢", "<tick>"),
    "./...": "<name>",
    "👍": "<thumb>",
    "🤝": "<handshake>",
    **dict.fromkeys("?¿", "?"),
    "。": ";",
    "、": ",",
    "/": "/",
    "%": "%",
    "&": "and",
    "+": "+",
}
_SHORT = {
    "won't": "will not", "wont": "will not", "can't": "can not", "cant": "can not", "cannot": "can not",
    "dont": "do not", "didnt": "did not", "doesnt": "does not", "isnt": "is not", "hasnt": "has not",
    "havent": "have not", "wasnt": "was not", "arent": "are not", "let's": "let us", "lets": "let us",
    "im": "i am", "ive": "i have", "ok'd": "okayed", "okd": "okayed", "oked": "okayed", "ok'ed": "okayed",
    "okay'd": "okayed", "lgtm'd": "okayed", "okay": "ok", "it's": "it is", "that's": "that is",
    "there's": "there is", "everything's": "everything is", "here's": "here is", "u": "you", "ur": "your",
    "pls": "please", "plz": "please", "gonna": "going to", "aujourd'hui": "aujourdhui",
}  # fmt: skip
_ENDINGS = {"n't": "not", "'ve": "have", "'ll": "will", "'re": "are", "'m": "am", "'d": "would", "'s": "'s"}
_PIECE = lazy_regex(r"--[a-z][a-z-]+|\d+(?:[.,]\d+)*|[^\W\d_]+(?:'[^\W\d_]+)*|->|=>|[^\w\s'-]", re.IGNORECASE)
_OPENERS, _CLOSERS = "([\"'`«“‘<", ")]\"'`»”>,;:.!?"
_PATH = lazy_regex(
    r"""[\w.*@~-]*(?:/[\w.*@+\[\]-]*)+ | [\w*-][\w.*-]*\.[a-z][a-z0-9]{0,5} | \.[a-z][\w.-]{2,}
    | (?:Make|Docker|Proc|Jenkins|Gem)file | CODEOWNERS | (?:deploy|port|db|branch|env|service):[\w./*-]+""",
    re.VERBOSE,
)
_NO_PATH = lazy_regex(
    r"""[\d.,/]*(?:/[a-z]{1,5})? | and/or | et/ou | ci/cd | n/a | w/o? | i/o | e\.g | i\.e
    | yes/no | pass/fail | read/write | input/output
    | (?:node|vue|next|nuxt|react)\.js | [\w.-]+\.(?:com|org|net|io)""",
    re.IGNORECASE | re.VERBOSE,
)
_WHOLE = lazy_regex(r"([1-9]\d*)/\1([.,;!)]*)")
_HASH = lazy_regex(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{7,40}")
_IDEOGRAPH = lazy_regex("([\u3041-\u30ff\u4e00-\u9fff])")
_LONGEST_CHUNK = 300
_LONGEST_RUN = 2000


def tokens_of(chunk: str) -> tuple[Token, ...]:
    """The tokens of one run of characters with no space in it."""
    if chunk.isascii() and chunk.isalpha() and len(chunk) <= _LONGEST_CHUNK and not _PATH.fullmatch(chunk):
        return tuple(_words(chunk))
    if not chunk.isascii() and _IDEOGRAPH.search(chunk):
        # Chinese and Japanese put no spaces between words, so each character is one.
        parts = _IDEOGRAPH.split(unicodedata.normalize("NFKC", chunk[:_LONGEST_RUN]))
        return tuple(
            token
            for at, part in enumerate(parts)
            for token in ((Token(part),) if at % 2 else tokens_of(part))
        )
    if len(chunk) > _LONGEST_CHUNK or "://" in chunk:
        return (Token("<blob>"),)
    if chunk in _MARKS:
        return (Token(_MARKS[chunk]),)
    if not chunk.isascii():
        chunk = unicodedata.normalize("NFKC", chunk).translate(_PLAIN)
    if chunk.startswith("**") and "/" not in chunk[:3]:
        chunk = chunk.replace("**", "")
    if chunk.startswith(('{"', '"')) and '":' in chunk:
        chunk = chunk.replace('"', "")
    if whole := _WHOLE.fullmatch(chunk):
        return (Token(whole[1], "<num>"), Token("/"), Token(whole[1], "<whole>"), *_words(whole[2]))
    before, core, after = _unwrap(chunk)
    if _PATH.fullmatch(core) and not _NO_PATH.fullmatch(core):
        middle = Token("<path>", value=core.removeprefix("./"))
    elif "_" in core.strip("_") and "=" not in chunk and ":" not in chunk and core.isidentifier():
        middle = Token("<name>")  # `approved_by` alone names a column; `approved_by=human` says something
    elif _HASH.fullmatch(core):
        middle = Token(core, "<hash>")
    elif chunk.startswith("@") and len(core) > 1:
        middle = Token(core[1:].lower(), "<cap>")
    else:
        return tuple(_words(chunk))
    return (*_words(before), middle, *_words(after))


def _unwrap(chunk: str) -> tuple[str, str, str]:
    """The brackets and quotes before a word, the word, and the `'s` and the marks after it."""
    rest = chunk.lstrip(_OPENERS)
    core = rest.rstrip(_CLOSERS).removesuffix("'s")
    return chunk[: len(chunk) - len(rest)], core, rest[len(core) :]


def _words(chunk: str) -> Iterator[Token]:
    if not chunk.isascii():
        chunk = "".join(c for c in unicodedata.normalize("NFD", chunk) if not unicodedata.combining(c))
    for piece in _PIECE.findall(chunk):
        word = piece.lower()
        if piece in _MARKS:
            yield Token(_MARKS[piece])
        elif word[0].isdigit():
            yield Token(word, "<num>")
            if word[-3:-2] in (".", ",") and word[:-3].isdigit():
                yield Token("<cents>")
        elif word.startswith("--"):
            yield Token(word)
        elif word[0].isalpha():
            first, *rest = _expand(word)
            yield Token(first, "<cap>" if piece[0].isupper() and piece[1:2].islower() else "")
            yield from map(Token, rest)


def _expand(word: str) -> list[str]:
    if word in _SHORT:
        return _SHORT[word].split()
    for ending, full in _ENDINGS.items() if "'" in word else ():
        if word.endswith(ending) and len(word) > len(ending):
            return [word.removesuffix(ending), full]
    return word.split("'")  # French elision: j'ai, l'opérateur


# Every branch is bounded or stops at its own opening mark, so one pass is linear.
_QUOTED = lazy_regex(
    r"""(?=[`>"“«‘'\ \t]) (?: ```.*?(?:```|\Z) | ^[ \t]{0,3}>[^\n]* | `[^`\n]{1,300}`
    | (?<!\w)"[^"\n]{1,400}" | “[^“”]{1,400}” | «[^«»]{1,400}» | ‘[^‘\n]{1,300}?’(?!\w)
    | (?<![\w'])'(?=\w)(?:[^'\n]|(?<=\w)'(?=\w)){1,300}'(?!\w) )""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_LINE_OR_CHUNK = lazy_regex(r"\n|[^\s。！？]+[。！？]*")
_PLAIN_RUN = lazy_regex(r"(?:[^\s.!?。！？]++ ++){2,100}+")
_ABBREVIATIONS = frozenset(
    {"e.g.", "i.e.", "vs.", "etc.", "mr.", "ms.", "dr.", "m.", "cf.", "approx.", "./..."}
)
_STOPS = frozenset(".!?。！？")
_MOST_CHUNKS = 120
_WRAP_WIDTH = 50


class Span(NamedTuple):
    """One sentence: its chunks, and whether each begins inside a quotation."""

    text: str
    chunks: list[str]
    quoted: list[bool]


def sentences(text: str) -> Iterator[Span]:
    is_json = text.lstrip()[:2] in ('{"', "[{", "{\n", "{ ")
    quotes = (m.span() for m in _QUOTED.finditer(text) if not (is_json and m[0][0] == '"'))
    opens, closes = next(quotes, (len(text), len(text)))
    chunks: list[str] = []
    quoted: list[bool] = []
    start = line = 0
    right = 0
    while match := _LINE_OR_CHUNK.search(text, right):
        chunk, (left, right) = match[0], match.span()
        while left >= closes:
            opens, closes = next(quotes, (len(text), len(text)))
        # Words that can neither end a sentence nor cross a quotation's mark are taken in one step.
        if run := _PLAIN_RUN.match(text, left, closes if left >= opens else opens):
            words = run[0].split()
            if len(chunks) + len(words) < _MOST_CHUNKS:
                start, right = start if chunks else left, run.end()
                chunks += words
                quoted += [left >= opens] * len(words)
                continue
        inside = right > opens
        if chunk == "\n":
            # A long line that goes on in lower case was wrapped, as commit messages are.
            ends = left - line < _WRAP_WIDTH or not text[right : right + 5].lstrip(" ")[:1].islower()
            line = right
        else:
            start = start if chunks else left
            chunks.append(chunk)
            quoted.append(inside and left >= opens - 1)
            stops = chunk.rstrip("\"')*”»")[-1:] in _STOPS and chunk.lower() not in _ABBREVIATIONS
            ends = (stops and (not inside or right >= closes)) or len(chunks) == _MOST_CHUNKS
        if ends and chunks:
            yield Span(text[start:right].strip(), chunks, quoted)
            chunks, quoted = [], []
    if chunks:
        yield Span(text[start:].strip(), chunks, quoted)
