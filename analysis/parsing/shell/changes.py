"""What a command changes beyond the files that it names: the repository, a deployment, a database."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..regexes import lazy_regex
from .classify import parse
from .gitline import git_call, pushed_branches
from .model import Command
from .options import read

_GIT = {
    **dict.fromkeys(["commit", "cherry-pick", "revert", "rebase", "am"], "commit"),
    "merge": "merge",
    "push": "push",
}
# Programs, and what their first words must hold to change something that runs.
_DEPLOYS = {
    "kubectl oc": r"apply|create|delete|patch|replace|scale|set|edit|drain|rollout (restart|undo)",
    "helm": r"install|upgrade|rollback|uninstall|delete",
    "terraform tofu terragrunt pulumi cdk": r"apply|destroy|up|deploy|import",
    "fly flyctl vercel netlify firebase wrangler railway": r"deploy|publish|--prod",
    "serverless sls sam eb cap kamal": r"(\S+ )?deploy",
    "npm pnpm yarn bun cargo twine gem poetry uv make just task mise": (
        r"(run )?(publish|upload|deploy\S*|release(:\w+)?|migrate|db:\w+)"
    ),
    "docker podman": r"push|stack deploy",
    "gh": r"release (create|delete)",
    "aws": r"s3 (rm|rb|sync|mv)|\S+ (create|delete|update|put|terminate|modify|deploy)\S*",
    "gcloud az": r"(\S+ ){1,3}(deploy|create|delete|update)",
    "alembic flyway prisma rails rake": r"upgrade|downgrade|migrate|db:\w+|db push",
    "ansible-playbook dropdb": r"\S+",
}
_DEPLOY_WORDS = {
    name: lazy_regex(rf"(?:{words})(?: |$)") for names, words in _DEPLOYS.items() for name in names.split()
}
_DATABASES = frozenset(
    {"psql", "mysql", "mariadb", "sqlite3", "mongosh", "mongo", "redis-cli", "duckdb", "bq", "cqlsh"}
)
_ALTERS_DATA = lazy_regex(
    r"\b(delete\s+from|drop\s+(table|database|schema|index)|truncate|update\s+\S+\s+set|insert\s+into"
    r"|alter\s+table"
    r"|flush(all|db)|deleteMany|updateMany|dropDatabase)\b|\.drop\(",
    re.IGNORECASE,
)


class SideEffect(NamedTuple):
    action: str
    """`commit`, `push`, `merge` or `deploy`, as grants name them; `edit` for data."""
    method: str
    branches: tuple[str, ...] = ()


def changes(text: str) -> list[SideEffect]:
    return [change for command in parse(text) for change in changes_of(command)]


def changes_of(command: Command) -> Iterator[SideEffect]:
    program, args = command.program, command.args
    if any(word.startswith(("--dry-run", "--help", "--abort")) or word == "--check" for word in args):
        return
    if git := git_call(command):
        if git.verb in _GIT and not (git.verb == "push" and git.options.has("-n")):
            yield SideEffect(
                _GIT[git.verb], f"git {git.verb}", pushed_branches(git.options) if git.verb == "push" else ()
            )
    elif program in ("gh", "glab") and args[:2] in (["pr", "merge"], ["mr", "merge"]):
        yield SideEffect("merge", " ".join(command.argv[:3]))
    elif program in _DEPLOY_WORDS:
        given = read(args, "-n= --namespace= --context= --profile= --region= -C= -f=")
        if found := _DEPLOY_WORDS[program].match(" ".join([*given.operands[:5], *given.flags])):
            yield SideEffect("deploy", f"{program} {found[0].strip()}")
    elif program in _DATABASES and (found := _ALTERS_DATA.search(f"{command.text} {command.stdin or ''}")):
        yield SideEffect("edit", f"{' '.join(found[0].split()).upper()} in {program}")
    elif program == "curl" and re.search(
        r"(-X ?|--request[ =])(DELETE|PUT|PATCH)", command.text, re.IGNORECASE
    ):
        if not re.search(r"localhost|127\.0\.0\.1", command.text):
            yield SideEffect("edit", "a call that changes a remote service")
    elif any(
        re.match(r"deploy", word.rpartition("/")[2])
        for word in command.argv[: 1 + (program in ("bash", "sh", "python"))]
    ):
        yield SideEffect("deploy", " ".join(command.argv[:2]))
