"""CODEOWNERS, read by GitHub's rules: the last matching line wins, and an invalid line is skipped."""

import re
from dataclasses import dataclass
from functools import lru_cache

from ..patterns import matches

MAX_SIZE = 3 * 1024 * 1024
"""GitHub ignores a larger file whole."""

_OWNER = re.compile(r"@[\w-]+(/[\w.-]+)?(\[bot\])?|[^@\s,]++@[^@\s,.]++\.[^@\s,]++")
_WORD = re.compile(r"(?:\\.|\S)+")
_TOP = re.compile(r"/?(\.?\w[\w.-]*+)/(?=[^/])")
"""The first folder of a pattern that is anchored below it."""
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a\0"))


@dataclass(frozen=True, slots=True)
class Rule:
    line: int
    pattern: str
    owners: tuple[str, ...]
    """Empty where the line takes ownership away."""
    word: str = ""
    """Every path that it takes holds this, so most rules of a long file need never be compiled."""

    def takes(self, path: str) -> bool:
        if self.word not in path or not matches(self.pattern, path):
            return False
        # Unlike gitignore, `docs/*` stops at the folder's own files.
        return (
            not (self.pattern.endswith("/*") and matches(f"{self.pattern}/*", path)) or "**" in self.pattern
        )


@dataclass(frozen=True)
class Owners:
    rules: tuple[Rule, ...]
    problems: tuple[str, ...]
    """One sentence for each line that was skipped."""
    _by_top: dict[str, list[Rule]]

    def rule_for(self, path: str) -> Rule | None:
        near = (self._by_top.get(top, ()) for top in ("", path.partition("/")[0]))
        last = (next((rule for rule in reversed(rules) if rule.takes(path)), None) for rules in near)
        return max(filter(None, last), key=lambda rule: rule.line, default=None)


@lru_cache(maxsize=16)
def parse(text: str) -> Owners:
    if len(text.encode(errors="replace")) > MAX_SIZE:
        return Owners((), ("The file is over 3 MB, so GitHub ignores it, and so does turfwatch.",), {})
    rules, problems = [], []
    by_top: dict[str, list[Rule]] = {}
    for number, line in enumerate(text.translate(_INVISIBLE).splitlines(), 1):
        words = _WORD.findall(re.split(r"(?:^|\s)#", line, maxsplit=1)[0])
        if not words or words[0].startswith("```"):
            continue
        if fault := _fault(words[0], words[1:]):
            problems.append(f"Line {number} is skipped: {fault}.")
            continue
        pattern, *owners = words
        plain = "" if ".." in pattern else pattern
        rules.append(
            Rule(number, pattern, tuple(owners), max(re.findall(r"\w+", plain), key=len, default=""))
        )
        top = _TOP.match(plain)
        by_top.setdefault(top[1] if top else "", []).append(rules[-1])
    return Owners(tuple(rules), tuple(problems), by_top)


def _fault(pattern: str, owners: list[str]) -> str | None:
    if pattern.startswith(("!", "\\#")) or re.search(r"(?<!\\)\[", pattern):
        return f"CODEOWNERS has no negation, ranges or escaped '#', as in {pattern[:40]!r}"
    wrong = next((owner for owner in owners if not _OWNER.fullmatch(owner)), None)
    return wrong and f"{wrong[:40]!r} is not @user, @org/team or an email address, each set off by a space"
