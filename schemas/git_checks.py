"""Checks that an event from a file has the shape that the git collector gives it."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .events import Json
from .fields import explain

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
LineHashes = Annotated[str, Field(pattern=r"^([0-9a-f]{8})*$")]


class _Shape(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)


class _Person(_Shape):
    name: str
    email: str


class _File(_Shape):
    path: str
    hunks: Annotated[str, Field(pattern=r"^([0-9]{1,9},[0-9]{1,9},[0-9]{1,9}( |$))*$")] = ""
    added: LineHashes = ""
    removed: LineHashes = ""


class _Commit(_Shape):
    repo: str
    commit: Hash
    parents: list[Hash] = []
    author: _Person
    committer: _Person
    message: str = ""
    files: list[_File] = []


class _Ref(_Shape):
    repo: str
    ref: str
    old: Hash | None = None
    new: Hash | None = None
    gained: list[Hash] = []
    dropped: list[Hash] = []
    lost: list[Hash] = []
    files: list[_File] = []


class _Note(_Shape):
    repo: str
    format: str
    contributors: list[dict[str, Any]] = []


_SHAPES: dict[str, type[_Shape]] = {"commit": _Commit, "ref": _Ref, "note": _Note}


def misfit(event: Json) -> str | None:
    """Why an event of one of turfwatch's own kinds cannot be imported, if it cannot."""
    if (shape := _SHAPES.get(event["kind"])) is None:
        return f"events of kind '{event['kind']}' come only from turfwatch itself"
    try:
        shape.model_validate(event)
    except ValidationError as error:
        return f"not a {event['kind']} as `turfwatch scan` records one: {explain(error)}"
    return None
