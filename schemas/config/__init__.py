"""The configuration: `config.toml` in the turfwatch home. All of it is optional."""

from pydantic import Field

from .activity import ActivityConfig
from .authority import AuthorityConfig
from .base import Section, Tables
from .buses import BusConfig
from .clients import ClientsConfig
from .evidence import EvidenceConfig
from .fleet import FleetConfig
from .hosts import HostsConfig
from .markets import MarketsConfig
from .policy import PolicyConfig
from .prices import PriceConfig
from .publish import PublishConfig
from .reports import ReportsConfig
from .repos import FlagConfig, RepoConfig
from .server import ServerConfig
from .territory import TerritoryConfig
from .work import WorkConfig


class Config(Section):
    repos: Tables[RepoConfig] = []
    buses: Tables[BusConfig] = []
    flags: Tables[FlagConfig] = []
    territory: TerritoryConfig = Field(default_factory=TerritoryConfig)
    work: WorkConfig = Field(default_factory=WorkConfig)
    authority: AuthorityConfig = Field(default_factory=AuthorityConfig)
    policy: PolicyConfig = Field(default_factory=PolicyConfig)
    fleet: FleetConfig = Field(default_factory=FleetConfig)
    markets: MarketsConfig = Field(default_factory=MarketsConfig)
    activity: ActivityConfig = Field(default_factory=ActivityConfig)
    clients: ClientsConfig = Field(default_factory=ClientsConfig)
    prices: dict[str, PriceConfig] = {}
    reports: ReportsConfig = Field(default_factory=ReportsConfig)
    evidence: EvidenceConfig = Field(default_factory=EvidenceConfig)
    publish: PublishConfig = Field(default_factory=PublishConfig)
    hosts: HostsConfig = Field(default_factory=HostsConfig)
    server: ServerConfig = Field(default_factory=ServerConfig)

    def repo(self, name: str | None) -> RepoConfig | None:
        """The settings of a repository by name. With no name, those of the only repository."""
        if name is None:
            return self.repos[0] if len(self.repos) == 1 else None
        return next((repo for repo in self.repos if repo.name == name), None)
