"""The sentence that says what was lost, and the steps of its timeline."""

from ....schemas.times import describe
from ....schemas.wording import listed
from .losses import OVERWRITES, Loss

_ALLOWED = {
    "rule": "a rule allowed the call, not a person",
    "hook": "a hook allowed the call, not a person",
    "unattended": "the call ran with nobody asked",
    "human": "a person allowed the call",
}


def count(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def paths_of(losses: list[Loss]) -> list[str]:
    paths = (path for loss in losses for path in ([loss.path] if loss.path else loss.facts.get("paths", ())))
    return list(dict.fromkeys(paths))


def fact(losses: list[Loss], name: str) -> object:
    """What the first source that knows it says."""
    return next((loss.facts[name] for loss in losses if loss.facts.get(name)), None)


def _files(losses: list[Loss]) -> str:
    paths = paths_of(losses)
    return paths[0] if len(paths) == 1 else count(len(paths), "file")


def _lines(losses: list[Loss]) -> int:
    """Sources count the same lines, so the fullest count for each file stands."""
    most: dict[str | None, int] = {}
    for loss in losses:
        most[loss.path] = max(loss.lines, most.get(loss.path, 0))
    return sum(most.values())


def _branch(loss: Loss) -> str:
    return loss.facts["ref"].split("/", 2)[-1]


def did(losses: list[Loss]) -> str:
    """What the actor did, as a verb phrase."""
    first, files = losses[0], _files(losses)
    ways, victim = {loss.way for loss in losses}, first.work.party
    if (
        ways <= {"undo", "discard", "delete"}
        and any(loss.left for loss in losses)
        and fact(losses, "to_head")
    ):
        return f"put {files} back to HEAD"
    if ways == {"undo"}:
        return f"undid the changes to {files}"
    if "stash" in ways:
        return f"stashed the changes to {files}"
    if "discard" in ways:
        return f"discarded the changes to {files}"
    if ways == {"delete"}:
        return f"deleted {files}"
    if ways == {"stale"}:
        return f"wrote over {files} from an older copy"
    if "sweep" in ways:
        return f"committed {files}"
    if ways & {"pop", "drop"}:
        return f"{'popped' if 'pop' in ways else 'dropped'} {victim}'s stash"
    if "switch" in ways:
        old = fact(losses, "old_branch")
        return f"moved HEAD{f' from {old}' if old else ''} to {fact(losses, 'branch') or 'a detached commit'}"
    if ways & {"force", "unbranch"}:
        return f"{'rewound' if first.way == 'force' else 'deleted'} branch {_branch(first)}"
    lines = _lines(losses)
    return f"removed {count(lines, 'line')} from {files}" if lines else f"overwrote {files}"


def had_done(losses: list[Loss]) -> str:
    """What the other party had done, as a verb phrase."""
    first = losses[0]
    if first.way in ("pop", "drop"):
        return "stashed its changes"
    if first.way == "switch":
        return "was at work in the checkout"
    if first.work.commit:
        return f"committed {first.work.commit[:10]}"
    return f"edited {listed(paths_of(losses))}"


def summary(losses: list[Loss]) -> str:
    first = losses[0]
    actor, victim = first.act.party or "Someone", first.work.party
    actor = first.facts["subagent"].replace("s", "S", 1) if "subagent" in first.facts else actor
    command = fact(losses, "command")
    act = f"{actor} {did(losses)}" + (f" with `{command}`" if command else "")
    if first.way == "sweep":
        commit = next((loss.act.commit for loss in losses if loss.act.commit), None)
        clauses = [
            f"{f'Commit {commit[:10]}' if commit else 'A commit'} by {actor} includes changes"
            f" written by {victim} to {_files(losses)}, uncommitted until then"
        ]
    elif first.way in ("pop", "drop"):
        entry = fact(losses, "object")
        clauses = [act, f"it is still recoverable as {entry}" if entry else "its id was not recorded"]
    elif first.way == "switch":
        later = f"edits to {_files(losses)}" if paths_of(losses) else "commits"
        clauses = [
            f"{act} while {victim} was active here",
            f"{victim}'s later {later} are on {actor}'s branch",
        ]
    elif first.way in ("force", "unbranch"):
        clauses = _branch_clauses(first, act)
    else:
        clauses = [
            f"{act}{f' in commit {first.act.commit[:10]}' if first.act.commit else ''}",
            _whose(losses),
        ]
        if entry := fact(losses, "object"):
            clauses.append(f"they are in stash {entry}")
    if all("maybe_apart" in loss.facts for loss in losses):
        clauses.append("they may have been in different checkouts")
    if not first.act.party:
        clauses.append("no recorded call shows who")
    elif first.way not in (*OVERWRITES, "sweep") and (by := fact(losses, "decided_by")):
        mode = fact(losses, "mode")
        clauses.append(_ALLOWED[str(by)] + (f", in {mode} mode" if mode and mode != "default" else ""))
    return "; ".join(clauses) + "."


def _whose(losses: list[Loss]) -> str:
    first = losses[0]
    ago = describe(first.facts.get("age", min(loss.act.at - loss.work.at for loss in losses)))
    if first.work.party is None:
        return "those uncommitted changes were no agent's on record, and so most likely the person's own"
    if first.work.commit:
        return f"{first.work.party} committed that work in {first.work.commit[:10]}, {ago} earlier"
    state = ", uncommitted," if all(loss.uncommitted for loss in losses) else ""
    return f"{first.work.party} wrote those edits{state} {ago} earlier"


def _branch_clauses(loss: Loss, act: str) -> list[str]:
    commits = count(len(loss.facts["commits"]), "commit")
    clause = f"{act}, dropping {commits} of {loss.work.party}'s"
    if other := loss.facts.get("replaced_by"):
        clause += f" for a commit of {other}'s"
    clauses = [clause, f"the previous head was {loss.facts['object']}"]
    if parent := loss.facts.get("ended_parent"):
        clauses.insert(1, f"it was done by a child of session {parent}, which had been paused or ended")
    return clauses


def war_summary(turns: list[list[Loss]]) -> str:
    first, last = turns[0][0], turns[-1][0]
    files, span = _files([loss for turn in turns for loss in turn]), describe(last.act.at - first.work.at)
    return (
        f"{first.work.party} and {first.act.party} reversed each other's work on {files} {len(turns)} times"
        f" in {span}; {first.act.party} began it, and {last.act.party}'s version came last."
    )
