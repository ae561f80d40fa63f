"""What this package offers to `import` and to the service."""

from ..base import Collector, Setup
from ..formats import Format
from . import hooks, otlp, transcripts
from .transcripts.follower import TranscriptCollector

FORMATS: list[Format] = [otlp.FORMAT, hooks.FORMAT, transcripts.FORMAT]


def collectors(setup: Setup) -> list[Collector]:
    settings = setup.config.clients
    wanted = settings.transcript_folders or (settings.follow_transcripts and setup.config.repos)
    return [TranscriptCollector(setup)] if wanted else []
