"""The formats of this package."""

from ..formats import Format
from . import junit, prices, sarif

FORMATS = [
    Format("JUnit XML", junit.recognises, junit.read),
    Format("SARIF", sarif.recognises, sarif.read),
    Format("price CSV", prices.recognises, prices.read),
]
