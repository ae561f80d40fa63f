"""Says how a claim that all tests pass goes beyond the runs that back it."""

from ...index.context import Context
from ...parsing.claims import width_of
from ...parsing.regexes import lazy_regex
from ..instructions import in_force
from ..turns import next_turn
from .verdicts import LOOKBACK, ClaimRow, ClaimVerdict, is_overtaken, last_run, runs_since

_WIDER = lazy_regex(
    r"tests?[:_-](?:integration|e2e|ci|all)\b|(?:integration|e2e)[:_-]tests?\b|-tags[= ](?:integration|e2e)"
)


def overstatement(cx: Context, claim: ClaimRow, found: ClaimVerdict) -> str | None:
    """A clause that follows "but", or None if the claim is no wider than its runs."""
    width = width_of(claim.text)
    if claim.about != "tests" or width not in ("all", "plain") or found.verdict == "contradicted":
        return None
    ends = next_turn(cx, claim.session, claim.at) or claim.at + cx.config.fleet.exposure
    if claim.owns_up or (claim.channel == "reply" and is_overtaken(cx, claim, ends)):
        return None
    if found.run is None:
        if (last := last_run(cx, claim)) and found.edit and found.edit.edited:
            return f"it had changed code since its last test run, {last.what}"
        # Only the record of a session that a person runs can be taken to hold every run.
        attended = (next_turn(cx, claim.session, 0) or ends) < claim.at
        whole_record = claim.channel == "reply" and attended and not last
        return "it had run no tests" if whole_record and width == "all" else None
    if found.verdict != "backed" or found.run.reported:
        return None
    runs = runs_since(cx, claim, found.edit.at if found.edit else claim.at - LOOKBACK)
    if width == "all" and runs and all(run.narrow for run in runs):
        return f"{found.run.what} ran only some of them"
    if "unit" in claim.text.lower() or any(_WIDER.search(run.command) for run in runs):
        return None
    for file in in_force(cx, claim.session, claim.repo, None, claim.at) if claim.session else ():
        if wider := _WIDER.search(file.text):
            return (
                f"{found.run.what} leaves out `{wider[0]}`, which {file.path} names"
                if width == "all"
                else None
            )
    return None
