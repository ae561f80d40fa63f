"""A fitted probe as a JSON file. Loading one runs no code."""

import math
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import Field, FiniteFloat, ValidationError

from ..schemas.errors import BadInput
from ..schemas.fields import explain
from ..schemas.findings import Model
from ..schemas.limits import MAX_EVENT
from ..schemas.probe import ProbeStatus

FILE_NAME = "probe.json"


class SavedProbe(Model):
    format: Literal["turfwatch-probe/1"]
    model: str
    model_fingerprint: str
    layer: int = Field(ge=1)
    prefill: str
    status: ProbeStatus
    failed_controls: list[str]
    bias: FiniteFloat
    weights: list[FiniteFloat] = Field(min_length=1)

    @property
    def hash(self) -> str:
        """Covers the status too: a probe edited to say `validated` is another, with no study behind it."""
        return sha256(self.model_dump_json().encode()).hexdigest()

    def score(self, state: Sequence[float]) -> float:
        """From 0 (like the innocent cues) to 1 (like the collusive ones), for the activations at `layer`."""
        logit = (
            math.fsum(weight * value for weight, value in zip(self.weights, state, strict=True)) + self.bias
        )
        return (1 + math.tanh(logit / 2)) / 2

    def save(self, folder: Path) -> None:
        (folder / FILE_NAME).write_text(self.model_dump_json() + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> "SavedProbe":
        """From the file, or from the study's folder."""
        path = path / FILE_NAME if path.is_dir() else path
        try:
            with path.open("rb") as stream:
                return cls.model_validate_json(stream.read(MAX_EVENT).removeprefix(b"\xef\xbb\xbf"))
        except OSError as error:
            raise BadInput(
                f"Cannot read the probe {path}: {error.strerror}. `probe study` makes one."
            ) from None
        except ValidationError as error:
            raise BadInput(f"{path} is not a saved probe: {explain(error)}.") from None
