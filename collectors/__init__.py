"""One module a source: bytes in, events out. Knows no database."""
