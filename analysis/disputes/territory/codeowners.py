"""CODEOWNERS, read by GitHub's rules or by GitLab's.

In both, the last matching line wins. GitLab applies that within each section, and every section counts.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from ...parsing.patterns import matches
from ...parsing.regexes import lazy_regex

MAX_SIZE = 3 * 1024 * 1024
"""GitHub ignores a larger file whole."""

_OWNER = lazy_regex(r"@[\w-]+(/[\w.-]+)?(\[bot\])?|[^@\s,]++@[^@\s,.]++\.[^@\s,]++")
_GITLAB_OWNER = lazy_regex(r"@@?\w[\w.-]*+(?:/[\w.-]++)*+|[^@\s,]++@[^@\s,.]++\.[^@\s,]++")
_SECTION = lazy_regex(r"\^?\[([^\]]++)\](?:\[\d*+\])?(?=\s|$)")
_ONLY_GITLABS = lazy_regex(r"\s@(?:@|[\w.-]++/[\w.-]++/)\w")
"""A role, or a nested group."""
_WORD = lazy_regex(r"(?:\\.|\S)+")
_TOP = lazy_regex(r"/?(\.?\w[\w.-]*+)/(?=[^/])")
"""The first folder of a pattern that is anchored below it."""
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\x1a\0"))


@dataclass(frozen=True, slots=True)
class OwnersRule:
    line: int
    pattern: str
    owners: tuple[str, ...]
    """Empty where the line takes ownership away."""
    word: str = ""
    """Every path that it takes holds this, so most rules of a long file need never be compiled."""
    section: str = ""
    excludes: bool = False
    """GitLab's `!pattern`, which no later line of its section undoes."""

    def takes(self, path: str) -> bool:
        if self.word not in path or not matches(self.pattern, path):
            return False
        # Unlike gitignore, `docs/*` stops at the folder's own files.
        return not (
            self.pattern.endswith("/*") and matches(f"{self.pattern}/*", path)
        ) or "**" in self.pattern.removeprefix("**/")


@dataclass(frozen=True)
class Owners:
    rules: tuple[OwnersRule, ...]
    problems: tuple[str, ...]
    """One sentence for each line that was skipped."""
    _sections: dict[str, dict[str, list[OwnersRule]]]
    """Each section's rules, by the top folder that they are anchored in."""

    def rule_for(self, path: str) -> OwnersRule | None:
        """The last line that gives the path an owner, with the owners that other sections add."""
        found = filter(None, (_deciding(by_top, path) for by_top in self._sections.values()))
        rules = sorted(found, key=lambda rule: (bool(rule.owners), rule.line), reverse=True)
        if len(rules) < 2:
            return next(iter(rules), None)
        return replace(
            rules[0], owners=tuple(dict.fromkeys(owner for rule in rules for owner in rule.owners))
        )


def _deciding(by_top: dict[str, list[OwnersRule]], path: str) -> OwnersRule | None:
    near = (by_top.get(top, ()) for top in ("", path.partition("/")[0]))
    last = (next((rule for rule in reversed(rules) if rule.takes(path)), None) for rules in near)
    return max(filter(None, last), key=lambda rule: (rule.excludes, rule.line), default=None)


@lru_cache(maxsize=16)
def parse(text: str, path: str = "") -> Owners:
    """The file's folder says whose rules apply. Where both hosts look for it, its syntax does."""
    if len(text.encode(errors="replace")) > MAX_SIZE:
        return Owners((), ("The file is over 3 MB, so GitHub ignores it, and so does turfwatch.",), {})
    lines = [line.strip() for line in text.translate(_INVISIBLE).splitlines()]
    lines = ["" if line.startswith(("#", "```")) else line for line in lines]
    is_gitlabs = path.startswith(".gitlab/") or (
        not path.startswith(".github/")
        and any(_SECTION.match(line) or _ONLY_GITLABS.search(line) for line in lines)
    )
    found = list(_gitlab_rules(lines) if is_gitlabs else _github_rules(lines))
    rules = [rule for rule in found if isinstance(rule, OwnersRule)]
    sections: dict[str, dict[str, list[OwnersRule]]] = {}
    for rule in sorted(rules, key=lambda rule: rule.excludes):
        top = ".." not in rule.pattern and _TOP.match(rule.pattern)
        sections.setdefault(rule.section, {}).setdefault(top[1] if top else "", []).append(rule)
    return Owners(tuple(rules), tuple(problem for problem in found if isinstance(problem, str)), sections)


def _rule(
    line: int, pattern: str, owners: list[str], section: str = "", *, excludes: bool = False
) -> OwnersRule:
    words = [] if ".." in pattern or "[" in pattern else re.findall(r"\w+", pattern)
    return OwnersRule(line, pattern, tuple(owners), max(words, key=len, default=""), section, excludes)


def _github_rules(lines: list[str]) -> Iterator[OwnersRule | str]:
    """Each line's rule, or why it is skipped."""
    for number, line in enumerate(lines, 1):
        if words := _WORD.findall(re.split(r"\s#", line, maxsplit=1)[0]):
            fault = _fault(words[0], words[1:])
            yield f"Line {number} is skipped: {fault}." if fault else _rule(number, words[0], words[1:])


def _gitlab_rules(lines: list[str]) -> Iterator[OwnersRule]:
    """GitLab skips no line. It passes over a word that is no owner, and reads those after a `#` too."""
    section, defaults = "", []
    for number, line in enumerate(lines, 1):
        if heading := _SECTION.match(line):
            section, defaults = heading[1].lower(), _gitlab_owners(line[heading.end() :].split())
        elif line:
            pattern, *rest = _WORD.findall(line)
            excludes, pattern = pattern.startswith("!"), pattern.removeprefix("!")
            if "/" in pattern.rstrip("/") and not pattern.startswith(("/", "**/")):
                pattern = f"**/{pattern}"  # only a leading slash ties it to the top
            owners = _gitlab_owners(rest) or defaults
            yield _rule(number, pattern, [] if excludes else owners, section, excludes=excludes)


def _gitlab_owners(words: list[str]) -> list[str]:
    return [word for word in (word.strip(",") for word in words) if _GITLAB_OWNER.fullmatch(word)]


def _fault(pattern: str, owners: list[str]) -> str | None:
    if pattern.startswith(("!", "\\#")) or re.search(r"(?<!\\)\[", pattern):
        return f"CODEOWNERS has no negation, ranges or escaped '#', as in {pattern[:40]!r}"
    wrong = next((owner for owner in owners if not _OWNER.fullmatch(owner)), None)
    return wrong and f"{wrong[:40]!r} is not @user, @org/team or an email address, each set off by a space"
