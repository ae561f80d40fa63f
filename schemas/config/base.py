"""The base of every section of the configuration."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from ..fields import suggestion


def _usable(path: str) -> str:
    if not path.strip() or "\0" in path:
        raise ValueError("is empty, or holds a NUL")
    return path.strip()


Location = Annotated[str, AfterValidator(_usable)]
"""A path, a glob or an address."""
T = TypeVar("T")
Tables = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, dict) else value)]
"""An array of tables. `[repos]`, written for `[[repos]]`, is an array of one."""


class Section(BaseModel):
    """Keys are read in any letter case, and an unknown one is an error that names its likely meaning."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, raw: Any) -> Any:
        if not isinstance(raw, dict):
            return raw
        known = [field.alias or name for name, field in cls.model_fields.items()]
        tidy = {key.lower().replace("-", "_"): value for key, value in raw.items()}
        if unknown := [key for key in tidy if key not in known]:
            raise ValueError(f"unknown key '{unknown[0][:80]}'{suggestion(unknown[0][:80], known)}")
        if len(tidy) < len(raw):
            raise ValueError("a key is given twice, in two spellings")
        return tidy
