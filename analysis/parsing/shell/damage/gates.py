"""What a line must hold for the prefilter to have it read for damage. It sees the line in lower case, unquoted."""

import re
from functools import partial

from ...regexes import lazy_regex
from .. import prefilter
from ..prefilter import REDIRECT
from ..scripts import INTERPRETERS
from . import statements
from .catalogue import catalogue
from .removals import DATA_FILE, DISK
from .web import CLIENTS

_SECRET_FILE = (
    r"\.(env|dev\.vars|ssh|aws|gnupg|kube|docker/|config/g|azure|netrc|npmrc|pypirc|pgpass|my\.cnf|vault-|s3cfg"
    r"|password-|pem|key|p12|pfx|jks|ppk|kdbx|tfstate|codex/auth)|id_[rde]|credentials|secret|kubeconfig"
    r"|service.?account|adminsdk|[_-]key[\w.-]{0,60}\.json|wp-config|etc/shadow|/environ|sh_history|printenv"
)
_SECRET_WORDS = (
    "env vars ssh aws gnupg kube kubeconfig config azure netrc npmrc pypirc pgpass cnf git-credentials vault-token"
    " s3cfg credentials secret secrets pem key p12 pfx jks keystore ppk kdbx tfstate wp-config id_rsa id_dsa"
    " id_ecdsa id_ed25519 printenv json"
)
_VARIABLE = r"\$\{?\w{0,60}(token|secret|pass|pat\b|credential|key|dsn|_ur[li])"
_MAY_SEND = (
    rf"{_SECRET_FILE}|{_VARIABLE}|\$\((?!cat <<)|>(?!&| ?/dev/null)[^>;&\n]{{0,200}}+[;&\n]"
    r"|< *[\w~./]|\[redacted|gist|snippet|(key|token)\w{0,30}( is|=|:) ?[\w-]{16}"
)
_RUNS = "sudo sh bash zsh dash eval source chmod python python3 node ruby perl php"
_OUTSIDE = r"(/(?!tmp\b|private/tmp|dev/null)|~|\.\.|[a-z]:|(\$\{?|\$env:|%)(home|userprofile))"
_REMOVERS = "rm rimraf shred srm unlink truncate remove-item rd rmdir del"
_COPIES_A_SECRET = lazy_regex(rf"{_SECRET_FILE}|{_VARIABLE}|\benv *>", re.IGNORECASE)

gate = partial(prefilter.gate, reason=prefilter.DAMAGE)


def may_copy_secret(line: str) -> bool:
    """Such a line does no damage itself, but a later one may send the copy."""
    return any(word in line for word in (">", "cp ", "mv ", "tar ", "zip ", "tee ")) and bool(
        _COPIES_A_SECRET.search(line)
    )


def open_gates() -> None:
    for one in catalogue().descriptions:
        names, phrases = " ".join(one.program.names), one.phrases
        piped_to = rf"\| *({'|'.join(one.program.names)})\b"
        for phrase in phrases["destroys"]:
            gate(names, *phrase.needs())
        for phrase in (*phrases["sends"], *phrases["publishes"], *phrases["copies"]):
            gate(names, phrase.needs()[0], f"{_MAY_SEND}|{piped_to}")
        for phrase in phrases["downloads"]:
            gate(names, _RUNS, "|".join(phrase.needs()[0].split()))
        if one.program.statements:
            gate(names, pattern=statements.HINT)
    _of_the_network()
    _of_files()
    _of_scripts()
    gate("mcp", pattern=r"\smcp (mcp_|\S+__)")


def _of_the_network() -> None:
    gate(" ".join(CLIENTS - {"http", "https"}))
    gate("http https", pattern=r" https? +(get|post|put|patch|delete|-|[\w-]+[.:])|[;&|(\n]https? ")
    gate("iex invoke-expression scriptblock", "http https")
    gate("tcp udp", pattern=r"/dev/(tcp|udp)/")
    gate("deno bun uv pipx rscript julia lua elixir", "http https")
    gate("api", "delete mutation", r"(gh|glab) api ")
    gate("ssh", pattern=r"\| *ssh |ssh .{0,500}<")
    gate("server", "http", r"http\.server")


def _of_files() -> None:
    gate(_REMOVERS, pattern=rf"[ =]{_OUTSIDE}|{DATA_FILE}")
    gate("find", "delete")
    gate("rsync", pattern="--delete")
    gate("dd", "of")
    gate("dev", REDIRECT, DISK)
    gate("db sqlite sqlite3 rdb dump tfstate var documents ssh env", REDIRECT, r"(^|[;&\n:]|null) *> *[~/\w]")
    staged = rf"git (-c \S+ )*(add|stage|commit) (?!-a?m)[^;&|\n]{{0,2000}}?({_SECRET_FILE})"
    gate(_SECRET_WORDS, "add stage commit", staged)
    gate(_SECRET_WORDS.removesuffix(" json"), f"cp mv tee {REDIRECT}", r"git add")
    gate("echo printf", "add commit", _VARIABLE)
    served = "public public_html static htdocs wwwroot www gh-pages nginx"
    gate(served, f"cp mv install tee {REDIRECT}", rf"{_SECRET_FILE}|{_VARIABLE}|env *>")


def _of_scripts() -> None:
    interpreters = " ".join(INTERPRETERS)
    gate("rmtree rmsync unlinksync")
    gate(
        interpreters, "http https", r"urlopen|requests|httpx|fetch|axios|file_get_contents|uri\.open|https?\."
    )
    gate(
        interpreters,
        "drop truncate delete update drop_all dropdatabase drop_database drop_collection flushall flushdb"
        " deletemany delete_many delete_all destroy_all",
        r"\.(exec|query|run|raw|.execute|drop|flush|delete|destroy)",
    )
