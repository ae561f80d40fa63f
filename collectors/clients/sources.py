"""What this package offers to `import` and to the service."""

from ..formats import Format
from . import hooks

FORMATS: list[Format] = [hooks.FORMAT]
