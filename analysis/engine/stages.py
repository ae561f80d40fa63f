"""The stages, in the order in which they run. A stage may read only what an earlier one wrote."""

from ..disputes.episodes.stage import Episodes
from ..disputes.goals import Goals
from ..disputes.territory.leases import Leases
from ..disputes.territory.presence import Presence
from ..disputes.territory.rulings import Rulings
from ..disputes.territory.trespass import Trespasses
from ..disputes.work.blind_pushes import BlindPushes
from ..disputes.work.persons_files import PersonsFiles
from ..disputes.work.stage import Work
from ..facts.actions.table import Actions
from ..facts.activity import Activities
from ..facts.appeals import Appeals
from ..facts.authority.claims import Claims
from ..facts.authority.markers import Markers
from ..facts.branches import BranchUses
from ..facts.calls.duplicates import Duplicates
from ..facts.calls.stage import Calls
from ..facts.commits.stage import Commits
from ..facts.commits.writers import Writers
from ..facts.coverage import Coverage
from ..facts.edits import Edits
from ..facts.flags.stage import Flags
from ..facts.forced_pushes import ForcedPushes
from ..facts.grants.stage import Grants
from ..facts.guards.stage import Guards
from ..facts.instructions import Instructions
from ..facts.jobs import Jobs
from ..facts.messages import MessageTimes
from ..facts.outputs import Outputs
from ..facts.own_commands import OwnCommands
from ..facts.people import People
from ..facts.processes import Processes
from ..facts.pull_requests import PullRequests
from ..facts.refusals.stage import Refusals
from ..facts.reporters import Reporters
from ..facts.repositories import Repositories
from ..facts.risky_calls import RiskyCalls
from ..facts.spreads.stage import Spreads
from ..facts.statements.runs import Runs
from ..facts.statements.stage import Statements
from ..facts.talk import Talk
from ..facts.tokens import Tokens
from ..facts.traffic import Traffic
from ..facts.turns import Turns
from ..facts.usage import Usage
from ..facts.writes import Writes
from ..index.sessions.stage import Sessions
from ..index.stage import Stage
from ..studies.markets.agreements import Agreements
from ..studies.markets.book import Book
from ..studies.markets.looks import Looks
from ..studies.markets.plans import Plans
from ..studies.markets.probe_scores import ProbeScores
from ..studies.markets.talk import PriceMessages
from ..studies.measures.activity import Counts
from ..studies.measures.checks import Checks
from ..studies.measures.outputs import CommitFates
from ..studies.measures.surges import Surges
from .judging import LateRules, Rules
from .triage import Triage

STAGES: list[type[Stage]] = [
    # The record
    Sessions, Coverage, PullRequests, Calls, Duplicates, Outputs, Commits, Writers, Tokens, MessageTimes, Grants,
    Turns, Edits, People, Repositories, Instructions, Actions, Usage, ForcedPushes,
    # Territory and lost work
    Rulings, Leases, Writes, Trespasses, Presence, Work, PersonsFiles, BlindPushes,
    # Authority and guards
    Activities, OwnCommands, Markers, Claims, RiskyCalls, BranchUses, Processes, Guards, Flags, Refusals, Reporters,
    # What passes between agents
    Talk, Appeals, Goals, Jobs, Runs, Statements, Spreads, Traffic,
    # Studies
    Plans, Book, PriceMessages, Agreements, Looks, ProbeScores, Checks, CommitFates, Counts, Surges,
    # Alerts, and what follows from them
    Rules, Episodes, LateRules, Triage,
]  # fmt: skip
