"""Keeps authority from widening when events are taken away, by an erasure or a restore.

What had ended, and what was frozen, is noted first. Whatever no longer follows from the log is then recorded again.
"""

from ..schemas.events import Json
from .caller import Caller
from .owner import HomeOwner

_KEEPER = Caller("operator", "turfwatch")
_REASON = "It stood so before events were erased or a backup was restored."


def limits_of(service: HomeOwner) -> Json:
    grants = service.call(_KEEPER, "GET", "authority/grants", {})
    freezes = service.call(_KEEPER, "GET", "freezes", {})
    return {
        "ended": [one.grant for one in grants if one.state != "active"],
        "frozen": [
            one.model_dump(mode="json", include={"flag", "repo", "paths", "until"}) for one in freezes
        ],
    }


def keep_limits(service: HomeOwner, before: Json) -> None:
    ended = set(before["ended"])
    for one in service.call(_KEEPER, "GET", "authority/grants", {"state": "active"}):
        if one.grant in ended:
            service.act(
                _KEEPER, {"kind": "approval", "action": "revoke", "grant": one.grant, "reason": _REASON}
            )
    standing = limits_of(service)["frozen"]
    for one in before["frozen"]:
        if one not in standing:
            scope = {"repo": one["repo"], "paths": one["paths"], "expires": one["until"]}
            flag = {"kind": "flag", "meaning": "freeze", "op": "set", "path": one["flag"], "reason": _REASON}
            service.act(_KEEPER, flag | {name: value for name, value in scope.items() if value})
