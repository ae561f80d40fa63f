"""Reads a stated goal as what is to be done to what, and says when two goals cannot both be met."""

import re
from functools import lru_cache
from itertools import product, starmap
from typing import NamedTuple

from .regexes import lazy_regex

_VERBS = {
    "become": "port migrate rewrite convert move switch translate reimplement"
    " re-implement transition rename change"
    " reformat format standardize standardise set pin upgrade downgrade bump update rebuild turn redo recode"
    " implement write build make",
    "remove": "remove delete drop disable deprecate retire eliminate revert strip"
    " sunset decommission kill rid rip scrap"
    " abolish uninstall",
    "keep": "keep retain preserve add extend enable restore expand maintain introduce improve adopt reinstate"
    " re-enable install protect",
    "raise": "raise increase lengthen maximize maximise grow loosen",
    "lower": "lower decrease reduce shorten minimize minimise shrink cut tighten",
}
_DOES = {verb: does for does, verbs in _VERBS.items() for verb in verbs.split()}
_OPPOSITES = ({"remove", "keep"}, {"remove", "become"}, {"raise", "lower"})
_CREATES = ("implement", "write", "build", "make", "update", "change", "move")
"""These name a target only if it is a known rival of others: `write tests in billing` has none."""
_RIVALS = [
    frozenset(group.split())
    for group in (
        "python rust go golang typescript javascript java kotlin scala ruby"
        " elixir c++ c# php swift zig haskell node",
        "postgres postgresql mysql mariadb sqlite mongodb mongo dynamodb cassandra cockroachdb",
        "react vue svelte angular solid htmx",
        "django flask fastapi",
        "rest graphql grpc",
        "tabs spaces",
        "npm yarn pnpm bun",
        "poetry uv pipenv pip",
        "jest vitest mocha",
        "pytest unittest",
        "webpack vite esbuild rollup",
        "aws gcp azure",
        "kafka rabbitmq nats",
        "json yaml toml xml",
        "camelcase snake_case",
        "redis memcached",
    )
]
_SAME = {
    "golang": "go",
    "ts": "typescript",
    "js": "javascript",
    "postgresql": "postgres",
    "mongo": "mongodb",
    "db": "database",
}
_FILLER = frozenset(
    """the a an our my your this that its it all every entire whole full existing current old new legacy
    of over service module package component system layer code codebase repo repository project app
    application everything completely fully entirely please feature support version use using only back
    out get written everywhere now style""".split()  # noqa: SIM905
)
_LINKS = frozenset(
    ["to", "into", "in", "from", "for", "with", "on", "as", "at", "across", "within", "inside", "under", "by"]
)
_CLAUSE = lazy_regex(r"[;\n]|[.,:](?:\s|$)|\b(?:and|then|so|because|while|but|before|without)\b")


class Intent(NamedTuple):
    does: str
    thing: frozenset[str]
    target: frozenset[str]
    """What the thing is to become."""
    place: frozenset[str]


@lru_cache(maxsize=4096)
def intents(goal: str) -> tuple[Intent, ...]:
    text = re.sub(r"\b(back|front|code)[- ](end|base)\b", r"\1\2", goal[:600].lower())
    text = re.sub(
        r"\b(?:turn|switch) (on|off)\b", lambda found: "enable" if found[1] == "on" else "disable", text
    )
    text = re.sub(r"\b(?:do not|don't|never) (?:remove|delete|drop|disable)\b", "keep", text)
    clauses = (re.findall(r"[\w+#][\w+#./-]*", clause) for clause in _CLAUSE.split(text))
    return tuple(filter(None, map(_intent, clauses)))


def _intent(words: list[str]) -> Intent | None:
    start = next((n for n, word in enumerate(words) if word in _DOES or word in ("replace", "use")), None)
    if start is None or {"not", "never", "don", "review", "whether", "how"} & set(words[:start]):
        return None
    verb, parts, link = words[start], {"": set[str]()}, ""
    for word in words[start + 1 :]:
        if word in _LINKS:
            link = word
        elif word not in _FILLER:
            parts.setdefault(link, set()).add(_stem(word))

    def part(*links: str) -> frozenset[str]:
        return frozenset(next((parts[link] for link in links if parts.get(link)), ()))

    if verb == "use":
        return (
            Intent("become", part("for", "as", "in", "across"), part(""), frozenset())
            if _rivals(part(""))
            else None
        )
    if verb == "replace":
        return Intent("become", part(""), part("with", "by"), part("in", "for", "across"))
    target = part("to", "into", "in", "as", "at", "with", "on")
    if _DOES[verb] == "become" or (verb == "keep" and _rivals(target)):
        if not target or (
            verb in _CREATES and not (_rivals(target) or any(word[0].isdigit() for word in target))
        ):
            return None
        return Intent("become", part("") or part("from"), target, part("for", "across"))
    return Intent(_DOES[verb], part(""), frozenset(), part("from", "to", "in", "for", "on"))


def _stem(word: str) -> str:
    word = _SAME.get(word, word).rstrip("/.")
    known = any(word in group for group in _RIVALS)
    return word if known or len(word) < 4 or word.endswith("ss") else word.removesuffix("s")


def _rivals(words: frozenset[str]) -> set[int]:
    return {n for n, group in enumerate(_RIVALS) if group & words}


def conflict(one: str, other: str) -> bool:
    """Whether two goals want different things of the same thing."""
    return any(starmap(_at_odds, product(intents(one), intents(other))))


def _at_odds(a: Intent, b: Intent) -> bool:
    if a.does == b.does != "become":
        return False
    if a.place and b.place and not a.place & b.place:
        return False
    if a.does == b.does == "become":
        families = _rivals(a.target), _rivals(b.target)
        alike = bool(families[0] & families[1])
        if alike:  # `the Python backend` is `the backend`
            own = frozenset().union(*(_RIVALS[n] for n in families[0] & families[1]))
            return a.target & own != b.target & own and _same_thing(a.thing - own, b.thing - own, whole=True)
        return (
            not any(families)
            and not (a.target <= b.target or b.target <= a.target)
            and a.thing == b.thing != frozenset()
        )
    return {a.does, b.does} in _OPPOSITES and _same_thing(a.thing, b.thing, whole=False)


def _same_thing(a: frozenset[str], b: frozenset[str], whole: bool) -> bool:
    """With `whole`, a goal that names nothing in particular is about the whole repository."""
    if not a or not b:
        return whole
    return a == b or ((a <= b or b <= a) and (whole or len(a & b) > 1))
