"""Times and durations. Inside turfwatch both are whole microseconds; a time counts from the Unix epoch."""

import re
import reprlib
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
FOREVER = 2**62

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_LAST = 253_402_300_799 * SECOND  # the end of year 9999
_FIRST = -_LAST // (5 * SECOND) * SECOND
_STORED = re.compile(r"[12]\d{3}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.(?!0{6})\d{6})?Z", re.ASCII)
_LONGEST = 100
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_ZONES = dict.fromkeys(("Z", "UT", "UTC", "GMT"), "Z") | {
    "EST": "-05", "EDT": "-04", "CST": "-06", "CDT": "-05",
    "MST": "-07", "MDT": "-06", "PST": "-08", "PDT": "-07",
}  # fmt: skip
"""Those that RFC 5322 defines. Other abbreviations mean different zones in different countries."""
_WRITTEN = (
    r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? )?"
    r"(?P<date>\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[ -][A-Z]{3,9}[ -]\d{4}|[A-Z]{3,9} \d\d?,? \d{4})"
    r"(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[AP]M)? ?(?P<zone>[A-Z]{1,5})?"
    r"(?: ?(?P<offset>[+-]\d\d?(?::?\d\d)?)(?: [A-Z]{1,5}| ?\(.*\)|\[.*\])?)?)?"
)
"""Compiled at its first use, since every command imports this module."""
_UNITS = {"ms": 1000, "s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
_TERM = (
    r"(\d+(?:\.\d+)?)\s*(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)"
)


def now() -> int:
    return time.time_ns() // 1000


def from_datetime(moment: datetime) -> int:
    """A datetime with no zone is read as UTC."""
    return ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


def to_datetime(at: int) -> datetime:
    return _EPOCH + _MICROSECOND * (at if _FIRST <= at <= _LAST else _LAST if at > 0 else _FIRST)


def iso(at: int) -> str:
    """RFC 3339 in UTC, with a fraction only where there is one."""
    second, fraction = divmod(min(int(at), _LAST), SECOND)
    return f"{_iso_second(second)}.{fraction:06d}Z" if fraction else f"{_iso_second(second)}Z"


@lru_cache(maxsize=256)
def _iso_second(second: int) -> str:
    return to_datetime(second * SECOND).isoformat()[:-6]


def stored_time(value: object) -> str:
    """Any spelling of a time, as `iso` writes it."""
    if isinstance(value, str) and _STORED.fullmatch(value):
        try:
            datetime.fromisoformat(value)
            return value
        except ValueError:
            pass
    return iso(parse_time(value))


def parse_time(value: object) -> int:
    """Read RFC 3339, its common relatives, or an epoch count in seconds, ms, us or ns."""
    if isinstance(value, str):
        if value[4:5] == "-":
            try:
                return _in_range(from_datetime(datetime.fromisoformat(value)), value)
            except ValueError:
                pass
        return _parse_loose(value.strip())
    if isinstance(value, datetime):
        return from_datetime(value)
    if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e20:
        for limit, scale in ((1e11, SECOND), (1e14, 1000), (1e17, 1)):
            if value < limit:
                return round(value * scale)
        return int(value) // 1000
    raise _not_a_time(value)


def _parse_loose(text: str) -> int:
    if len(text) > _LONGEST:
        raise _not_a_time(text)
    if re.fullmatch(r"(?:19|20)\d{12}", text):  # as epoch milliseconds it would lie centuries ahead
        text = f"{text[:8]}T{text[8:]}"
    elif re.fullmatch(r"\d{9,19}", text):
        return parse_time(int(text))
    elif re.fullmatch(r"\d{9,19}[.,]\d+", text):
        return parse_time(float(text.replace(",", ".")))
    elif re.match(r"\d\d?[/.-]\d\d?[/.-]\d{2,4}\b", text):
        raise ValueError(f"{text[:40]!r} could be day-first or month-first; write it as 2026-03-04T09:00:00Z")
    words = " ".join(text.upper().split())
    # `date` and git put the year after the clock.
    year_first = re.sub(r"(\d+:\d\d:\d\d(?: [A-Z]+)?) (\d{4})\b", r"\2 \1", words)
    written = re.fullmatch(_WRITTEN, year_first, re.ASCII)
    if written and written["zone"] and not written["offset"] and written["zone"] not in _ZONES:
        raise ValueError(f"{text[:40]!r} names a zone that is not known; give its offset, as in +01:00")
    try:
        return _in_range(
            _from_words(written) if written else from_datetime(datetime.fromisoformat(words)), text
        )
    except ValueError:
        raise _not_a_time(text) from None


def _from_words(written: re.Match[str]) -> int:
    first, second, third = re.findall(r"[A-Z]+|\d+", written["date"])
    if first.isalpha():
        first, second = second, first
    year, day = (first, third) if len(first) == 4 else (third, first)
    month = _MONTHS.index(second[:3]) + 1 if second.isalpha() else int(second)
    hour = int(written["hour"] or 0)
    if written["half"] and hour <= 12:
        hour = hour % 12 + (12 if written["half"] == "PM" else 0)
    clock = f"{hour:02}{written['rest'] or ''}"
    offset = written["offset"] or _ZONES.get(written["zone"], "Z")
    offset = re.sub(r"(?<=[+-])(?=\d(?::|$))", "0", offset)
    return from_datetime(datetime.fromisoformat(f"{year}-{month:02}-{int(day):02}T{clock}{offset}"))


def _in_range(at: int, value: object) -> int:
    if not _FIRST <= at <= _LAST:
        raise _not_a_time(value)
    return at


def _not_a_time(value: object) -> ValueError:
    shown = value[:40] if isinstance(value, str) else reprlib.repr(value)
    return ValueError(f"{shown!r} is not a time; write it as 2026-03-04T09:00:00Z")


def parse_duration(value: object) -> int:
    """Read `90s`, `2h`, `1h30m`, `3 days`, `PT2H`, or a number of seconds."""
    text = str(value).strip().lower()
    if found := re.fullmatch(r"p([\d.,wd]*)(?:t([\d.,hms]+))?", text):  # ISO 8601, without months and years
        text = found[1] + (found[2] or "") if found[1][-1:] in ("", "w", "d") else text
    text = re.sub(r"(?<=\d),(?=\d\d?(?!\d))", ".", text)
    if re.fullmatch(r"\d{1,12}(\.\d+)?", text):
        return round(float(text) * SECOND)
    if len(text) > 60 or not re.fullmatch(rf"(?:{_TERM}\s*)+", text):
        raise ValueError(f"{text[:40]!r} is not a duration; write it like 90s, 30m, 2h or 7d")
    terms = re.findall(_TERM, text)
    return min(_LAST, round(sum(float(n) * _UNITS[u if u == "ms" else u[0]] for n, u in terms)))


def require_unit(value: object) -> object:
    """For a duration whose misreading does harm. `90` may mean days, and `6M` months, so both are refused."""
    text = str(value).strip()
    if re.fullmatch(r"[\d.,]*[1-9][\d.,]*", text):
        raise ValueError(
            f"{text[:40]!r} has no unit; write it like {text[:12]}d, {text[:12]}h or {text[:12]}s"
        )
    if re.fullmatch(r"[\d.,]+ ?M", text):
        raise ValueError(
            f"{text[:40]!r} could be minutes or months; write minutes as `min`, and months in days"
        )
    return value


def parse_moment(text: str, present: int) -> int:
    """Read a time as an operator types it: a full time, `2h` (ago), `now`, `today` or `yesterday`."""
    word = text.strip().lower().removesuffix(" ago")
    if word == "now":
        return present
    if word in ("today", "yesterday"):
        day = to_datetime(present).astimezone().date() - timedelta(days=1 if word == "yesterday" else 0)
        return from_datetime(datetime(day.year, day.month, day.day).astimezone())
    if re.fullmatch(rf"(?:{_TERM}\s*)+", word[:60]):
        return max(0, present - parse_duration(word))
    try:
        return parse_time(text)
    except ValueError as error:
        raise ValueError(f"{error}, or as 2h, 7d or yesterday") from None


def describe(span: int) -> str:
    """A duration in words, to the unit that matters: `0.4 s`, `6 minutes`, `2 days`."""
    span = abs(span)
    for unit, name, least in (
        (DAY, "day", 2 * DAY),
        (HOUR, "hour", 2 * HOUR),
        (MINUTE, "minute", 2 * MINUTE),
    ):
        if span >= least:
            return f"{round(span / unit)} {name}s"
    if span < SECOND // 100:
        return "a moment"
    return f"{span / SECOND:.0f} s" if span >= 10 * SECOND else f"{span / SECOND:.2g} s"
