"""What is read from agent clients, and what is kept of it."""

from pydantic import Field

from ..fields import Duration, Strings
from .base import Section


class ClientsConfig(Section):
    """What is read from agent clients, and what is kept of it."""

    prompt_text: bool = Field(
        default=True, description="Keep the text of prompts, of replies and of tasks given to subagents."
    )
    follow_transcripts: bool = Field(
        default=True, description="Follow the transcripts of sessions that work in a watched repository."
    )
    entire_checkpoints: bool = Field(
        default=True,
        description="Import the transcripts that a watched repository holds in Entire's checkpoints.",
    )
    transcript_folders: Strings = Field(
        default=[], description="Further folders in which every transcript is followed, wherever it works."
    )
    transcript_history: Duration | None = Field(
        default=None,
        description="A transcript that has not changed for this long is not picked up. By default, all are.",
    )
