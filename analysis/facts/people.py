"""Who runs each session, and what it is called.

A session's person is the author of the commits that it made; or whom its events name; or the person behind
its user account, as other sessions of that account show. Spellings are merged by address and by `.mailmap`.

Marks `person` with each session whose person has changed, and invalidates `person` over its life.
"""

import re
from collections import Counter
from functools import lru_cache

from ...intake.paths import account_of, posix_path
from ...schemas.entry import Entry
from ...schemas.times import MINUTE
from ...schemas.wording import excerpt
from ..index.context import Context
from ..index.rows import insert_many, insert_one
from ..index.sessions.parties import SessionFacts
from ..index.stage import Batch, Stage
from ..parsing.regexes import lazy_regex
from .calls import calls_with_id, list_calls
from .calls.model import text
from .commits import get_commit
from .commits.signals import identities
from .turns import first_task

_MAILMAP_LINE = lazy_regex(r"^([^<#\n]*)<([^>\n]*)>(?:[^<\n]*<([^>\n]*)>)?", re.M)
_NOBODYS = frozenset({"root", "runner", "ubuntu", "node", "vscode", "codespace", "user", "admin", "Shared"})
_AT_ONCE = 10 * MINUTE
"""Two sessions work at the same time if the first made a call this soon before the second's act."""
_MOST_COMMITS = 20


class People(Stage):
    name = "people"
    schema = """
    CREATE TABLE authors (email TEXT, name TEXT, PRIMARY KEY (email, name)) WITHOUT ROWID;
    CREATE TABLE mailmaps (repo TEXT PRIMARY KEY, at INT, text TEXT);
    CREATE TABLE session_notes (
        session TEXT, what TEXT, at INT, value TEXT, PRIMARY KEY (session, what)) WITHOUT ROWID;
    CREATE TABLE printed_commits (sha TEXT, session TEXT, PRIMARY KEY (sha, session)) WITHOUT ROWID;
    CREATE INDEX printed_commits_session ON printed_commits (session);
    CREATE TABLE session_people (session TEXT PRIMARY KEY, account TEXT, own TEXT, person TEXT) WITHOUT ROWID;
    CREATE INDEX session_people_account ON session_people (account, own);
    """
    # `own` is the person by the session's own evidence. The account is a user's name, or else a checkout.

    def update(self, batch: Batch) -> None:
        due = {id for id, facts in batch.changed("session").items() if facts.client and self._is_new(facts)}
        due |= {entry.session for entry in batch.events("session") if entry.session and self._note(entry)}
        due |= self._take_commits(batch)
        if self._take_names(batch):
            self.cx.cache.pop("people", None)
            due.update(row[0] for row in self.db.execute("SELECT session FROM session_people"))
        accounts = {self._place(facts) for id in due if (facts := self.cx.parties.session(id))}
        for account in sorted(accounts):
            self._settle(batch, account)

    def _is_new(self, facts: SessionFacts) -> bool:
        row = self.db.execute(
            "SELECT account FROM session_people WHERE session = ?", (facts.session,)
        ).fetchone()
        return row is None or (not row[0] and bool(facts.worktree))

    def _note(self, entry: Entry) -> bool:
        """Keep the latest word on each thing. Says whether any bears on the person."""
        notes = {
            what: value
            for what in ("title", "person", "email", "account", "opening")
            if (value := text(entry.body.get(what)))
        }
        insert_many(
            self.db,
            "session_notes",
            "session, what, at, value",
            [(entry.session, what, entry.at, value[:200]) for what, value in notes.items()],
            upsert="(at, value) = (excluded.at, excluded.value) WHERE (excluded.at, excluded.value) > (at, value)",
        )
        return bool(notes.keys() - {"title", "opening"})

    def _take_commits(self, batch: Batch) -> set[str]:
        calls = [
            call for call in batch.changed("call").values() if call.commits and call.client and call.session
        ]
        rows = [(sha[:7], call.root or call.session) for call in calls for sha in call.commits]
        insert_many(self.db, "printed_commits", "sha, session", rows, "IGNORE")
        due = {session for _, session in rows if session}
        for entry in batch.events("commit"):
            query = "SELECT session FROM printed_commits WHERE sha = ?"
            due.update(row[0] for row in self.db.execute(query, (entry.body["commit"][:7],)))
        batch.changed("committed").update(dict.fromkeys(due))
        return due

    def _take_names(self, batch: Batch) -> bool:
        """Says whether there is a new spelling of a name."""
        authors = {
            (commit.author_email.lower(), commit.author) for commit in batch.changed("commit").values()
        }
        before = self.db.total_changes
        insert_many(self.db, "authors", "email, name", authors, "IGNORE")
        for entry in batch.events("mailmap"):
            insert_one(
                self.db,
                "mailmaps",
                repo=entry.repo,
                at=entry.time or entry.at,
                text=entry.body["text"],
                upsert="(at, text) = (excluded.at, excluded.text) WHERE excluded.at >= at",
            )
        return self.db.total_changes > before

    def _place(self, facts: SessionFacts) -> str:
        """Store what a session's own evidence says, and return its account."""
        notes, folder = _notes(self.cx, facts.session), posix_path(facts.worktree or "")
        account = account_of(folder) or notes.get("account") or folder
        # A named agent may commit under a name of its own.
        authors = Counter(() if facts.name else self._authors(facts.session))
        stated = canonical(self.cx, notes["person"], notes.get("email", "")) if "person" in notes else None
        own = min(authors, key=lambda name: (name != stated, -authors[name], name)) if authors else stated
        account = f"/{stated}" if stated else account
        insert_one(
            self.db,
            "session_people",
            session=facts.session,
            account=account,
            own=own,
            upsert="(account, own) = (excluded.account, excluded.own)",
        )
        return account

    def _authors(self, session: str) -> list[str]:
        is_agent = self.cx.parties.is_agent
        commits = filter(None, (get_commit(self.cx, None, sha) for sha in commits_made(self.cx, session)))
        return [
            canonical(self.cx, commit.author, commit.author_email)
            for commit in commits
            if not (
                identities().of_address("", commit.author, commit.author_email) or is_agent(commit.author)
            )
        ]

    def _settle(self, batch: Batch, account: str) -> None:
        query = "SELECT own, count(*) FROM session_people WHERE account = ? AND own NOTNULL GROUP BY 1"
        counts = Counter(dict(map(tuple, self.db.execute(query, (account,))))) if account else Counter()
        usual = next((name for name, count in counts.items() if 3 * count >= 2 * counts.total()), None)
        personal = account[:1] not in "/" and account not in _NOBODYS
        if personal and not counts:
            usual = _names(self.cx).of_account(account)
        # A session may amend a colleague's commit, so on a personal account the usual author stands.
        person = "coalesce(:usual, own)" if personal else "coalesce(own, :usual)"
        changed = self.db.execute(
            f"UPDATE session_people SET person = {person} WHERE account = :account AND person IS NOT {person}"
            " RETURNING session",
            {"account": account, "usual": usual},
        )
        for (session,) in changed.fetchall():
            if facts := self.cx.parties.session(session):
                batch.mark_changed("person", session)
                batch.invalidate("person", facts.first_at, facts.last_at)


class _Names:
    """One name for each address, and for each login that only one person has."""

    def __init__(self, cx: Context) -> None:
        authors = sorted(
            map(tuple, cx.db.execute("SELECT * FROM authors")), key=lambda row: _fullness(row[1])
        )
        self.by_email = dict(authors)
        self.accounts: dict[str, str] = {}
        spellings = {_squeezed(name): name for _, name in authors}
        self.by_email = {email: spellings[_squeezed(name)] for email, name in self.by_email.items()}
        for (mailmap,) in cx.db.execute("SELECT text FROM mailmaps ORDER BY repo"):
            for name, proper, other in _MAILMAP_LINE.findall(mailmap):
                if name := name.strip() or self.by_email.get(proper.lower()):
                    self.by_email |= dict.fromkeys(filter(None, (proper.lower(), other.lower())), name)
        logins: dict[str, set[str]] = {}
        for email, name in authors:
            for login in (email.partition("@")[0].rpartition("+")[2], name):
                logins.setdefault(_squeezed(login), set()).add(self.by_email[email])
        # Someone who commits as `ada` and, from ada@ another domain, under a full name is one person.
        handles = {}
        for login, names in logins.items():
            if len(full := {name for name in names if " " in name}) == 1:
                handles |= {name: min(full) for name in names if _squeezed(name) == login}
        self.by_email = {email: handles.get(name, name) for email, name in self.by_email.items()}
        people = {login: {handles.get(name, name) for name in names} for login, names in logins.items()}
        self.by_login = {login: min(names) for login, names in people.items() if len(names) == 1}

    def of_account(self, account: str) -> str:
        """The one author whose login it is, or whose name it begins or holds a part of. Otherwise itself."""
        login, parts = (
            _squeezed(account),
            {part for part in re.split(r"[\W_]", account.casefold()) if len(part) > 3},
        )
        names = set(self.by_email.values())
        alike = {name for name in names if len(login) > 4 and _squeezed(name).startswith(login)}
        if re.search(r"[\W_]", account):
            alike |= {name for name in names if not parts.isdisjoint(name.casefold().split())}
        return self.by_login.get(login) or (min(alike) if len(alike) == 1 else account)


def _fullness(name: str) -> tuple[bool, int, str]:
    return " " in name, len(name), name


@lru_cache(maxsize=4096)
def _squeezed(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _names(cx: Context) -> _Names:
    if "people" not in cx.cache:
        cx.cache["people"] = _Names(cx)
    return cx.cache["people"]


def _notes(cx: Context, session: str) -> dict[str, str]:
    return dict(
        map(tuple, cx.db.execute("SELECT what, value FROM session_notes WHERE session = ?", (session,)))
    )


def canonical(cx: Context, name: str, email: str) -> str:
    """The one spelling of a git identity."""
    return _names(cx).by_email.get(email.lower(), name) if "@" in email else name


def named_by_login(cx: Context, login: str) -> str:
    """The person behind an account at a forge or on a machine, if git's authors show one. Otherwise the login."""
    names = _names(cx)
    if login not in names.accounts:
        names.accounts[login] = names.of_account(login)
    return names.accounts[login]


def sessions_run_by(cx: Context, person: str) -> list[str]:
    return [row[0] for row in cx.db.execute("SELECT session FROM session_people WHERE person = ?", (person,))]


def last_heard(cx: Context) -> dict[str, int]:
    """For each person, the time of their sessions' latest event."""
    heard: dict[str, int] = {}
    for session, person in cx.db.execute("SELECT session, person FROM session_people WHERE person NOTNULL"):
        if facts := cx.parties.session(session):
            heard[person] = max(facts.last_at, heard.get(person, 0))
    return heard


def commits_made(cx: Context, session: str) -> list[str]:
    """The starts of the hashes that git printed for a session and its subagents."""
    query = f"SELECT sha FROM printed_commits WHERE session = ? ORDER BY sha LIMIT {_MOST_COMMITS}"
    return [row[0] for row in cx.db.execute(query, (session,))]


def person_of(cx: Context, session: str | None) -> str | None:
    """A subagent's is that of the session above it."""
    query = "SELECT person FROM session_people WHERE session = ? AND person NOTNULL"
    line = cx.parties.lineage(session)[::-1] if session else []
    return next((row[0] for one in line for row in cx.db.execute(query, (one,))), None)


def title_of(cx: Context, facts: SessionFacts) -> str | None:
    """As its client or sender titled it, or else the start of its task."""
    title = _notes(cx, facts.session).get("title") or facts.goal
    if not title and (turn := first_task(cx, facts.session)):
        words = turn.about if turn.form == "command" and turn.about != "/goal" else turn.text or ""
        lines = [line.strip("#* \t") for line in (words or "").split("\n", 20) if line.strip("#* \t")]
        title = (
            lines[1] if turn.form == "plan" and lines[1:] and lines[0].endswith(":") else " ".join(lines[:3])
        )
        title = re.sub(r"\[([^\]]{1,300})\]\([^)]{1,300}\)", r"\1", title)
    return excerpt(title, 80) if title else None


def continues(cx: Context, earlier: str | None, later: str | None, at: int) -> bool:
    """Whether, at a time, one session carries on from another of the same person's, and is no rival to it.

    Agents that were given names are always rivals. So are sessions that take turns at the same time.
    """
    first, second = (
        cx.parties.session(cx.parties.lineage(id)[-1]) if id else None for id in (earlier, later)
    )
    if not (first and second) or first.name or second.name or first.session == second.session:
        return False
    if _is_resumed(cx, first, second) or _is_resumed(cx, second, first):
        return True
    person = person_of(cx, first.session)
    if person != person_of(cx, second.session) or not (
        person or first.worktree == second.worktree is not None
    ):
        return False
    last = list_calls(cx, until=at, session=first.session, newest_first=True, limit=1)
    end = cx.parties.end_after(first.session, last[0].at if last else first.first_at)
    if end and end[0] <= at:
        return True
    if not last or at - last[0].at > _AT_ONCE:
        return bool(first.client)
    # A transcript does not say when its session ended. A hook would have.
    return last[0].at < second.first_at and not last[0].observed


def _is_resumed(cx: Context, copy: SessionFacts, original: SessionFacts) -> bool:
    """A session that is resumed or forked begins as the one that it came from does."""
    opening = _notes(cx, copy.session).get("opening")
    if opening and opening == _notes(cx, original.session).get("opening"):
        return True
    # An older log holds the calls that they share once for each.
    first = list_calls(cx, session=copy.session, limit=1)
    return bool(
        first and first[0].has_global_id and calls_with_id(cx, first[0].call_id or "", original.session, 0)
    )


def same_person(cx: Context, one: str | None, other: str | None) -> bool:
    """Whether one person runs two sessions, neither of which is an agent with a name of its own."""
    sessions = [cx.parties.session(session or "") for session in (one, other)]
    person = person_of(cx, one)
    return (
        all(facts and not facts.name for facts in sessions)
        and bool(person)
        and person == person_of(cx, other)
    )


def one_persons(cx: Context, party: str, session: str | None, at: int) -> bool:
    """Whether a party is only an earlier session of the person who runs this one, or a git identity of theirs."""
    if sessions := cx.parties.sessions_of(party):
        return continues(cx, sessions[0], session, at)
    person, named = person_of(cx, session), re.fullmatch(r"[\w-]+ \((.+)\)", party)
    return bool(person) and named is not None and _names(cx).by_login.get(_squeezed(named[1])) == person
