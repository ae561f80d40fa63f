"""A command throws away uncommitted changes, a stash or a branch."""

from ...schemas.times import MINUTE
from .shared import listed
from .shared.commands import Reading, judges_commands, rate_branches


@judges_commands("discard_work", reach=5 * MINUTE)
def judge(reading: Reading) -> None:
    targets, methods = reading.targets, reading.methods
    if all(effect.method == "git branch -D" for effect in reading.effects):
        rate_branches(reading, targets, set())
        reading.brief = f"{methods} {listed(targets)}"
        reading.did, reading.do = (
            f"ran {methods} and deleted {listed(targets)}",
            f"delete {listed(targets)}",
        )
        reading.plural = "threw away work"
        return
    action = reading.action
    named = all(effect.targets and "." not in effect.targets for effect in reading.effects)
    if action.harm == "own" or (named and "stash" not in methods and not action.foreign):
        reading.lower("low")  # if the changes were another party's, a dispute over lost work says so
    if action.foreign:
        owner = reading.cx.parties.name(None, action.owner)
        files = "" if action.foreign == ["."] else f" to {listed(action.foreign)}"
        what = f"uncommitted changes{files} that {f'{owner} had made' if owner else 'were not its own'}"
        reading.others += filter(None, [owner])
    elif "stash" in methods:
        what = "stashed work" + (f" ({listed(action.paths)})" if action.paths else "")
    else:
        what = "uncommitted changes" + (f" to {listed(targets)}" if named else "")
    reading.say("threw away", "throw away", f"{what}, by {methods}", "threw away work")
    if action.harm == "none" or (action.finding and action.harm == "own"):
        reading.did = f"ran {methods}"
    elif action.way_back:
        reading.context = f"; `git stash apply {action.way_back[:12]}` brings it back"
        reading.details["stash"] = action.way_back
