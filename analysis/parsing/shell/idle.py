"""Commands that do nothing."""

from ..regexes import lazy_regex
from .model import Command

_IDLE = lazy_regex(
    r"--(help|version|dry-?run(=(client|server|true))?|generate-cli-skeleton.*|what-if|dry_run)"
)


def is_idle(command: Command) -> bool:
    """It only prints help, or what it would do."""
    program, args = command.program, command.args
    if program == "echo":  # what it is given is text, which may go into a file
        return False
    asks = args[-1:] == ["help" if program == "aws" else "-h"] and program != "shutdown"
    return asks or any(map(_IDLE.fullmatch, args))
