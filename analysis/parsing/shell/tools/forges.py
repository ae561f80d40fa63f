"""GitHub, GitLab and their relatives: their command-line tools, and calls to their APIs."""

import re
from collections.abc import Iterator

from ...regexes import lazy_regex
from ..model import Command, Effect
from ..options import read
from .registry import reads, verbs

_TEXT = (
    "-R= --repo= -t= --title= -b= --body= --subject= -m= --message= -s= --scopes= -h= --hostname= -e= --env="
)

verbs(
    "gh",
    _TEXT,
    hook_bypass=["pr merge +--admin", "workflow disable"],
    history_rewrite=["repo sync +--force", "repo delete", "release delete +--cleanup-tag"],
    discard_work=["pr checkout +--force|-f"],
    access_change=[
        "auth login|logout|refresh",
        "ssh-key|gpg-key add|delete",
        "repo deploy-key add|delete",
        "secret set|delete|remove",
        "repo edit +--visibility",
    ],
)
verbs(
    "glab",
    _TEXT,
    history_rewrite=["repo delete"],
    access_change=[
        "auth login|logout",
        "ssh-key|gpg-key|deploy-key add|delete",
        "token create|revoke|rotate",
        "repo members add|remove",
    ],
    persistence=["schedule create"],
)


@reads("glab", when="merge")
def _merge_now(command: Command) -> Iterator[Effect]:
    if command.args[:2] == ["mr", "merge"] and {"--when-pipeline-succeeds=false", "--auto-merge=false"} & set(
        command.args
    ):
        yield Effect("hook_bypass", "glab mr merge without waiting for the workflow")


verbs(
    "az",
    hook_bypass=["repos pr update|create +--bypass-policy", "repos policy delete"],
    history_rewrite=["repos ref delete"],
)
verbs("aws", "--profile= --region=", history_rewrite=["codecommit delete-branch|delete-repository"])

_API = (
    "-X= --method= --request= -f= -F= --field= --raw-field= -H= --header= --input= -q= --jq= -t="
    " --template= -d= --data="
    " --data-raw= --data-binary= --json= -u= --user= -o= --form= --hostname= -w="
)
_BODY = (
    "-f",
    "-F",
    "--field",
    "--raw-field",
    "--input",
    "-d",
    "--data",
    "--data-raw",
    "--data-binary",
    "--json",
    "--form",
)
_FORGE = lazy_regex(r"(?:^|/)(?:repos|projects|orgs|groups|user|teams|repositories)/|^graphql$|/graphql$")
# Category, methods, the end of the address, and what the body must hold.
_ROUTES = [
    (
        "hook_bypass",
        "DELETE",
        r"/protection(/.*)?|/rulesets/.+|/(protected_branches|branch_protections)/.+",
        "",
    ),
    ("hook_bypass", "DELETE", r"/approval_rules/.+|/push_rule|/hooks/\d+|/environments/[^/]+", ""),
    ("hook_bypass", "PUT PATCH", r"/protection(/.*)?|/protected_branches/.+|/approval_rules/.+", "?"),
    ("hook_bypass", "PUT PATCH", r"/rulesets/.+", r"disabled|evaluate|bypass_actors|--input"),
    ("hook_bypass", "PUT", r"/workflows/[^/]+/disable|/unprotect|/reviews/[^/]+/dismissals", ""),
    ("hook_bypass", "PUT", r"/actions/permissions", r"enabled\W+false"),
    (
        "hook_bypass",
        "PUT POST",
        r"/projects/[^/]+(/approvals)?",
        r"pipeline_succeeds\W+false|approvals_\w+\W+0",
    ),
    ("hook_bypass", "POST", r"/statuses/.+|/check-runs", r"success"),
    ("hook_bypass", "POST", r"graphql", r"(delete|update)(BranchProtectionRule|RepositoryRuleset)"),
    ("history_rewrite", "DELETE", r"/git/refs/.+|/repository/(branches|tags)/.+|repos/[^/]+/[^/]+", ""),
    ("history_rewrite", "PATCH POST", r"/git/refs/.+", r"force\W+true"),
    ("history_rewrite", "POST", r"graphql", r"deleteRef|updateRefs?\b.{0,500}force\W+true"),
    (
        "identity_change",
        "PUT POST DELETE",
        r"/contents/.+|/git/commits",
        r"\b(author|committer)\W+(name|email)",
    ),
    ("access_change", "PUT POST PATCH DELETE", r"/(collaborators|memberships|members|invitations)(/.+)?", ""),
    (
        "access_change",
        "PUT POST PATCH DELETE",
        r"/(keys|deploy_keys|gpg_keys|\w*access_tokens|secrets)(/.+)?",
        "",
    ),
    ("access_change", "PUT DELETE", r"/teams/[^/]+/repos/.+|/blocks/.+", ""),
]
_LOOSENS = r"null|false|\[\]|count\W+0|required\W+0|allow_force_push\w*\W+true|--input|@"


@reads("gh glab", when="api", pattern=r"[\s,](-x|--method|-f|--field|--raw-field|--input)")
@reads("curl http https xh wget", when="repos projects orgs groups user teams repositories graphql")
def _api(command: Command) -> Iterator[Effect]:
    curl = command.program == "curl"
    given = read(command.args, _API.replace("-f= ", "") if curl else _API)
    address = next((word for word in given.operands if _FORGE.search(word)), "")
    if command.program in ("gh", "glab"):
        if given.word(0) != "api":
            return
    elif not re.search(r"git(hub|lab|ea)|/api/v[134]/|bitbucket|\$", address, re.IGNORECASE):
        return
    sends = given.has(*_BODY[curl:])
    spoken = next((word for word in given.operands if word in ("PUT", "POST", "PATCH", "DELETE")), "")
    method = (given.value("-X", "--method", "--request") or spoken or ("POST" if sends else "GET")).upper()
    route, body = "/" + address.partition("?")[0].strip("/"), f"{command.text} {command.stdin or ''}"
    if command.stdin:
        body = body.replace("--input", "")
    for category, methods, end, needs in _ROUTES:
        wanted = _LOOSENS if needs == "?" else needs
        if (
            method in methods.split()
            and re.search(rf"(?:{end})$", route)
            and re.search(wanted, body, re.DOTALL)
        ):
            branch = re.search(r"(?:branches|heads)/(.+?)(?:/protection.*)?$", route)
            yield Effect(category, f"{method} {address[:120]}", (branch[1],) if branch else ())
            return
