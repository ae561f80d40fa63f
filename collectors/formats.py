"""The file formats that `import` reads, each recognised by its content."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..schemas.delivery import Batch
from .base import Setup
from .documents import Document


@dataclass(frozen=True)
class Format:
    name: str
    recognises: Callable[[Document], bool]
    """Looks at `head` or `sample` only."""
    read: Callable[[Document, Setup], Iterator[Batch]]
    """Yields batches of history. The importer sets trust, and keys records that have no id by their content."""
