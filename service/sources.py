"""Which collectors a configuration asks for, and reading them once."""

from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from importlib.util import find_spec
from pkgutil import iter_modules
from types import ModuleType
from typing import TYPE_CHECKING

from .. import collectors as package
from ..collectors.base import Collector, Setup
from ..collectors.formats import Format
from ..collectors.runner import poll_once
from ..collectors.spool import collectors as spool_collectors
from ..schemas.delivery import Receipt

if TYPE_CHECKING:
    from .core import Service

_FIRST = ("hook", "flags", "bus", "git", "worktree", "guards")
"""What agents did is read before its effects, so that a change is usually explained when it arrives."""


def _modules() -> Iterator[ModuleType]:
    for module in iter_modules(package.__path__):
        name = f"{package.__name__}.{module.name}{'.sources' * module.ispkg}"
        if find_spec(name):
            yield import_module(name)


def all_collectors(setup: Setup) -> list[Collector]:
    found = [one for module in _modules() if hasattr(module, "collectors") for one in module.collectors(setup)]
    return sorted(found, key=lambda one: (*_FIRST, kind := one.source.split(":")[0]).index(kind))


def all_formats() -> list[Format]:
    return [format for module in _modules() for format in getattr(module, "FORMATS", ())]


def read_once(service: "Service", collector: Collector) -> Receipt:
    with closing(collector):
        collector.resume(service.position(collector.source))
        return poll_once(collector, service, live=False)


def drain_spool(service: "Service") -> None:
    if (service.home / "outbox.sqlite").exists():
        return  # the home of `collect --to`, whose spool belongs to a server elsewhere
    for collector in spool_collectors(service.setup()):
        read_once(service, collector)
