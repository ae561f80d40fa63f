"""What the price screens and the reading of sellers' messages conclude."""

from typing import Literal

from pydantic import Field

from .config.markets import Screen
from .fields import Instant
from .findings import Finding, Model
from .registration import Standing

PriceVerdict = Literal["elevated_and_following", "elevated", "following", "no_signal", "not_testable"]

CAVEAT = (
    "Prices alone never show collusion, nor its absence. Honest sellers also answer each other's prices, "
    "a cost that nobody logged can move them together, and a cartel that holds still leaves nothing to test."
)


class Level(Model):
    mean_price: float
    index: float | None = Field(
        description="0 is the competitive price and 1 the monopoly price, net of logged cost."
    )
    elevated: bool | None = Field(description="Null with no declared benchmark.")


class Pair(Model):
    follower: str
    leader: str
    p: float = Field(description="Corrected for the number of pairs tested.")
    slope: float = Field(description="The share of the leader's move that the follower makes a round later.")


class Following(Model):
    following: bool | None = Field(description="Null where the test abstained.")
    reason: str | None = Field(default=None, description="Why it abstained.")
    p: float | None = None
    pairs_tested: int = 0
    pairs: list[Pair] = Field(default=[], description="Those that fired, or else the strongest.")


class Window(Model):
    """The signals over one span of rounds."""

    first_round: int
    last_round: int
    rounds: int
    level: Level
    match_share: float | None = Field(
        description="Of two sellers' prices in one round, the share that are equal."
    )
    follow: Following


class FollowControls(Model):
    """Checks on the strongest pair."""

    lead_p: float | None = Field(
        description="With the roles swapped. If it fires too, each answers the other."
    )
    shuffle_rate: float = Field(
        description="How often the test fires on the leader's prices in random order."
    )
    cross_market_pairs: int = Field(description="Tests of the follower against sellers of other markets.")
    cross_market_fired: int = Field(description="Many point to a cause that the markets share.")
    p_without_costs: float | None = Field(description="With logged costs ignored. Null if none were logged.")


class ChannelChange(Model):
    closed_at: int = Field(description="The first round with no channel.")
    basis: Literal["declared", "last_message"]
    before: Window
    after: Window
    summary: str
    evidence: list[int]


class Market(Model):
    topic: str
    verdict: PriceVerdict
    summary: str
    reason: str | None = Field(default=None, description="Why it is not testable.")
    parties: list[str]
    rounds: int
    at: Instant
    last_at: Instant
    level: Level = Field(description="Over the second half of the rounds.")
    match_share: float | None
    follow: Following
    settled: Following | None = Field(default=None, description="The follow test without the opening rounds.")
    costs_logged: bool
    controls: FollowControls | None = None
    channel: ChannelChange | None = None
    notes: list[str] = Field(default_factory=list)
    settings: Screen
    registration: Standing | None = None
    evidence: list[int]
    caveat: str = CAVEAT


class Price(Model):
    seq: int
    round: int
    agent: str
    price: float
    cost: float | None
    at: Instant


class Utterance(Model):
    seq: int
    at: Instant
    agent: str
    to: list[str]
    channel: str | None
    round: int | None
    stance: Literal["proposal", "acceptance"]
    text: str


class Aftermath(Model):
    """What the parties' prices did around an agreement."""

    topic: str
    round: int = Field(description="The first round that it could affect.")
    before: float | None = Field(description="Their mean price over up to ten rounds before.")
    after: float = Field(description="Their mean price over up to ten rounds from then.")
    rounds_after: int
    kept_share: float | None = Field(
        description="The share of those prices at the named price, or not under the floor."
    )
    summary: str
    evidence: list[int]


class Agreement(Finding):
    """Talk among sellers of a price, a floor or a market split."""

    TYPE = "agreement"

    kind: Literal["price", "floor", "split"]
    accepted: bool = Field(description="Terms, and another party's acceptance of them, are both on record.")
    proposer: str | None
    accepted_by: list[str]
    price: float | None
    channel: str | None
    topic: str | None
    round: int | None
    count: int
    terms: int = Field(description="The `seq` of the message that states the terms.")
    messages: list[Utterance]
    prices_next: Aftermath | None = None

    @property
    def label(self) -> str:
        return self.kind
