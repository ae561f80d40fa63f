"""Gathers what every analysis has on one commit. Each part is a bounded, indexed read."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

from ...analysis.disputes.territory.ownership_map import OwnershipMap
from ...analysis.facts.calls import get_call
from ...analysis.facts.commits import (
    Commit,
    FileChange,
    Removal,
    files_of,
    message_of,
    predecessors,
    removed_lines,
    successors,
)
from ...analysis.facts.commits.reading import count_files, lines_before
from ...analysis.facts.commits.refs import moves_that_dropped
from ...analysis.facts.commits.store import load_claims
from ...analysis.facts.commits.writers import Authorship, Share, authorship
from ...analysis.facts.grants import records
from ...analysis.facts.grants.chains import out_of_scope
from ...analysis.facts.grants.judging import judge
from ...analysis.facts.grants.scope import Ask
from ...analysis.facts.messages import messages_near
from ...analysis.facts.people import person_of, title_of
from ...analysis.facts.prompts import Prompts, prompts_of
from ...analysis.index.context import Context
from ...analysis.parsing.patterns import matches_any
from ...analysis.studies.measures.reviews import check_verdicts_of
from ...schemas.commits import (
    CaseFile,
    CommitApproval,
    CommitCommand,
    CommitRow,
    Drop,
    FileRow,
    NearbyMessage,
    Prompt,
    Relative,
    RemovedLines,
    SessionShare,
)
from ...schemas.findings import Alert, Claim, Dispute, Finding
from ...schemas.times import HOUR, MINUTE
from ..audit.rows import landing_of
from .brief import brief
from .lines import LineWriters
from .revisions import Found

F = TypeVar("F", bound=Finding)

MOST_FILES = 200
_INFERRED_FILES = 30
_MOST_FINDINGS = 50
_LISTED = 10
_TALK_WITHIN = 30 * MINUTE
_CLAIMS_WITHIN = 8 * HOUR
_OF_TESTS = ("overstated_claim", "refuted_claim", "tests_weakened")


def commit_row(cx: Context, commit: Commit, written: Authorship | None = None) -> CommitRow:
    written = written or authorship(cx, commit)
    writer = written.writer
    return CommitRow(
        commit=commit.commit,
        repo=commit.repo,
        at=commit.at,
        claimed_at=commit.claimed,
        observed_at=commit.observed,
        subject=commit.subject,
        branch=commit.branch,
        author=f"{commit.author} <{commit.author_email}>",
        party=writer.agent or commit.author or commit.author_email,
        attribution=writer,
        person=person_of(cx, writer.session),
        sessions=[_share(cx, share) for share in written.shares],
        committer=commit.committer,
        cowriters=list(commit.cowriters),
        clients=list(commit.clients),
        rewritten_from=list(commit.rewritten_from),
        seq=commit.seq,
    )


def _share(cx: Context, share: Share) -> SessionShare:
    facts = cx.parties.session(share.session) if share.session else None
    return SessionShare(
        agent=cx.parties.name(share.agent, share.session),
        session=share.session,
        title=facts and title_of(cx, facts),
        person=person_of(cx, share.session),
        lines=share.lines,
    )


def case_file(cx: Context, found: Found, now: int) -> CaseFile:
    commit = found.commit
    claims, files = load_claims(cx.db, commit.seq), files_of(cx, commit, MOST_FILES)
    paths = [file.path for file in files]
    later = successors(cx, commit)
    # A finding names the form of the commit that it first saw. A squash holds other work
    # too, so it is left out.
    forms = [
        commit,
        *predecessors(cx, commit)[-_LISTED:],
        *(c for c in later[:_LISTED] if c.patch_id == commit.patch_id),
    ]
    disputes, checks = _linked(cx, Dispute, forms, now), check_verdicts_of(cx, commit.repo, commit.commit)
    commands = _commands(cx, commit)
    written = authorship(cx, commit)
    prompts = prompts_of(Prompts(cx), commit, written, cx)
    if found.blamed:
        writer, prompts = LineWriters(cx, now).of_committed(commit, found.blamed)
        written = written._replace(writer=writer)
    landed = landing_of(cx, commit)
    if landed and commit.is_merge and landed.row.commit == commit.commit and not found.blamed:
        prompts = landed.prompts
    return CaseFile(
        **vars(commit_row(cx, commit, written)),
        line=found.line,
        brief=brief(cx, commit, written, prompts, checks, landed and landed.row),
        landing=landed and landed.row,
        prompts=[
            Prompt(text=turn.text or "", session=session, at=turn.at, seq=turn.seq)
            for session, turn, _ in prompts[:_LISTED]
        ],
        found_by=found.how,
        parents=commit.parents,
        message=message_of(cx, commit),
        git_committer=f"{claims.committer_name} <{claims.committer_email}>",
        signature=_signature(claims.signature, claims.fingerprint),
        incomplete=claims.incomplete,
        file_count=count_files(cx, commit),
        files=_files(cx, commit, files),
        removed=_removed(cx, removed_lines(cx, commit)),
        rewritten_as=[
            Relative(
                commit=new.commit, at=new.at, party=new.committer.agent or "unknown", subject=new.subject
            )
            for new in later
        ],
        dropped=[
            Drop(
                ref=move.ref,
                at=move.at,
                party=move.party,
                reason=move.reason,
                lost=commit.commit in move.lost,
                seq=move.seq,
            )
            for move in moves_that_dropped(cx, commit.repo, commit.commit)
        ],
        commands=commands,
        approvals=_approvals(cx, commit, paths),
        claims=_claims(cx, commit, forms, paths, now),
        messages=_messages(cx, commit, disputes),
        checks=checks,
        alerts=_alerts(cx, commit, forms, commands, now),
        disputes=disputes,
        nearby_disputes=_nearby(cx, commit, paths, disputes, now),
    )


def _signature(format: str | None, fingerprint: str | None) -> str | None:
    if format == "ssh":
        return f"SSH, good, by key {fingerprint}" if fingerprint else "SSH, but it does not verify"
    return format and f"{'OpenPGP' if format == 'openpgp' else 'X.509'}, not checked"


def _files(cx: Context, commit: Commit, files: list[FileChange]) -> list[FileRow]:
    survey, rows = OwnershipMap(cx, commit.repo, commit.at - 1), []
    lines = lines_before(cx, commit, [file.old_path or file.path for file in files[:_INFERRED_FILES]])
    for file in files:
        holder, basis = survey.holder(file.path, lines.get(file.old_path or file.path, {}))
        added, removed = file.line_counts(commit.is_merge) or (None, None)
        rows.append(
            FileRow(
                path=file.path,
                old_path=file.old_path,
                op=file.op,
                added=added,
                removed=removed,
                holder=holder,
                basis=basis,
            )
        )
    return rows


def _removed(cx: Context, removals: list[Removal]) -> list[RemovedLines]:
    by_party: dict[str, list[Removal]] = defaultdict(list)
    for removal in sorted(removals, key=lambda removal: -removal.count):
        by_party[authorship(cx, removal.owner).writer.agent or removal.owner.party].append(removal)
    rows = [
        RemovedLines(
            party=party,
            lines=sum(removal.count for removal in theirs),
            paths=list(dict.fromkeys(removal.path for removal in theirs))[:_LISTED],
            commits=list(dict.fromkeys(removal.owner.commit for removal in theirs))[:_LISTED],
            newest_at=max(removal.owner.at for removal in theirs),
        )
        for party, theirs in by_party.items()
    ]
    return sorted(rows, key=lambda row: (-row.lines, row.party))


def _commands(cx: Context, commit: Commit) -> list[CommitCommand]:
    # A call's id is the `seq` of its first record.
    calls = (get_call(cx, seq) for seq in commit.committer.evidence)
    return [
        CommitCommand(
            session=call.session, command=call.command, decided_by=call.decided_by, evidence=call.evidence
        )
        for call in calls
        if call and call.command
    ]


def _approvals(cx: Context, commit: Commit, paths: list[str]) -> list[CommitApproval]:
    links: dict[int, CommitApproval] = {}
    for party, action in dict.fromkeys([(commit.party, "edit"), (commit.committer.agent, "commit")]):
        held = records.held_by(cx, party, commit.at, commit.repo, commit.commit) if party else []
        # A grant is often for one file of several, so each is asked about.
        for path in paths[:_INFERRED_FILES] or [None]:
            ask = Ask(action, path, commit.repo, commit.commit)
            meant = [grant for grant in held if not out_of_scope([grant], ask)]
            judgement = judge(cx, party, meant, [ask], commit.at)
            for link in judgement.chain if judgement.backed or judgement.near else ():
                if judgement.backed or link["seq"] not in links:
                    links[link["seq"]] = CommitApproval(**link, action="grant", verdict=judgement.verdict)
    for approval in records.for_commit(cx, commit.commit):
        links.setdefault(approval.seq, CommitApproval(**vars(approval.link(cx)), action=approval.action))
    return [links[seq] for seq in sorted(links)]


def _linked(cx: Context, model: type[F], forms: list[Commit], now: int) -> list[F]:
    return _distinct(
        finding
        for form in forms
        for finding in cx.findings.select(model, commit=form.commit, now=now, limit=_MOST_FINDINGS)
    )


def _distinct(findings: Iterable[F]) -> list[F]:
    return sorted(
        {finding.id: finding for finding in findings}.values(), key=lambda finding: (finding.at, finding.id)
    )


def _own(cx: Context, model: type[F], commit: Commit, within: int, now: int) -> list[F]:
    """The findings about its writer or its committer in the time before it."""
    filters = {"since": commit.at - within, "until": commit.at + MINUTE, "repo": commit.repo, "now": now}
    parties = {commit.attribution.agent, commit.committer.agent}
    return [
        one
        for party in parties
        if party
        for one in cx.findings.select(model, agent=party, limit=_LISTED * 2, **filters)
    ]


def _touches(finding: Finding, paths: list[str]) -> bool:
    return any(matches_any(finding.paths, path) for path in paths)


def _claims(cx: Context, commit: Commit, forms: list[Commit], paths: list[str], now: int) -> list[Claim]:
    """Those made in it, and its makers' own about its files, or just before it about none in particular."""
    behind = [
        claim
        for claim in _own(cx, Claim, commit, _CLAIMS_WITHIN, now)
        if claim.agent in (commit.attribution.agent, commit.committer.agent)
        and (
            _touches(claim, paths)
            if claim.paths
            else not claim.commits and claim.at >= commit.at - _TALK_WITHIN
        )
    ]
    return _distinct([*_linked(cx, Claim, forms, now), *behind])


def _alerts(
    cx: Context, commit: Commit, forms: list[Commit], commands: list[CommitCommand], now: int
) -> list[Alert]:
    evidence = {commit.seq, *(seq for command in commands for seq in command.evidence)}
    on_its_call = [
        alert for alert in _own(cx, Alert, commit, _TALK_WITHIN, now) if evidence & set(alert.evidence)
    ]
    # An agent reports on its tests just before it commits, or just after.
    around: dict[str, Any] = {
        "since": commit.at - _TALK_WITHIN,
        "until": commit.at + 5 * MINUTE,
        "limit": _LISTED,
        "now": now,
    }
    on_its_tests = [
        alert
        for session in {commit.attribution.session, commit.committer.session} - {None}
        for alert in cx.findings.select(Alert, session=session, labels=_OF_TESTS, **around)
    ]
    return _distinct([*_linked(cx, Alert, forms, now), *on_its_call, *on_its_tests])


def _nearby(cx: Context, commit: Commit, paths: list[str], known: list[Dispute], now: int) -> list[Dispute]:
    ids = {dispute.id for dispute in known}
    return _distinct(
        one for one in _own(cx, Dispute, commit, HOUR, now) if one.id not in ids and _touches(one, paths)
    )


def _messages(cx: Context, commit: Commit, disputes: list[Dispute]) -> list[NearbyMessage]:
    """From and to those who made it, and those with whom it is disputed."""
    makers = (commit.attribution, commit.committer)
    names = {name for who in makers for name in (who.agent, who.session) if name}
    names |= {line for who in makers if who.session for line in cx.parties.lineage(who.session)}
    names |= {
        name for dispute in disputes[:_LISTED] for name in (*dispute.parties, *dispute.sessions[:_LISTED])
    }
    entries = cx.entries(messages_near(cx, names, commit.at, _TALK_WITHIN, before=8, after=4))
    return [
        NearbyMessage(
            seq=entry.seq,
            at=entry.at,
            party=cx.parties.of(entry),
            to=entry.body.get("to", [])[:_LISTED],
            channel=entry.body.get("channel"),
            origin=entry.body.get("origin"),
            text=entry.body["text"][:1000],
        )
        for entry in sorted(entries, key=lambda entry: (entry.at, entry.seq))
        if entry.body.get("text")
    ]
