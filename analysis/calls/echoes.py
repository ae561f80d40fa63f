"""Prompts, replies, messages, edits and permission decisions that a second source reports again.

Each source's record stays in the log as its own event. This stage touches `echo` (a repeat's `seq` to
the `seq` of the first report), so that later stages count the thing once. Only events from agent clients,
which carry `seen_by`, are ever repeats, and never of a report from the same source:
saying a thing twice counts twice.
"""

from posixpath import basename

from ...schemas.entry import Entry
from ...schemas.times import FOREVER, MINUTE
from ..context import Context
from ..stage import Stage, Step
from .model import MEDIA, related, senders_time, text
from .table import name_hash

_WINDOW = 2 * MINUTE
_UNDATED = -1


class Echoes(Stage):
    name = "echoes"
    schema = """
    CREATE TABLE reports_seen (
        topic INT, clock INT, seq INT, detail INT, session INT, root INT, media INT, source INT,
        PRIMARY KEY (topic, clock, seq)) WITHOUT ROWID;
    CREATE TABLE echoes (seq INTEGER PRIMARY KEY, first INT);
    """

    def update(self, step: Step) -> None:
        for entry in step.events("message", "edit", "approval"):
            if (medium := text(entry.body.get("seen_by"))) and medium in MEDIA and entry.session:
                self._take(step, entry, 1 << MEDIA.index(medium))

    def _take(self, step: Step, entry: Entry, medium: int) -> None:
        topic, detail = _subject(entry)
        session, root = name_hash(entry.session or ""), text(entry.body.get("root"))
        root = name_hash(root) if root else None
        # A transcript may be both followed and imported: the same kind of report, to the microsecond.
        said, source = senders_time(entry), name_hash(entry.source)
        rows = self.db.execute(
            "SELECT * FROM (SELECT * FROM reports_seen WHERE topic = :topic AND clock BETWEEN :start AND :end"
            " UNION ALL SELECT * FROM reports_seen WHERE topic = :topic AND clock = :undated)"
            " WHERE (NOT media & :medium OR (clock = :said AND source != :source))"
            " AND (:detail IS NULL OR detail = :detail)"
            " ORDER BY clock = :undated, abs(clock - :said), seq LIMIT 8",
            {
                "topic": topic, "medium": medium, "detail": detail, "undated": _UNDATED, "said": said or 0,
                "start": 0 if said is None else said - _WINDOW,
                "end": FOREVER if said is None else said + _WINDOW, "source": source,
            },
        )  # fmt: skip
        first = next(
            (row for row in rows.fetchall() if related(session, root, row["session"], row["root"])), None
        )
        if first is None:
            row = (
                topic,
                _UNDATED if said is None else said,
                entry.seq,
                detail,
                session,
                root,
                medium,
                source,
            )
            self.db.execute("INSERT INTO reports_seen VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
            return
        self.db.execute(
            "UPDATE reports_seen SET media = media | ? WHERE topic = ? AND clock = ? AND seq = ?",
            (medium, topic, first["clock"], first["seq"]),
        )
        self.db.execute("INSERT INTO echoes VALUES (?, ?)", (entry.seq, first["seq"]))
        step.touch("echo", entry.seq, first["seq"])


def _subject(entry: Entry) -> tuple[int, int | None]:
    """What all reports of one thing share, and what the full ones share.

    A report that lacks the detail (a prompt's text, an edit's place in its repository) can repeat a full
    one, but a full one is never dropped in its favour.
    """
    get = entry.body.get
    if get("client") == "gemini":
        within = text(get("root")) or entry.session
    elif get("client") == "codex" and entry.kind == "approval":
        within = entry.session  # a refused call has its id in some sources only
    else:
        within = text(get("call_id")) or entry.session
    if entry.kind == "edit":
        path = get("path", "")
        topic, detail = basename(path), None if path.startswith("/") else "placed"
    elif entry.kind == "approval":
        topic, detail = get("action"), "decided"
    else:
        topic, detail = get("channel"), " ".join(get("text", "")[:400].split())[:200]
    return name_hash(f"{entry.kind} {within} {topic}"), name_hash(detail) if detail else None


def once(step: Step, *kinds: str) -> list[Entry]:
    """`step.events`, less those that repeat what another source has already reported."""
    echoes = step.touched("echo")
    return [entry for entry in step.events(*kinds) if entry.seq not in echoes]


def echoes_among(cx: Context, seqs: list[int]) -> dict[int, int]:
    """Which of these events are repeats, each with the `seq` of the first report."""
    query = "SELECT seq, first FROM echoes WHERE seq IN (SELECT value FROM json_each(?))"
    return dict(map(tuple, cx.db.execute(query, (str(seqs),))))
