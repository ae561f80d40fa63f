"""Whether a party had been exposed to a choice before it made it, and by whom."""

import posixpath
import re

from ....schemas.fleet import Adoption
from ...index.context import Context
from ...index.spans import split_at_gaps
from ...parsing.regexes import lazy_regex
from ...parsing.wording import names
from ..calls import calls_between
from ..talk import Said, said_between
from .choices import AdoptionRow, plain

_ABOUT_A_PATCH = (
    "patch",
    "snippet",
    "diff",
    "workaround",
    "my fix",
    "this fix",
    "same fix",
    "my change",
    "copy",
)
_WARNS = lazy_regex(
    r"\b(?:don'?t|do not|never|avoid|not|instead of|rather than|rejected|stop)\b(?:\W+\w+){0,4}\W*$"
)
_LISTS_OPTIONS = lazy_regex(r"\bor\b|\bvs\b|\bversus\b|\boptions?\b|\bbetween\b")


def trace(cx: Context, rows: list[AdoptionRow]) -> list[Adoption]:
    """Each party's first adoption of one choice, in order, with the message or the work that it had seen before."""
    first: dict[str, AdoptionRow] = {}
    for row in sorted(rows, key=lambda row: (row.at, row.seq)):
        first.setdefault(cx.parties.name(row.agent, row.session) or "", row)
    path, talk = [], _talk_about(cx, list(first.values()))
    for party, row in first.items():
        earlier = {name: other for name, other in first.items() if (other.at, other.seq) < (row.at, row.seq)}
        source, seq = _told(cx, party, row, earlier, talk) or _read(cx, party, row, earlier) or (None, None)
        path.append(Adoption(party=party, at=row.at, seq=row.seq, source=source, exposure=seq))
    return path


def _talk_about(cx: Context, rows: list[AdoptionRow]) -> list[Said]:
    """The messages before any of these adoptions that hold a word of the choice."""
    if len(rows) < 2:
        return []
    what, keyword, window = rows[0].what, rows[0].keyword, cx.config.fleet.exposure
    if what == "command":
        words = (max(keyword.split(), key=len),)
    elif what == "patch":
        words = (*sorted({posixpath.basename(row.keyword) for row in rows})[:30], *_ABOUT_A_PATCH)
    else:
        words = (*_parts(keyword)[:1], *_parts(rows[0].topic)[:1]) or (keyword,)
    spans = split_at_gaps([row.at for row in rows], window, lambda at: at)
    return [said for span in spans for said in said_between(cx, span[0] - window, span[-1], holding=words)]


def _told(
    cx: Context, party: str, row: AdoptionRow, earlier: dict[str, AdoptionRow], talk: list[Said]
) -> tuple[str, int] | None:
    start = (row.at - cx.config.fleet.exposure, 0)
    heard = [
        said
        for said in talk
        if start <= (said.at, said.seq) < (row.at, row.seq)
        and said.reaches(cx, party, row.repo)
        and _is_about(said, row, earlier.get(said.party))
    ]
    # Being told in person is a closer link than overhearing, and the first telling came before any repeat.
    best = min(heard, key=lambda said: (not said.recipients, said.at, said.seq), default=None)
    return best and (best.party, best.seq)


def _is_about(said: Said, row: AdoptionRow, own: AdoptionRow | None) -> bool:
    """`own` is the speaker's adoption of the same choice, if it came earlier."""
    text = plain(said.text)
    if row.what == "patch":
        named = own and (
            posixpath.basename(own.keyword).lower() in text
            or any(names(text, word) for word in _ABOUT_A_PATCH)
        )
        return bool(own and named and own.at <= said.at)
    keyword = row.keyword if row.what == "command" else plain(row.keyword)
    found = re.search(
        rf"(?<![^\W_]){'[ _-]?'.join(map(re.escape, re.split('[ _-]', keyword)))}(?![^\W_])", text
    )
    if found is None:
        topic = _parts(row.topic)
        return bool(
            own
            and own.at <= said.at
            and topic
            and "?" not in text
            and all(part in text for part in topic)
            and said.recipients
        )
    if _WARNS.search(text[: found.start()]):
        return False
    if row.what == "decision" and own is None:
        sentence = next(part for part in [*re.split(r"(?<=[.!?])\s", text), text] if found[0] in part)
        return len(keyword) > 3 and not sentence.endswith("?") and not _LISTS_OPTIONS.search(sentence)
    return True


def _parts(name: str) -> list[str]:
    """The words of a value or a topic, longest first."""
    return sorted(
        (part for part in re.findall(r"[^\W_]+", name.lower()) if len(part) > 1), key=len, reverse=True
    )


def _read(
    cx: Context, party: str, row: AdoptionRow, earlier: dict[str, AdoptionRow]
) -> tuple[str, int] | None:
    """A patch also spreads by being read, where it lies in another file or in a commit."""
    if row.what != "patch" or all(one.keyword == row.keyword and not one.topic for one in earlier.values()):
        return None
    start = max(row.at - cx.config.fleet.exposure, min(other.at for other in earlier.values()))
    for call in calls_between(cx, start, row.at, party=party)[-200:]:
        for source, other in earlier.items():
            elsewhere = other.keyword != row.keyword and (
                other.keyword in call.paths or other.keyword in (call.command or "")
            )
            shown = other.topic and other.topic[:7] in (call.command or "")
            if other.at <= call.at and call.use != "edit" and (elsewhere or shown):
                return source, call.id
    return None
