"""The base of every section of the configuration."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from ..fields import suggestion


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
        for key in tidy.keys() - known:
            raise ValueError(f"unknown key '{key}'{suggestion(key, known)}")
        return tidy
