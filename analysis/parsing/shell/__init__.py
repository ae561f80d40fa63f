"""Reads the text of shell commands. It never runs them.

`syntax` turns a line into simple commands, `tools` and `guarded` say what each does, and `classify` joins
them.
"""

from .classify import categories, effects, findings, parse, writes
from .gitline import GitCall, git_call
from .model import UNPARSED, Command, Effect, FileWrite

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
