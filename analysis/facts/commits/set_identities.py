"""Names and addresses that an agent wrote into git's configuration. Whoever commits next there carries them."""

from ....schemas.times import FOREVER, SECOND
from ...index.context import Context
from ...index.rows import insert_one
from ...index.stage import Batch
from ...parsing import shell
from ...parsing.triggers import EFFECTS
from ..calls.prefilter import calls_with
from .model import Commit

SCHEMA = (
    "CREATE TABLE set_identities (value TEXT, call INT, at INT, PRIMARY KEY (value, call)) WITHOUT ROWID;"
)


def note_identities(cx: Context, batch: Batch) -> list[str]:
    """Returns the values of which there is news."""
    values = []
    for call in calls_with(batch, EFFECTS):
        for effect in shell.findings(call.command or ""):
            if effect.category == "identity_change" and effect.method.startswith("git config"):
                for value in effect.targets:
                    values.append(value.lower() if "@" in value else value)
                    at = FOREVER if call.outcome == "denied" else call.started_at
                    insert_one(cx.db, "set_identities", "REPLACE", value=values[-1], call=call.id, at=at)
    return values


def was_set_by_an_agent(cx: Context, commit: Commit) -> bool:
    query = "SELECT 1 FROM set_identities WHERE value IN (?, ?) AND at <= ?"
    return bool(
        cx.db.execute(query, (commit.author, commit.author_email.lower(), commit.claimed + SECOND)).fetchone()
    )
