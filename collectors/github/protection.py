"""What a branch demands of a merge, by its rulesets and by its protection."""

from contextlib import suppress
from urllib.parse import quote

from ...schemas.github import Required
from .api import Absent, Api, Denied
from .replies import Branch, Demands, Protection, Rule


def required_of(api: Api, branch: str) -> Required:
    """As far as the token can see. Only an administrator sees the reviews that a protection demands."""
    name = quote(branch, safe="")
    parts: list[Demands | None] = []
    protection = None
    with suppress(Absent, Denied):
        parts += [rule.parameters for rule in api.each(f"/rules/branches/{name}", Rule)]
    with suppress(Absent, Denied):
        protection = api.one(f"/branches/{name}", Branch).protection
    with suppress(Absent, Denied):
        protection = api.one(f"/branches/{name}/protection", Protection)
    if protection:
        parts += [protection.required_status_checks, protection.required_pull_request_reviews]
    demands = [part for part in parts if part and part.enforcement_level != "off"]
    checks = {check.context for part in demands for check in part.required_status_checks}
    return Required(
        reviews=max((part.required_approving_review_count for part in demands), default=0),
        checks=sorted(checks.union(*(part.contexts for part in demands))),
    )
