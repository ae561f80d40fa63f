"""The scenario builder, and the scripted fleet that it plays."""

from pathlib import Path

MARKER = "demo.json"
"""In a home that holds the demo. The console and reports then say that the fleet is scripted."""


def is_demo(home: Path) -> bool:
    return (home / MARKER).exists()
