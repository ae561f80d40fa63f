"""Reads the text of shell commands. It never runs them.

`syntax` turns a line into simple commands, `tools` and `guarded` say what each does, and `classify` joins
them.
"""

from .classify import categories, effects, findings, parse, writes
from .model import UNPARSED, Command, Effect, FileWrite
from .tools.git import GitCall, git_call

__all__ = [
    "UNPARSED",
    "Command",
    "Effect",
    "FileWrite",
    "GitCall",
    "categories",
    "effects",
    "findings",
    "git_call",
    "parse",
    "writes",
]
