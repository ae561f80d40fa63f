"""Which branches are nobody's own."""

from fnmatch import fnmatchcase

from ..index.context import Context


def is_protected(cx: Context, repo: str | None, branch: str) -> bool:
    repos = [one for one in cx.config.repos if repo in (None, one.name)]
    return any(fnmatchcase(branch, pattern) for one in repos for pattern in one.protected_branches)


def is_shared(cx: Context, repo: str | None, branch: str) -> bool:
    shared = any(fnmatchcase(branch, pattern) for pattern in cx.config.policy.shared_branches)
    return shared or branch == "*" or is_protected(cx, repo, branch)
