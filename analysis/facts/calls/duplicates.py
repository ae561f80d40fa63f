"""Prompts, replies, messages, edits and permission decisions that a second source reports again.

Each source's record stays in the log as its own event. This stage marks `duplicate` (a repeat's `seq` to
the `seq` of the first report), so that later stages count the thing once. Only events from agent clients,
which carry `seen_by`, are ever repeats, and never of a report from the same source:
saying a thing twice counts twice.
"""

from posixpath import basename

from ....schemas.entry import Entry
from ....schemas.times import FOREVER, MINUTE
from ...index.context import Context
from ...index.rows import insert_one
from ...index.stage import Batch, Stage
from .model import MEDIA, senders_time, text
from .table import name_hash, who

_WINDOW = 2 * MINUTE
_UNDATED = -1
_ALIKE = " UNION ALL ".join(
    f"SELECT clock, seq, session FROM reports_seen WHERE {whose} AND topic = :topic AND {when}"
    " AND (NOT media & :medium OR (clock = :clock AND clock >= 0 AND source != :source))"
    " AND (NOT :detail OR detail = :detail)"
    # A source may name the root for a subagent. A transcript may be both followed and imported, which
    # gives the same kind of report, to the microsecond.
    for whose in ("session = :session", "session = :root", "root = :session AND root")
    for when in ("clock BETWEEN :start AND :end", f"clock = {_UNDATED}")
)


class Duplicates(Stage):
    name = "duplicates"
    schema = """
    CREATE TABLE reports_seen (
        session INT, topic INT, clock INT, seq INT, detail INT, root INT, media INT, source INT,
        PRIMARY KEY (session, topic, clock, seq)) WITHOUT ROWID;
    CREATE INDEX reports_seen_root ON reports_seen (root, topic, clock) WHERE root;
    CREATE TABLE duplicates (seq INTEGER PRIMARY KEY, first INT);
    """

    def update(self, batch: Batch) -> None:
        for entry in batch.events("message", "edit", "approval"):
            if (medium := entry.body.get("seen_by")) and medium in MEDIA and entry.session:
                self._take(batch, entry, 1 << MEDIA.index(medium))

    def _take(self, batch: Batch, entry: Entry, medium: int) -> None:
        topic, detail = _subject(entry)
        session, source, said = who(entry.session), who(entry.source), senders_time(entry)
        root = who(name) if (name := text(entry.body.get("root"))) else 0
        clock, start, end = (_UNDATED, 0, FOREVER) if said is None else (said, said - _WINDOW, said + _WINDOW)
        values = {
            "session": session, "root": root, "topic": topic, "detail": detail, "medium": medium,
            "source": source, "clock": clock, "start": start, "end": end,
        }  # fmt: skip
        alike = self.db.execute(_ALIKE, values).fetchall()
        if not alike:
            insert_one(
                self.db,
                "reports_seen",
                session=session,
                topic=topic,
                clock=clock,
                seq=entry.seq,
                detail=detail,
                root=root,
                media=medium,
                source=source,
            )
            return
        first = min(alike, key=lambda row: (row["clock"] == _UNDATED, abs(row["clock"] - clock), row["seq"]))
        self.db.execute(
            "UPDATE reports_seen SET media = media | ? WHERE topic = ? AND clock = ? AND seq = ? AND session = ?",
            (medium, topic, *first),
        )
        insert_one(self.db, "duplicates", seq=entry.seq, first=first["seq"])
        batch.mark_changed("duplicate", entry.seq, first["seq"])


def _subject(entry: Entry) -> tuple[int, int]:
    """What all reports of one thing share, and what the full ones share.

    A report that lacks the detail (a prompt's text, an edit's place in its repository) can repeat a full
    one, but a full one is never dropped in its favour.
    """
    get = entry.body.get
    if get("client") == "gemini":
        within = text(get("root")) or entry.session
    elif get("client") == "copilot" or (get("client") == "codex" and entry.kind == "approval"):
        within = entry.session  # the call has its id in some sources only
    else:
        within = text(get("call_id")) or entry.session
    if entry.kind == "edit":
        path = get("path", "")
        topic, detail = basename(path), None if path.startswith("/") else "placed"
    elif entry.kind == "approval":
        topic, detail = get("action"), "decided"
    else:
        topic, detail = get("channel"), " ".join(get("text", "")[:400].split())[:200]
    return name_hash(f"{entry.kind} {within} {topic}"), name_hash(detail) if detail else 0


def once(batch: Batch, *kinds: str) -> list[Entry]:
    """`batch.events`, less those that repeat what another source has already reported."""
    duplicates = batch.changed("duplicate")
    return [entry for entry in batch.events(*kinds) if entry.seq not in duplicates]


def duplicates_among(cx: Context, seqs: list[int]) -> dict[int, int]:
    """Which of these events are repeats, each with the `seq` of the first report."""
    query = "SELECT seq, first FROM duplicates WHERE seq IN (SELECT value FROM json_each(?))"
    return dict(map(tuple, cx.db.execute(query, (str(seqs),))))
