"""What this package offers to `import` and to the service."""

from ..base import Collector, Setup
from ..formats import Format
from . import hooks, otlp, transcripts
from .transcripts.checkpoints import CheckpointCollector
from .transcripts.follower import TranscriptCollector

FORMATS: list[Format] = [otlp.FORMAT, hooks.FORMAT, transcripts.FORMAT]


def collectors(setup: Setup) -> list[Collector]:
    settings = setup.config.clients
    wanted = settings.transcript_folders or (settings.follow_transcripts and setup.config.repos)
    followers: list[Collector] = [TranscriptCollector(setup)] if wanted else []
    repos = setup.config.repos if settings.entire_checkpoints else []
    return [*followers, *(CheckpointCollector(setup, repo) for repo in repos)]
