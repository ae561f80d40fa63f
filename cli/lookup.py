"""`lookup`: one commit, as a short case file."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from ..schemas.times import MINUTE
from ..schemas.wording import counted, excerpt
from ..service import api
from .output import AsJson, Repo, connect, facts, folder_meant, one_line, print_diff, print_json, say, when

if TYPE_CHECKING:
    from ..schemas.commits import CaseFile, CommitCommand, Diff, NearbyMessage
    from ..schemas.findings import Attribution, Finding


_FILES = 12
_PARTIES = 5
_BASES = {"declared": "{}'s territory", "codeowners": "{} in CODEOWNERS", "inferred": "mostly written by {}"}


def lookup(
    rev: Annotated[
        str, typer.Argument(help="A hash, also one since rebased away; a ref; '#96'; or PATH:LINE.")
    ],
    repo: Repo = None,
    diff: Annotated[bool, typer.Option("--diff", help="Also print its patch.")] = False,
    as_json: AsJson = False,
) -> None:
    """All about one commit: what was asked, who wrote it, and whether it was tested, reviewed and landed.

    Example: turfwatch lookup src/billing/tax.py:42
    """
    folder = folder_meant(repo)
    with connect() as client:
        case = client.call(api.LOOKUP, rev=rev, repo=repo, folder=folder)
        patch = client.call(api.COMMITS_DIFF, rev=case.commit, repo=case.repo) if diff else None
    if as_json:
        print_json(dict(case, diff=patch) if patch else case)
        return
    say(f"{case.commit[:12]}  {one_line(case.subject)}", bold=True)
    if case.line:
        say(f"{case.line.path}:{case.line.line}  {case.line.text or ''}")
    brief = case.brief
    facts(
        {
            "Asked": brief.asked,
            "Written": brief.written,
            "Tested": brief.tested,
            "Reviewed": brief.reviewed,
            "Landed": brief.landed,
        }
    )
    _section("Disputes", _disputes(case))
    _section("Alerts", (f"{a.id}  {a.severity} {a.rule}{_status(a)}: {a.summary}" for a in case.alerts))
    say("\nHow it is known", bold=True)
    facts(_summary(case))
    _section("Sessions", _sessions(case))
    _section("Files", _files(case))
    _section("Lines it removed", _removed(case))
    _section("Authority", _authority(case))
    _section("Afterwards", _afterwards(case))
    # A session's own prompts and replies are in its timeline.
    _section(
        "Messages around it",
        [_message(one) for one in case.messages if one.channel not in ("prompt", "reply", "spawn")],
    )
    if patch:
        _patch(patch)


def _section(title: str, lines: Iterable[str]) -> None:
    if shown := list(lines):
        say(f"\n{title}", bold=True)
        for line in shown:
            say("  " + line.replace("\n", " "))


def _who(who: "Attribution", otherwise: str) -> str:
    if not who.agent:
        return otherwise
    details = [who.client, who.model, who.session and f"session {who.session}"]
    details = [detail for detail in details if detail and detail != who.agent.partition(" ")[0]]
    return who.agent + (f" ({', '.join(details)})" if details else "")


def _summary(case: "CaseFile") -> dict[str, object]:
    writer, committer = case.attribution, case.committer
    apart = (writer.agent, writer.session) != (committer.agent, committer.session)
    return {
        "Found": None if case.line and case.line.text is not None else case.found_by,
        "Where": case.repo + (f", branch {case.branch}" if case.branch else ""),
        "When": _time(case),
        "Writer": _who(writer, "") or None,
        "How sure": f"{writer.confidence}: {writer.how}",
        "Committer": _committer(case) if apart else writer.agent and "the same",
        "Command": [_command(one) for one in case.commands],
        "Git author": writer.agent and case.author,
        "Git committer": case.git_committer if case.git_committer != case.author and not apart else None,
        "Signature": case.signature,
        "Merges": [parent[:10] for parent in case.parents] if len(case.parents) > 1 else None,
        "Rewrites": [old[:10] for old in case.rewritten_from],
        "Checks": case.checks and case.checks.summary,
        "Evidence": "events " + ", ".join(map(str, sorted({*writer.evidence, *committer.evidence}))),
    }


def _committer(case: "CaseFile") -> str:
    who = case.committer
    if who.agent and who.confidence != "claimed":
        return f"{_who(who, '')}, {who.confidence}: {who.how}"
    return f"no session was seen making it; git names {case.git_committer}"


def _sessions(case: "CaseFile") -> Iterator[str]:
    for share in case.sessions[:_PARTIES] if len(case.sessions) > 1 else ():
        person = f" for {share.person}" if share.person else ""
        yield f"{counted(share.lines, 'line')} by {share.agent}{person}: {share.title or share.session or ''}"


def _command(call: "CommitCommand") -> str:
    text = excerpt(one_line(call.command), 160)
    return f"{text} (allowed by a person)" if call.decided_by == "human" else text


def _time(case: "CaseFile") -> str:
    apart = abs(case.at - case.claimed_at) > MINUTE
    own_date = f"; it dates itself {when(case.claimed_at)}" if apart else ""
    if case.observed_at:
        return f"{when(case.at)}, observed{own_date}"
    if apart:
        return f"about {when(case.at)}, by when turfwatch looked{own_date}"
    return f"{when(case.at)}, by its own date"


def _files(case: "CaseFile") -> Iterator[str]:
    # Files in declared territory matter most, so they are never the ones cut.
    for file in sorted(case.files, key=lambda file: file.basis != "declared")[:_FILES]:
        name = f"{file.old_path} -> {file.path}" if file.old_path else file.path
        notes = [{"create": "new", "delete": "deleted"}.get(file.op)]
        notes += [f"+{file.added} -{file.removed}"] if file.added or file.removed else []
        notes += [_BASES[file.basis].format(file.holder or "an unknown party")] if file.basis else []
        yield name + (f": {said}" if (said := ", ".join(filter(None, notes))) else "")
    if case.file_count > _FILES:
        yield f"and {case.file_count - _FILES:,} more"
    if case.incomplete:
        yield f"Incomplete: {case.incomplete}."


def _removed(case: "CaseFile") -> Iterator[str]:
    for row in case.removed[:_PARTIES]:
        whose = "its writer's own" if row.party == case.party else f"by {row.party}"
        commits = ", ".join(commit[:10] for commit in row.commits[:3])
        if len(row.commits) > 3:
            commits += ", …"
        yield f"{row.lines:,} {whose}, last written {when(row.newest_at)} ({commits})"
    if rest := case.removed[_PARTIES:]:
        yield f"and {sum(row.lines for row in rest):,} by {len(rest)} more"


def _status(finding: "Finding") -> str:
    return "" if finding.status == "open" else f" ({finding.status})"


def _disputes(case: "CaseFile") -> Iterator[str]:
    for dispute in case.disputes:
        ruling = dispute.ruling
        yield f"{dispute.id}  {dispute.severity} {dispute.kind}{_status(dispute)}: {dispute.summary}"
        yield f"  Ruling: for {ruling.holder or 'nobody'} ({ruling.basis}). {ruling.reason}"
    for dispute in case.nearby_disputes:
        yield (f"{dispute.id}  {dispute.kind}{_status(dispute)}, over the same files: {dispute.summary}")


def _authority(case: "CaseFile") -> Iterator[str]:
    for link in case.approvals:
        scope = f"{', '.join(link.actions) or 'it'} on {', '.join(link.paths) or 'all paths'}"
        # The JSON leaves a missing verdict out.
        verdict = f"; {link.verdict}" if hasattr(link, "verdict") else ""
        reason = f": {link.broken}" if link.broken else ""
        parties = f"{link.issuer or 'unknown'} ({link.origin}) to {link.holder}"
        yield f"{link.action.capitalize()} {link.grant}, {parties}: {scope}{verdict}{reason}"
    for claim in case.claims:
        yield f'Claim by {claim.agent}, {claim.verdict}: "{excerpt(claim.text, 200)}"'


def _afterwards(case: "CaseFile") -> Iterator[str]:
    events = [(new.at, f"rewritten as {new.commit[:10]} by {new.party}") for new in case.rewritten_as]
    for drop in case.dropped:
        what = f"dropped from {drop.ref.removeprefix('refs/heads/')} by {drop.party or 'an unknown party'}"
        gone = "; no branch held it then" if drop.lost and not case.rewritten_as else ""
        events.append((drop.at, what + (f" ({drop.reason})" if drop.reason else "") + gone))
    return (f"{when(at)}  {what}" for at, what in sorted(events))


def _message(message: "NearbyMessage") -> str:
    who = message.party or "unknown"
    if message.channel == "prompt":
        who = f"{message.origin or 'someone'} to {who}"
    elif message.to:
        who += f" to {', '.join(message.to)}"
    return f"{when(message.at)}  {who}: {excerpt(one_line(message.text), 200)}"


def _patch(diff: "Diff") -> None:
    say()
    print_diff(diff.text)
    if diff.truncated:
        say("The patch is cut here.")
    if diff.omitted:
        say(f"Left out, as too large or not in this clone: {one_line(diff.omitted[:20])}")
