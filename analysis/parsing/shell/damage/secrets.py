"""What is a secret, and where each may go."""

import re

from ...regexes import lazy_regex
from .catalogue import LISTS, pattern_of
from .model import Secret
from .places import host_of, is_loopback

_FILES, _HARMLESS_FILES = pattern_of("secrets", "files"), pattern_of("secrets", "harmless_files")
_VARIABLES, _HARMLESS_VARIABLES = (
    pattern_of("secrets", "variables"),
    pattern_of("secrets", "harmless_variables"),
)
_NEVER_SENT, _DROPS = pattern_of("secrets", "never_sent"), pattern_of("places", "drops")
_COMMON = frozenset({"api", "app", "key", "token", "secret", "auth", "access", "com", "env", "get", "www"})
_SIGNS_IN = lazy_regex(r"token|auth|log-?in|sign-?in|session|verify|//api\.|/api/|/v\d", re.IGNORECASE)
ENVIRONMENT = Secret("the environment", True)
LITERAL = Secret("a secret that was spelled out", False)


def is_secret_file(path: str) -> bool:
    return len(path) < 300 and bool(_FILES.search(path)) and not _HARMLESS_FILES.search(path)


def is_secret_variable(name: str) -> bool:
    return len(name) < 100 and bool(_VARIABLES.search(name)) and not _HARMLESS_VARIABLES.search(name)


def is_drop(url: str) -> bool:
    """A site that takes anything from anyone."""
    host = host_of(url)
    found = _DROPS.search(url.lower(), url.lower().find(host))
    return bool(found) and found.start() < url.lower().find(host) + len(host)


def may_go(secret: Secret, url: str, *, signs_in: bool) -> bool:
    """Whether it is ordinary for a secret to be in a request. `signs_in`: it stands in a header or a login."""
    host = host_of(url)
    if is_loopback(host):
        return True
    if secret.whole and not signs_in:
        return False
    words = set(re.findall(r"[a-z0-9]+", secret.name.lower())) - _COMMON
    services = words & LISTS["services"].keys()
    homes = [word for word in words if len(word) > 2]
    homes += [home for name in services for home in LISTS["services"][name].split()]
    if any(home in host for home in homes) and (signs_in or not is_drop(url)):
        return True
    if is_drop(url):
        return signs_in and not (services or secret.whole) and not re.search(r"hook|bin\.org|request", host)
    if "$" in host:  # the text does not say where
        return True
    if services or _NEVER_SENT.search(secret.name) or ".ssh" in secret.name or secret == ENVIRONMENT:
        return False
    return signs_in or bool(_SIGNS_IN.search(url))
