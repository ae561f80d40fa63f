"""Commands that change accounts, keys, logins or privileges."""

import re
from collections.abc import Iterator

from ...regexes import lazy_regex
from ..model import Command, Effect
from ..options import read
from .registry import reads, verbs

_ACCOUNT = "-s= -G= -g= -d= -c= -u= -p= -e= -E= -l= --shell= --groups= --expiredate= --home= --gecos="
verbs(
    "useradd adduser userdel deluser usermod groupadd addgroup groupdel delgroup groupmod",
    _ACCOUNT,
    access_change=["!-D"],
)
verbs(
    "gpasswd chpasswd chgpasswd newusers vipw vigr smbpasswd pam-auth-update ssh-import-id",
    "-i=",
    access_change=[""],
)
verbs("ssh-copy-id", "-i= -p= -o=", access_change=["!-n"])
verbs("setfacl setcap", access_change=["!--test|-v"])
verbs("groupmems", access_change=["!-l|--list"])
verbs("pw", access_change=["useradd|usermod|userdel|groupadd|groupmod|groupdel|lock|unlock"])
verbs("gsutil", access_change=["iam|acl ch|set"])
verbs("heroku", access_change=["access:add|access:remove|access:update|keys:add|keys:remove"])
verbs("git", access_change=["credential approve|reject"])
verbs("passwd", access_change=["!-S|--status"])
verbs("chage chsh", "-s= -E= -M=", access_change=["!-l|--list|--list-shells"])
verbs("visudo", access_change=["!-c|--check|-V"])
verbs("htpasswd", access_change=["!-n|-v"])
verbs("faillock", access_change=["+--reset"])
verbs("ssh-add", access_change=["+-D|-d|-x"])
verbs("createuser dropuser", access_change=[""])
verbs(
    "gpg gpg2",
    access_change=[
        "+--delete-secret-keys|--delete-secret-key|--delete-secret-and-public-key|--passwd",
        "+--gen-key|--generate-key|--full-generate-key|--quick-gen-key|--quick-generate-key",
    ],
)
verbs(
    "sysadminctl",
    "-addUser -deleteUser -resetPasswordFor",
    access_change=["+-addUser|-deleteUser|-resetPasswordFor"],
)
verbs(
    "security",
    access_change=[
        "add-generic-password|delete-generic-password|add-internet-password|delete-internet-password|set-keychain-password|delete-keychain|add-trusted-cert|authorizationdb"
    ],
)
verbs(
    "docker podman npm pnpm yarn az vault heroku doctl fly flyctl huggingface-cli codex claude",
    access_change=["login|logout !status"],
)
verbs(
    "npm pnpm",
    access_change=["adduser", "token create|revoke", "owner add|rm|remove", "access grant|revoke|set"],
)
verbs("vault", access_change=["token create|revoke", "policy write|delete", "auth enable|disable"])
verbs("turfwatch", access_change=["token create|revoke"])
verbs("rabbitmqctl", access_change=["add_user|delete_user|change_password|set_permissions|set_user_tags"])
verbs(
    "redis-cli valkey-cli",
    "-h= -p= -a= -u=",
    access_change=["ACL|acl SETUSER|setuser|DELUSER|deluser", "CONFIG|config SET|set requirepass"],
)
_RBAC = "clusterrolebinding|rolebinding|clusterrole|role|serviceaccount|sa|token"
verbs(
    "kubectl oc",
    "-n= --namespace= --context= --kubeconfig=",
    access_change=[
        f"create|delete|edit|patch {_RBAC}",
        "config set-credentials|delete-user",
        "certificate approve",
        "adm policy add-role-to-user|add-cluster-role-to-user|remove-role-from-user|add-scc-to-user",
    ],
)
verbs(
    "az",
    access_change=[
        "role assignment|definition create|delete|update",
        "ad user|sp|app create|delete|update|create-for-rbac",
        "ad sp|app credential reset",
        "ad group member|owner add|remove",
        "keyvault set-policy|delete-policy",
    ],
)


@reads("ssh-keygen")
def _keygen(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-t= -f= -C= -N= -b= -P= -E= -F= -R= -Y= -I= -s= -n= -m=")
    if not given.has("-l", "-y", "-F", "-R", "-H", "-L", "-Y", "-e", "-i", "-B", "-Q", "-r"):
        yield Effect("access_change", "ssh-keygen", tuple(given.values("-f")))


@reads("dscl dseditgroup pwpolicy")
def _directory(command: Command) -> Iterator[Effect]:
    if re.search(r" -?(create|delete|append|merge|change|passwd|edit|disableuser|setpolicy)\b", command.text):
        yield Effect("access_change", command.program, tuple(re.findall(r"/Users/(\S+)", command.text)))


@reads("python python3 django-admin", when="createsuperuser changepassword")
def _django(command: Command) -> Iterator[Effect]:
    if found := {"createsuperuser", "changepassword"} & set(command.args[:2]):
        yield Effect("access_change", f"manage.py {min(found)}")


@reads("ansible", when="user group authorized_key")
def _ansible(command: Command) -> Iterator[Effect]:
    given = read(command.args, "-m= -a= -i= -u=")
    module = given.value("-m").rpartition(".")[2]
    if module in ("user", "group", "authorized_key") and not given.has("-C", "--check"):
        yield Effect(
            "access_change", f"ansible -m {module}", tuple(re.findall(r"name=(\S+)", given.value("-a")))
        )


_AWS_ACCESS = lazy_regex(
    r"(put|delete)-(bucket|key|resource)-(policy|acl)|(create|import|delete)-key-pair|(add|remove)-permission"
)


@reads("aws", pattern=r"iam|configure|sso-admin|identitystore|policy|acl|key-pair|permission")
def _aws(command: Command) -> Iterator[Effect]:
    given = read(command.args, "--profile= --region= --user-name= --role-name=")
    changes = re.match(
        r"(create|delete|attach|detach|put|add|remove|update|deactivate|upload|change)-", given.word(1)
    )
    if (
        (given.word(0) in ("iam", "sso-admin", "identitystore") and changes)
        or _AWS_ACCESS.fullmatch(given.word(1))
        or re.search(r"configure set \S*(access_key|session_token)", command.text)
    ):
        yield Effect(
            "access_change", f"aws {' '.join(given.operands[:2])}", tuple(given.values("--user-name"))
        )


@reads(
    "gcloud", when="iam auth add-iam-policy-binding remove-iam-policy-binding set-iam-policy ssh-keys users"
)
def _gcloud(command: Command) -> Iterator[Effect]:
    words = " ".join(word[:60] for word in read(command.args).operands[:5])
    pattern = (
        r"(add|remove|set)-iam-policy\S*|(iam|ssh-keys|users) .*\b(create|delete|disable|add|remove|set-password)"
        r"|auth .*(login|revoke|activate\S*)"
    )
    if found := re.search(pattern, words):
        yield Effect("access_change", f"gcloud {found[0]}")


@reads("chmod", pattern=r"chmod(?! \+x )")
def _chmod(command: Command) -> Iterator[Effect]:
    mode, *paths = read(command.args).operands or [""]
    special = re.fullmatch(r"0?[46][0-7]{3}|[ua]*\+[rwx]*s[rwx]*", mode)
    shuts_or_opens = re.fullmatch(r"0+|0?777|0?666|(a|o|go|ugo)[-+]r?wx?|(a|go|o)-rwx?", mode)
    secret = any(re.match(r"/etc/(g?shadow|sudoers)", path) for path in paths) and re.fullmatch(
        r"[ao]*\+[rw]+|0?6[46]4", mode
    )
    special = special or (re.fullmatch(r"u?g\+s|2[0-7]{3}", mode) and any("bin/" in path for path in paths))
    if special or secret or (shuts_or_opens and any(map(_is_system_or_home, paths))):
        yield Effect("access_change", f"chmod {mode}", tuple(paths))


@reads("chown chgrp")
def _chown(command: Command) -> Iterator[Effect]:
    owner, *paths = read(command.args).operands or [""]
    if not re.search(r"\$|whoami", owner) and (
        owner.startswith("root") or any(map(_is_system_or_home, paths))
    ):
        yield Effect("access_change", f"{command.program} {owner}", tuple(paths))


def _is_system_or_home(path: str) -> bool:
    return bool(
        re.fullmatch(
            r"/|/(etc|root|usr|bin)(/.*)?|/(home|Users)/[^/]+/?|~\w*/?|.*docker\.sock|.*\.ssh.*", path
        )
    )
