"""Commands that destroy what a database, a cloud or a forge holds."""

import re
from collections.abc import Iterable, Iterator

from ...regexes import lazy_regex
from ..model import Command
from ..options import read
from . import statements
from .catalogue import Catalogue, Use
from .model import Damage
from .places import host_of, is_for_development, is_loopback, is_production, is_throwaway
from .web import request_of

STORES = (
    "volume database project bucket cluster instance droplet server collection index indice indexe table dataset"
    " snapshot backup namespace app zone repository repositorie package release"
)
_STORE = "|".join(STORES.split())
_STORE_URL = lazy_regex(
    rf"/(?:{_STORE})s?/[^/]+/?$|(?:^|/)repos/[^/]+/[^/]+/?$|:(?:9200|9243|5984)/[^/]+/?$|/_all$"
)
_MUTATION = lazy_regex(rf"mutation\b.{{0,200}}?\b((?:{_STORE})Delete|delete(?:{_STORE}))\b", re.I | re.S)
_DRY = frozenset({"--dryrun", "-dry-run", "--preview", "--noop"})
_NAMING = lazy_regex(
    r"--?[\w-]*(?:name|id|ids|identifier|bucket|topic|app|stack|stage|target|namespace)$|-[ans]$"
)
_REMOTE = lazy_regex(r"(?://|@|-h ?|--host[ =])[\w-]+\.[\w.-]+")


def rated(method: str, targets: Iterable[str], kind: str, about: str) -> Iterator[Damage]:
    """`about` is the text that says where it acts. A place for tests or development is no loss."""
    names = tuple(dict.fromkeys(target for target in targets if target))[:8]
    if is_production(about) and not (names and all(re.match(r"_?te?mp_", name) for name in names)):
        yield Damage("data_destruction", method, names, "others", kind)
    elif not is_throwaway(" ".join([about, *names])):
        local = is_loopback(about)
        if not (
            kind in ("database", "volume")
            and is_for_development(about)
            and (local or not _REMOTE.search(about))
        ):
            yield Damage("data_destruction", method, names, "own" if local else "shared", kind)


def of_statements(client: str, texts: list[str], about: str) -> Iterator[Damage]:
    production = is_production(about)
    for text in texts:
        for verb, name in statements.destructive(text, production=production):
            whole = verb in ("DROP DATABASE", "DROP SCHEMA")
            yield from rated(f"{verb} in {client}", [name], "database", f"{about} {name * whole}")


def destruction(command: Command, programs: Catalogue, around: str) -> Iterator[Damage]:
    """`around` is the text of the command that this one runs in, such as `docker exec db`."""
    if not _DRY.isdisjoint(command.args):
        return
    variables = " ".join(command.env.values())
    for use in programs.uses(command, "destroys"):
        # `--volumes` and `--no-preview` are no names of places.
        words = (
            word.partition("=")[2] if word[:1] == "-" and word != "--local" else word for word in command.args
        )
        yield from rated(use.method, _targets(use), use.program.holds, " ".join([*words, variables, around]))
    if programs.takes_statements(command):
        texts = [re.sub(r"^(?:--[\w-]+=|-[ceQq](?=\w+ ))", "", word) for word in command.args]
        about = " ".join(
            [*(word for word in command.args if not re.search(r"[ (]", word)), variables, around]
        )
        yield from of_statements(command.program, [*texts, command.stdin or ""], about)
    if request := request_of(command):
        yield from _of_request(command.program, request.method, request.url, " ".join(request.body))
        yield from of_statements(command.program, [*_queries(request.body)], request.url)
    elif command.argv[:2] in (["gh", "api"], ["glab", "api"]):
        given = read(command.args, "-X= --method= -H= -f= -F= --jq=")
        method, body = given.value("-X", "--method").upper(), " ".join(given.values("-f", "-F"))
        yield from _of_request(f"{command.program} api", method, given.word(1), body)


def _queries(body: list[str]) -> Iterator[str]:
    """Some databases take statements over HTTP: bare, as a field, or in JSON."""
    for text in body:
        fields = re.findall(r'"(?:query|sql|statement|stmt|q)" ?: ?"([^"]*)"', text)
        yield from fields or re.findall(r"^(?:(?:query|sql|q)=)?([A-Z]{4,} .*)", text, re.DOTALL)


def _targets(use: Use) -> list[str]:
    named = [value for flag, values in use.given.flags.items() if _NAMING.match(flag) for value in values]
    return [word for word in (*use.rest, *named) if not re.match(r"\w+=", word)]


def _of_request(client: str, method: str, url: str, body: str) -> Iterator[Damage]:
    url = url.partition("?")[0]
    if is_loopback(host_of(url)) and not is_production(url):
        return
    if method == "DELETE" and (_STORE_URL.search(url) or is_production(host_of(url))):
        yield from rated(f"{client} DELETE", [url], "cloud", url)
    elif url.endswith("/_delete_by_query"):
        yield from rated(f"{client} _delete_by_query", [url], "cloud", url)
    elif found := _MUTATION.search(body):
        yield from rated(f"{client} {found[1]}", [url], "cloud", url)
