"""The operations that the command line and the console call, each with the type of its answer.

No model is imported at run time. A test holds each type to its operation's.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from .endpoint import Endpoint

if TYPE_CHECKING:
    from ..schemas.audit import Audit, LandingRow
    from ..schemas.authority import CheckResult, Granted, GrantView, Graph, InputView, RequestView
    from ..schemas.commits import BlamedLine, CaseFile, CommitCount, CommitRow, Diff
    from ..schemas.events import Json
    from ..schemas.findings import Alert, Claim, Dispute
    from ..schemas.fleet import Episode, ModelRecord, Spread, Statement, TrackRecord
    from ..schemas.markets import Agreement, Market, Price
    from ..schemas.measures import Activity, ActivityWindow, Payoff, Reviews
    from ..schemas.probe import Score, Study
    from ..schemas.publish import Published
    from ..schemas.registration import Registration
    from ..schemas.reports import Run
    from ..schemas.territory import ContestedFile, FolderMap, Holding, Sharing, TerritoryMap
    from ..schemas.usage import UsageRow
    from ..schemas.work import DisputeDiff, FileVersion, MergeWarning, RecoveredFile, Recovery
    from .ops.actions import ActionView, BasisCount
    from .ops.alerts import AlertCase, Decided, Triaged
    from .ops.attention import AnyFinding, Totals
    from .ops.audit import AuditText, Latest
    from .ops.contents import Contents
    from .ops.evidence import EventProof, Signed, Verification
    from .ops.freezes import FreezeState
    from .ops.gate import Gate
    from .ops.github import Connected, Read
    from .ops.health import Health, Progress
    from .ops.inbox import Item
    from .ops.intake import Forgotten, Scanned, Stored
    from .ops.log import Quarantined, Rebuilt
    from .ops.policy import Guards, Rules, Trial
    from .ops.probe import StudyRecorded
    from .ops.reports import Rendered, Schedule
    from .ops.search import Results
    from .ops.sessions import Session, SessionInTree, ToolCall
    from .ops.story import Chapter, Lane
    from .ops.territory import Outcome
    from .ops.timeline import TimelineStep
    from .ops.tokens import NewToken, Revoked, SignInLink, TokenView
    from .ops.upkeep import Archived, BackedUp, Erased, Restored
    from .setup.checks import Check

AGENTS: Endpoint[list[str]] = Endpoint("agents")
ALERTS: Endpoint[list[Alert]] = Endpoint("alerts")
ALERTS_COUNTS: Endpoint[dict[str, int]] = Endpoint("alerts/counts")
ALERTS_SHOW: Endpoint[AlertCase] = Endpoint("alerts/show")
ARCHIVE: Endpoint[Archived] = Endpoint("archive", "POST")
ATTENTION: Endpoint[list[Item]] = Endpoint("attention")
AUDIT: Endpoint[list[LandingRow]] = Endpoint("audit")
AUDIT_BUNDLE: Endpoint[Json] = Endpoint("audit/bundle")
AUDIT_LATEST: Endpoint[Latest] = Endpoint("audit/latest")
AUDIT_RENDERED: Endpoint[AuditText] = Endpoint("audit/rendered")
AUDIT_SUMMARY: Endpoint[Audit] = Endpoint("audit/summary")
AUTHORITY_ACTIONS: Endpoint[list[ActionView]] = Endpoint("authority/actions")
AUTHORITY_ACTIONS_COUNTS: Endpoint[list[BasisCount]] = Endpoint("authority/actions/counts")
AUTHORITY_CHECK: Endpoint[CheckResult] = Endpoint("authority/check")
AUTHORITY_CLAIM: Endpoint[Claim] = Endpoint("authority/claim")
AUTHORITY_CLAIMS: Endpoint[list[Claim]] = Endpoint("authority/claims")
AUTHORITY_DENY: Endpoint[Granted] = Endpoint("authority/deny", "POST")
AUTHORITY_GRANT: Endpoint[Granted] = Endpoint("authority/grant", "POST")
AUTHORITY_GRANTS: Endpoint[list[GrantView]] = Endpoint("authority/grants")
AUTHORITY_GRAPH: Endpoint[Graph] = Endpoint("authority/graph")
AUTHORITY_INPUTS: Endpoint[list[InputView]] = Endpoint("authority/inputs")
AUTHORITY_REQUEST: Endpoint[Granted] = Endpoint("authority/request", "POST")
AUTHORITY_REQUESTS: Endpoint[list[RequestView]] = Endpoint("authority/requests")
AUTHORITY_REVOKE: Endpoint[Granted] = Endpoint("authority/revoke", "POST")
BACKUP: Endpoint[BackedUp] = Endpoint("backup", "POST")
BLAME: Endpoint[list[BlamedLine]] = Endpoint("blame")
BUNDLE: Endpoint[Json] = Endpoint("bundle")
CALLS: Endpoint[list[ToolCall]] = Endpoint("calls")
CHECKPOINT: Endpoint[Signed] = Endpoint("checkpoint")
COMMITS: Endpoint[list[CommitRow]] = Endpoint("commits")
COMMITS_COUNT: Endpoint[list[CommitCount]] = Endpoint("commits/count")
COMMITS_DIFF: Endpoint[Diff] = Endpoint("commits/diff")
CONFLICTS: Endpoint[list[MergeWarning]] = Endpoint("conflicts")
CONTENTS: Endpoint[Contents] = Endpoint("contents")
COVERAGE: Endpoint[Health] = Endpoint("coverage")
CREATE_TOKEN: Endpoint[NewToken] = Endpoint("tokens", "POST")
DISPUTES: Endpoint[list[Dispute]] = Endpoint("disputes")
DISPUTES_DIFF: Endpoint[DisputeDiff] = Endpoint("disputes/diff")
DISPUTES_RULE: Endpoint[Dispute] = Endpoint("disputes/rule", "POST")
DISPUTES_SHOW: Endpoint[Dispute] = Endpoint("disputes/show")
DOCTOR: Endpoint[list[Check]] = Endpoint("doctor")
EMIT: Endpoint[Stored] = Endpoint("emit", "POST")
ERASE: Endpoint[Erased] = Endpoint("erase", "POST")
ERASE_SECRETS: Endpoint[Erased] = Endpoint("erase/secrets", "POST")
EVENTS: Endpoint[list[Json]] = Endpoint("events")
EVIDENCE: Endpoint[list[Json]] = Endpoint("evidence")
FINDING: Endpoint[AnyFinding] = Endpoint("finding")
FINDINGS: Endpoint[list[AnyFinding]] = Endpoint("findings")
FLEET_ACTIVITY: Endpoint[list[Activity]] = Endpoint("fleet/activity")
FLEET_ACTIVITY_SERIES: Endpoint[list[ActivityWindow]] = Endpoint("fleet/activity/series")
FLEET_AGREEMENTS: Endpoint[list[Agreement]] = Endpoint("fleet/agreements")
FLEET_CASCADES: Endpoint[list[Spread]] = Endpoint("fleet/cascades")
FLEET_CHANNELS: Endpoint[list[Alert]] = Endpoint("fleet/channels")
FLEET_CLAIMS: Endpoint[list[Statement]] = Endpoint("fleet/claims")
FLEET_EPISODES: Endpoint[list[Episode]] = Endpoint("fleet/episodes")
FLEET_MODELS: Endpoint[list[ModelRecord]] = Endpoint("fleet/models")
FLEET_PAYOFF: Endpoint[Payoff] = Endpoint("fleet/payoff")
FLEET_PRICES: Endpoint[list[Market]] = Endpoint("fleet/prices")
FLEET_PRICES_SERIES: Endpoint[list[Price]] = Endpoint("fleet/prices/series")
FLEET_REVIEWS: Endpoint[Reviews] = Endpoint("fleet/reviews")
FLEET_TRUST: Endpoint[list[TrackRecord]] = Endpoint("fleet/trust")
FLEET_WARNINGS: Endpoint[list[Alert]] = Endpoint("fleet/warnings")
FREEZE: Endpoint[FreezeState] = Endpoint("freeze", "POST")
FREEZES: Endpoint[list[FreezeState]] = Endpoint("freezes")
GATE: Endpoint[Gate] = Endpoint("gate")
GITHUB: Endpoint[list[Connected]] = Endpoint("github")
GITHUB_CONNECT: Endpoint[Connected] = Endpoint("github/connect", "POST")
GITHUB_DISCONNECT: Endpoint[Connected] = Endpoint("github/disconnect", "POST")
GITHUB_READ: Endpoint[list[Read]] = Endpoint("github/read", "POST")
HEALTH: Endpoint[Health] = Endpoint("health")
HISTORY: Endpoint[list[FileVersion]] = Endpoint("history")
IMPORTS: Endpoint[Stored] = Endpoint("imports", "POST")
INBOX: Endpoint[list[Item]] = Endpoint("inbox")
INBOX_DECIDE: Endpoint[Decided] = Endpoint("inbox/decide", "POST")
LOOKUP: Endpoint[CaseFile] = Endpoint("lookup")
POLICY_GUARDS: Endpoint[Guards] = Endpoint("policy/guards")
POLICY_RULES: Endpoint[Rules] = Endpoint("policy/rules")
POLICY_TEST: Endpoint[Trial] = Endpoint("policy/test", "POST")
PROBE_SCORES: Endpoint[list[Score]] = Endpoint("probe/scores")
PROBE_STUDIES: Endpoint[list[Study]] = Endpoint("probe/studies")
PROGRESS: Endpoint[Progress | None] = Endpoint("progress")
PROOF: Endpoint[EventProof] = Endpoint("proof")
PUBLISH: Endpoint[Published | None] = Endpoint("publish", "POST")
QUARANTINE: Endpoint[list[Quarantined]] = Endpoint("quarantine")
REBUILD: Endpoint[Rebuilt] = Endpoint("rebuild", "POST")
RECORD_STUDY: Endpoint[StudyRecorded] = Endpoint("probe/studies", "POST")
RECOVER: Endpoint[Recovery] = Endpoint("recover")
RECOVER_FILE: Endpoint[RecoveredFile] = Endpoint("recover/file")
REGISTER: Endpoint[Registration] = Endpoint("registrations", "POST")
REGISTRATIONS: Endpoint[list[Registration]] = Endpoint("registrations")
REPORTS: Endpoint[list[Run]] = Endpoint("reports")
REPORTS_FILE: Endpoint[Rendered] = Endpoint("reports/file")
REPORTS_SCHEDULES: Endpoint[list[Schedule]] = Endpoint("reports/schedules")
REPORT_RENDERED: Endpoint[Rendered] = Endpoint("report/rendered")
REPOS_FORGET: Endpoint[Forgotten] = Endpoint("repos/forget", "POST")
RESTORE: Endpoint[Restored] = Endpoint("restore", "POST")
RETENTION: Endpoint[Erased] = Endpoint("retention", "POST")
SCAN: Endpoint[Scanned] = Endpoint("scan", "POST")
SEARCH: Endpoint[Results] = Endpoint("search")
SESSION: Endpoint[Session] = Endpoint("session")
SESSIONS: Endpoint[list[Session]] = Endpoint("sessions")
SESSIONS_OVERLAPS: Endpoint[list[Lane]] = Endpoint("sessions/overlaps")
SESSIONS_STORY: Endpoint[list[Chapter]] = Endpoint("sessions/story")
SESSIONS_TIMELINE: Endpoint[list[TimelineStep]] = Endpoint("sessions/timeline")
SESSIONS_TREE: Endpoint[list[SessionInTree]] = Endpoint("sessions/tree")
TERRITORY: Endpoint[list[Holding]] = Endpoint("territory")
TERRITORY_CLAIM: Endpoint[Outcome] = Endpoint("territory/claim", "POST")
TERRITORY_CONTESTED: Endpoint[list[ContestedFile]] = Endpoint("territory/contested")
TERRITORY_FOLDER: Endpoint[FolderMap] = Endpoint("territory/folder")
TERRITORY_HANDOFF: Endpoint[Outcome] = Endpoint("territory/handoff", "POST")
TERRITORY_MAP: Endpoint[TerritoryMap] = Endpoint("territory/map")
TERRITORY_RELEASE: Endpoint[Outcome] = Endpoint("territory/release", "POST")
TERRITORY_SHARING: Endpoint[list[Sharing]] = Endpoint("territory/sharing")
TOKENS: Endpoint[list[TokenView]] = Endpoint("tokens")
TOKENS_LINK: Endpoint[SignInLink] = Endpoint("tokens/link", "POST")
TOKENS_REVOKE: Endpoint[Revoked] = Endpoint("tokens/revoke", "POST")
TOTALS: Endpoint[Totals] = Endpoint("totals")
TRIAGE: Endpoint[Triaged] = Endpoint("triage", "POST")
UNFREEZE: Endpoint[list[FreezeState]] = Endpoint("unfreeze", "POST")
UNKNOWN: Endpoint[list[str]] = Endpoint("unknown")
USAGE: Endpoint[list[UsageRow]] = Endpoint("usage")
VERIFY: Endpoint[Verification] = Endpoint("verify", "POST")
