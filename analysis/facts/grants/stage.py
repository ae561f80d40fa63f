"""Keeps the table of approvals.

Marks `approval` (seq to `Approval`) for each new record. Invalidates `grants` from the time at which
`covering` may now answer differently, and `new_holder` over the life of a new session that an
approval has named.
"""

from ....schemas.authority import BASIC_ACTIONS, Standing
from ....schemas.entry import Entry
from ....schemas.limits import MAX_PATTERNS
from ....schemas.times import FOREVER, parse_time
from ...index.rows import insert_one
from ...index.stage import Batch, Stage
from ..calls import once
from ..calls.prefilter import calls_of
from ..writes import SAME_EDIT
from . import gated
from .records import ANYONE, NOBODY, SCHEMA, Approval, select

# Only our own readers of a client's hooks, telemetry and transcripts can report its permission prompt.
_CLIENT_SOURCES = ("hook", "otlp", "transcript", "import:")
_MOST_TEXT, _MOST_ACTIONS = 2000, 100


class Grants(Stage):
    name = "grants"
    schema = SCHEMA + gated.SCHEMA

    def update(self, batch: Batch) -> None:
        for entry in once(batch, "approval", "flag"):
            if approval := (_approval(entry) if entry.kind == "approval" else _marker(entry)):
                self._add(batch, approval)
                # A request that only states an earlier time could be made to fit any open yes.
                if approval.action == "request" and entry.observed_at is not None:
                    self._answer_late_request(batch, approval)
        self._unmask_issuers(batch)
        gated.note_gated_calls(self.cx, batch)
        self._note_uses(batch)
        if batch.changed("party") or batch.invalidated("new_session"):
            self._follow_parties(batch)

    def _add(self, batch: Batch, approval: Approval) -> None:
        if approval.holder == NOBODY:
            self._fill_from_request(approval)
        insert_one(self.db, "approvals", **approval.row())
        batch.mark_changed("approval", approval.seq, approval)
        self._note_holder(approval.holder)
        if approval.uses is not None and approval.action == "grant":
            self.cx.cache.pop("limited_grants", None)
        if approval.action in ("grant", "revoke", "deny"):
            batch.invalidate("grants", approval.at, FOREVER)

    def _note_holder(self, holder: str) -> None:
        if facts := self.cx.parties.session(holder):
            insert_one(self.db, "holding_sessions", "REPLACE", session=holder, party=facts.party)

    def _fill_from_request(self, grant: Approval) -> None:
        """A grant that only names a request is a yes to it. The first with that id counts, so that nobody
        can widen a request after it was read."""
        for asked in select(self.cx, "id = :id AND action = 'request' ORDER BY seq LIMIT 1", id=grant.id):
            if asked.holder != ANYONE:
                grant.holder, grant.paths = asked.holder, grant.paths or asked.paths
                grant.actions = asked.actions if grant.actions == ["*"] else grant.actions
                grant.repo = grant.repo or asked.repo

    def _answer_late_request(self, batch: Batch, asked: Approval) -> None:
        where = "id = :id AND holder = :nobody AND at >= :at"
        for grant in select(self.cx, where, id=asked.id, nobody=NOBODY, at=asked.at):
            self.db.execute("DELETE FROM approvals WHERE seq = ?", (grant.seq,))
            self._add(batch, grant)

    def _unmask_issuers(self, batch: Batch) -> None:
        issuer, following = "", "SELECT min(issuer) FROM approvals WHERE assumed AND issuer > ?"
        while issuer := self.db.execute(following, (issuer,)).fetchone()[0]:
            if self.cx.parties.is_agent(issuer):
                self.db.execute(
                    "UPDATE approvals SET standing = 'agent' WHERE assumed AND issuer = ?", (issuer,)
                )
                for approval in select(self.cx, "assumed AND issuer = :issuer", issuer=issuer):
                    batch.mark_changed("approval", approval.seq, approval)
                    batch.invalidate("grants", approval.at, FOREVER)
                self.db.execute("UPDATE approvals SET assumed = 0 WHERE assumed AND issuer = ?", (issuer,))

    def _note_uses(self, batch: Batch) -> None:
        """An action by the holder of a limited grant may leave none for the actions after it."""
        if (limited := self.cx.cache.get("limited_grants")) is None:
            query = """SELECT DISTINCT holder, may_delegate FROM approvals INDEXED BY approvals_limited
                WHERE action = 'grant' AND uses IS NOT NULL"""
            limited = self.cx.cache["limited_grants"] = self.db.execute(query).fetchall()
        if not limited:
            return
        holders = {self.cx.parties.resolve(holder) for holder, _ in limited}
        anyone = ANYONE in holders or any(may_delegate for _, may_delegate in limited)
        name = self.cx.parties.name
        times = [
            entry.at
            for entry in batch.events("edit")
            if anyone or name(entry.agent, entry.session) in holders
        ]
        calls = (*calls_of(batch, "edit"), *gated.possibly_gated(batch))
        times += [call.at for call in calls if anyone or name(call.agent, call.session) in holders]
        if times:
            batch.invalidate("grants", min(times) - SAME_EDIT, FOREVER)

    def _follow_parties(self, batch: Batch) -> None:
        """A grant to a session, or by one, is another party's once that session is named."""
        renamed = batch.changed("party")
        spans = batch.invalidated("party", "new_session")
        for session, facts in batch.changed("session").items():
            if session in renamed or any(start <= facts.first_at <= end for start, end in spans):
                if self.db.execute("SELECT 1 FROM approvals WHERE holder = ?", (session,)).fetchone():
                    self._note_holder(session)
                    batch.invalidate("new_holder", facts.first_at, facts.last_at)
                    self._invalidate_from_first_grant(batch, session, -FOREVER)
                # Grants to its party's name may go back for weeks, and it bears on them only from its start.
                for name in (facts.party, renamed[session]) if session in renamed else ():
                    self._invalidate_from_first_grant(batch, name, facts.first_at)

    def _invalidate_from_first_grant(self, batch: Batch, holder: str, earliest: int) -> None:
        query = "SELECT min(at) FROM approvals WHERE holder = ? AND action = 'grant'"
        if (first := self.db.execute(query, (holder,)).fetchone()[0]) is not None:
            batch.invalidate("grants", max(first, earliest), FOREVER)


def _approval(entry: Entry) -> Approval | None:
    body = entry.body
    action, standing = body["action"], _standing(entry)
    call_id = _text(entry, "call_id")
    if standing == "rule" and (call_id or _text(entry, "reported_by")):
        return None  # one for every call of an unattended agent; the call itself says who decided
    if standing == "prompt" and action == "grant":
        action = "prompt"
    # A revocation names its grant, or a holder to end all that it has. One with neither ends nothing.
    own = entry.agent or entry.session
    # A grant that forgets its holder is not everyone's, unless it approves one commit, as a review does.
    unnamed = NOBODY if action == "grant" and not body.get("commit") else ANYONE
    holder = body.get("holder") or ("" if action == "revoke" else own or unnamed)
    grant = body.get("grant") or ("" if action == "revoke" else body.get("id") or f"event-{entry.seq}")
    via = entry.via
    return Approval(
        seq=entry.seq,
        action=action,
        id=grant,
        at=entry.at,
        source=entry.source,
        standing=standing,
        attempt=str(via.get("act") or entry.seq) if via.get("attempt") else None,
        agent=entry.agent if entry.trusted else via.get("token_agent") or entry.agent,
        session=entry.session,
        repo=entry.repo,
        issuer=body.get("issuer") or (via.get("operator") if standing == "human" else None),
        holder=holder,
        actions=[name.strip().lower() for name in body.get("actions") or ()][:_MOST_ACTIONS] or ["*"],
        paths=[path.removeprefix("./") for path in body.get("paths") or () if path][:MAX_PATTERNS],
        commit=body["commit"].lower() if body.get("commit") else None,
        expires=parse_time(body["expires"]) if body.get("expires") else FOREVER,
        uses=None if body.get("uses") is None else min(body["uses"], 2**31),
        parent=body.get("parent"),
        may_delegate=bool(body.get("may_delegate")),
        call_id=call_id,
        command=_text(entry, "command"),
        note=_text(entry, "reason") or _text(entry, "note") or _text(entry, "text"),
        assumed=standing == "human" and "origin" not in body and "issuer" in body and "operator" not in via,
        says_human=body.get("origin") == "human",
    )


def _standing(entry: Entry) -> Standing:
    body = entry.body
    origin, issuer = body.get("origin"), body.get("issuer")
    if entry.via.get("attempt") or origin == "agent":
        return "agent"
    if origin == "rule":
        return "rule"
    if origin == "human" and reported_by_client(entry):
        return "prompt"
    if entry.trusted:
        by_agent = issuer in (entry.agent, entry.session, body.get("holder")) if issuer else entry.agent
        return "agent" if by_agent and origin != "human" else "human"
    by_agent = entry.agent or entry.session or has_agents_rights(entry)
    return "agent" if by_agent or (issuer and issuer == body.get("holder")) else "unverified"


def has_agents_rights(entry: Entry) -> bool:
    """It was handed to the ledger by `emit` or with an agent's token, so no person is behind it."""
    return not entry.trusted and bool(
        entry.source == "emit" or entry.via.get("direct") or entry.via.get("token_agent")
    )


def is_operators_marker(entry: Entry) -> bool:
    """A trusted log can tell of a file that an agent wrote; a flag configured as trusted cannot be one."""
    by_operator = entry.source.partition("@")[0] == "flags" or entry.body.get("origin") == "human"
    return entry.trusted and by_operator and not (entry.agent or entry.session)


def reported_by_client(entry: Entry) -> bool:
    return bool(_text(entry, "reported_by")) and entry.source.startswith(_CLIENT_SOURCES)


def _marker(entry: Entry) -> Approval | None:
    """An approval marker that only the operator can write is a grant to all for as long as it is there."""
    body = entry.body
    if body.get("meaning") != "approval" or not is_operators_marker(entry):
        return None
    return Approval(
        entry.seq, "revoke" if body["op"] == "cleared" else "grant", f"flag:{body['path']}", entry.at,
        entry.source, "human", None, None, None, entry.repo, "operator", ANYONE, list(BASIC_ACTIONS),
        body.get("paths") or [], None, FOREVER, None, None, False, None, None, None, False, True,
    )  # fmt: skip


def _text(entry: Entry, field: str) -> str | None:
    value = entry.body.get(field)
    return value[:_MOST_TEXT] if isinstance(value, str) and value else None
