"""One git collector for each configured repository."""

from pathlib import Path

from ..base import Collector, Setup
from .collector import GitCollector


def collectors(setup: Setup) -> list[Collector]:
    return [
        GitCollector(setup, repo.name or Path(repo.path).name, Path(repo.path)) for repo in setup.config.repos
    ]
