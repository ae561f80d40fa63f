"""Which collectors a configuration asks for, which formats can be imported, and reading a source once."""

from contextlib import closing
from typing import TYPE_CHECKING

from ..collectors import spool
from ..collectors.base import Collector, Setup
from ..collectors.formats import Format
from ..collectors.runner import poll_once, record_crashes
from ..schemas.delivery import Receipt

if TYPE_CHECKING:
    from .core import Service


def all_collectors(setup: Setup) -> list[Collector]:
    """What agents did comes before its effects, so that a change is usually explained when it arrives."""
    from ..collectors import bus, flags
    from ..collectors.brokers import sources as brokers
    from ..collectors.clients import sources as clients
    from ..collectors.git import sources as git
    from ..collectors.guards import sources as guards
    from ..collectors.worktree import sources as worktree

    modules = (spool, flags, bus, git, worktree, guards, brokers, clients)
    if setup.github:
        from ..collectors.github import collector as github  # its HTTP library is slow to load

        modules += (github,)
    return [collector for module in modules for collector in module.collectors(setup)]


def spool_collectors(setup: Setup) -> list[Collector]:
    return spool.collectors(setup)


def all_formats() -> list[Format]:
    from ..collectors.clients import sources as clients
    from ..collectors.results import sources as results

    return [*clients.FORMATS, *results.FORMATS]


def read_once(service: "Service", collector: Collector) -> Receipt:
    with closing(collector):
        collector.resume(service.position(collector.source))
        return poll_once(collector, service, live=False)


def drain_spool(service: "Service") -> None:
    if (service.home / "outbox.sqlite").exists():
        return  # the home of `collect --to`, whose spool belongs to a server elsewhere
    if not service.runner:
        record_crashes(service.home, service)
    for collector in spool.collectors(service.setup()):
        read_once(service, collector)
