"""The record of approvals, and the question that it answers: was this party allowed to do that, then?"""

from .judging import Judgement, covering

__all__ = ["Judgement", "covering"]
