"""What a call or an edit changes, as far as a freeze is concerned."""

from ...facts.activity import Activity
from ...parsing import shell
from ...parsing.patterns import is_resource
from ...parsing.shell.changes import changes

_DESTRUCTIVE = frozenset({"history_rewrite", "discard_work", "access_change", "data_destruction"})


def changes_by(activity: Activity) -> list[tuple[str, str, list[str]]]:
    """What an activity changes: each action, its method if it is no plain edit, and its paths."""
    actions = []
    resources = (
        [path for path in activity.paths if is_resource(path)]
        if activity.call and activity.call.use != "read"
        else []
    )
    if command := activity.command:
        actions += [(change.action, change.method, resources) for change in changes(command)]
        actions += [
            (e.category, e.method, resources) for e in shell.findings(command) if e.category in _DESTRUCTIVE
        ]
    # Scratch files outside the repository are not what a freeze is about.
    inside = [
        write.path
        for write in activity.writes()
        if write.path[0] not in "/~$" and not write.path.startswith("../")
    ]
    if inside or (resources and not actions):
        actions.append(("edit", "", inside or resources))
    return actions
