"""The formats of this package."""

from ..formats import Format
from . import event_table, junit, prices, sarif

FORMATS = [
    Format("JUnit XML", junit.recognises, junit.read),
    Format("SARIF", sarif.recognises, sarif.read),
    Format("event CSV", event_table.recognises, event_table.read),
    Format("price CSV", prices.recognises, prices.read),
    Format("event CSV", event_table.lacks_kinds, event_table.read),
]
