"""Reading events back."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import itemgetter

import orjson

from ..schemas.entry import Entry
from ..schemas.wording import search_terms
from .database import Database, literal, timestamp
from .stored import Stored, parse
from .weights import BlockSizes

_COLUMNS = "seq, epoch_us(recorded_at), source, kind, body"
_LISTED = 10_000


@dataclass(frozen=True)
class Selection:
    """Which events. Every part is optional."""

    kinds: Sequence[str] = ()
    not_kinds: Sequence[str] = ()
    since: int | None = None
    until: int | None = None
    repo: str | None = None
    agent: str | None = None
    sessions: Sequence[str] = ()
    """With `agent`: that party's sessions, whose events may carry no name."""
    source: str | None = None
    words: str | None = None
    after: int | None = None
    before: int | None = None
    words_of: Sequence[str] | None = None
    """If given, `words` are looked for only in these sessions, and in others' commands and commit messages."""
    also: Sequence[int] = ()
    """With `agent`: events that are that party's and do not say so, such as its commits."""

    @property
    def sql(self) -> str:
        def one_of(values: Sequence[str]) -> str:
            return f"({', '.join(map(literal, values))})"

        in_sessions = f"session IN {one_of(self.sessions)}" if self.sessions else "false"
        also = f"seq IN ({', '.join(str(int(seq)) for seq in self.also)})" if self.also else "false"
        clauses = [
            self.kinds and f"kind IN {one_of(self.kinds)}",
            self.not_kinds and f"kind NOT IN {one_of(self.not_kinds)}",
            self.since is not None and f"placed_at >= {timestamp(self.since)}",
            self.until is not None and f"placed_at <= {timestamp(self.until)}",
            self.repo and f"(repo = {literal(self.repo)} OR repo IS NULL)",
            self.agent and f"(agent = {literal(self.agent)} OR (agent IS NULL AND {in_sessions}) OR {also})",
            not self.agent and self.sessions and in_sessions,
            self.source and f"source = {literal(self.source)}",
            self.after is not None and f"seq > {int(self.after)}",
            self.before is not None and f"seq < {int(self.before)}",
            self.words
            and _holds(
                self.words, "body" if self.words_of is None else _readable(one_of(self.words_of or [""]))
            ),
        ]
        return " AND ".join(str(clause) for clause in clauses if clause) or "true"


def _readable(sessions: str) -> str:
    facts = """CASE kind WHEN 'tool_call' THEN json_extract(body, '$.command')
        WHEN 'commit' THEN json_extract(body, '$.message') END"""
    return f"CASE WHEN session IN {sessions} AND session != '' THEN body ELSE ({facts})::VARCHAR END"


def _holds(words: str, body: str) -> str:
    """Every word is in some value of the body. The names of its fields are taken out only where the words are there."""
    terms = [literal(orjson.dumps(term.lower()).decode()[1:-1]) for term in search_terms(words)]
    anywhere, in_values = (
        " AND ".join(f"contains({text}, {term})" for term in terms)
        for text in (f"lower({body})", f"""regexp_replace(lower({body}), '[{{,]"\\w+":', ' ', 'g')""")
    )
    return f"CASE WHEN {anywhere} THEN {in_values} ELSE false END"


class Reader:
    def __init__(self, database: Database, weights: BlockSizes) -> None:
        self._database = database
        self._weights = weights

    def entries(self, seqs: Iterable[int]) -> list[Entry]:
        """These events, by `seq`. Numbers that are not on record are left out."""
        wanted = sorted({int(seq) for seq in seqs if 0 < seq < 2**62})
        if not wanted:
            return []
        listed = ", ".join(map(str, wanted))
        return list(map(parse, self._rows(f"seq BETWEEN {wanted[0]} AND {wanted[-1]} AND seq IN ({listed})")))

    def pages(self, after: int, last: int) -> Iterator[list[Entry]]:
        """Every event after one `seq` and up to another, in order."""
        return (list(map(parse, page)) for page in self.stored(after, last))

    def stored(self, after: int, last: int, where: str = "true") -> Iterator[list[Stored]]:
        """As `pages`, but not parsed."""
        for start, end in self._weights.pages(after, last):
            if page := self._rows(f"seq > {start} AND seq <= {end} AND {where}"):
                yield page

    def matching(self, where: str) -> Iterator[list[Entry]]:
        """Every event that meets an SQL condition, a page at a time."""
        first, last = self._database.rows(f"SELECT min(seq), max(seq) FROM log WHERE {where}")[0]
        for page in self.stored(first - 1, last, where) if first else ():
            yield list(map(parse, page))

    def select(
        self, which: Selection, limit: int | None, offset: int = 0, newest_first: bool = False
    ) -> list[Entry]:
        direction = "DESC" if newest_first else "ASC"
        if limit is None or limit > _LISTED:
            page = f"ORDER BY seq {direction} LIMIT {literal(limit)} OFFSET {int(offset)}"
            return list(
                map(parse, self._database.rows(f"SELECT {_COLUMNS} FROM log WHERE {which.sql} {page}"))
            )
        # Find the page on the narrow columns first: unpacking bodies is most of the cost of a scan.
        order = f"ORDER BY seq {direction} LIMIT {int(limit)} OFFSET {int(offset)}"
        found = self.entries(
            row[0] for row in self._database.rows(f"SELECT seq FROM log WHERE {which.sql} {order}")
        )
        return found[::-1] if newest_first else found

    def count(self, which: Selection) -> int:
        return self._database.rows(f"SELECT count(*) FROM log WHERE {which.sql}")[0][0]

    def _rows(self, where: str) -> list[Stored]:
        return sorted(self._database.rows(f"SELECT {_COLUMNS} FROM log WHERE {where}"), key=itemgetter(0))
