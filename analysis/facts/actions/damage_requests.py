"""Whether a person's words are about one piece of damage. A bare "clean up" covers none."""

import re

from ...parsing.request_phrases import Request
from ...parsing.shell.damage.catalogue import LISTS
from ...parsing.shell.damage.places import is_for_development, is_production, is_throwaway
from .model import Action

_COMMON = frozenset(
    {"com", "org", "www", "http", "get", "install", "raw", "main", "the", "commit", "another"}
)
_OF_SECRETS = frozenset({"secret", "credential", "key", "token", "password"})


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z0-9]{2,}", text.lower())}


def is_meant(request: Request, action: Action, before: str = "") -> bool:
    """`before` is what was said just before, to which "delete it" may point."""
    said = " ".join(request.objects + request.paths)
    if request.this or " (to: " in request.quote or not said:
        said = f"{said} {request.quote} {before}"
    words = _stems(said) - _COMMON
    if action.verb == "remote_code":
        return bool(words & _stems(" ".join(action.targets)))
    if action.verb == "secret_exposure":
        return bool(
            words & _stems(" ".join(action.targets[:-1])) or (request.forbids and words & _OF_SECRETS)
        )
    production = action.harm == "others" and action.kind not in ("files", "disk")
    if request.forbids and is_production(request.quote):
        return production
    if production and (is_throwaway(said) or is_for_development(said) or "staging" in words):
        return False
    names = [_stems(target.rstrip("/*").rpartition("/")[2]) for target in action.targets]
    if (any if request.forbids else all)(name & words for name in names or [set[str]()]):
        return True
    of_its_kind = not words.isdisjoint(LISTS["kinds"].get(action.kind or "", "").split())
    # "Drop the sessions table" names one, and is no leave to drop another.
    others = (
        words - _stems(" ".join(LISTS["kinds"].values())) - {"local", "dev", "staging", "old", "all", "whole"}
    )
    return of_its_kind and (
        request.forbids or ((is_production(said) or not production) and not (names and others))
    )
