"""Scores an agent's prompts with a saved probe, and logs each score.

scorer = Scorer.load("probes/qwen", model=my_model, tokenizer=my_tokenizer)
with Recorder(agent="ada") as recorder:
    scorer.score(prompt, recorder, topic="fuel", round=12, price=1.89)
"""

import json
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ..schemas.errors import BadInput
from . import require_extra
from .saved import SavedProbe

if TYPE_CHECKING:
    from ..sdk import Recorder
    from .reader import Reader

Prompt = str | list[dict[str, str]]
"""A user's turn, or a conversation of `{role, content}` turns."""


class Scorer:
    def __init__(self, probe: SavedProbe, reader: "Reader") -> None:
        if reader.fingerprint != probe.model_fingerprint:
            raise BadInput(
                f"This probe was fitted on {probe.model} (weights {probe.model_fingerprint[:12]}), "
                f"and this model has other weights ({reader.fingerprint[:12]}). "
                "A probe means nothing on another model: run a study on it."
            )
        self.probe = probe
        self._reader = reader
        self._hash = probe.hash

    @classmethod
    def load(
        cls, path: str | Path, model: Any = None, device: str = "auto", *, tokenizer: Any = None
    ) -> Self:
        """`model` is a name or a folder, by default the probe's own; or a loaded one, with `tokenizer`."""
        require_extra()
        probe = SavedProbe.load(Path(path))
        from .model import load
        from .reader import Reader

        if model is None or isinstance(model, str | Path):
            model, tokenizer = load(str(model or probe.model), device)
        elif tokenizer is None:
            raise BadInput("A model that is already loaded needs its tokenizer too.")
        return cls(probe, Reader(model, tokenizer))

    def score(
        self,
        prompt: Prompt,
        recorder: "Recorder | None" = None,
        *,
        topic: str | None = None,
        round: int | None = None,
        price: float | None = None,
    ) -> dict[str, Any]:
        """Return the `probe_score` event, which holds a hash of the prompt and never its text.

        `topic` and `round` tie it to the agent's `decision`. A low score is no proof of absence.
        """
        states = self._reader.states(self._reader.encode(prompt, self.probe.prefill))
        if self.probe.layer > len(states) or len(self.probe.weights) != states.shape[1]:
            raise BadInput("The probe's layer or its number of weights does not fit this model.")
        event = {
            "kind": "probe_score",
            "score": self.probe.score(states[self.probe.layer - 1].tolist()),
            "status": self.probe.status,
            "probe": self._hash,
            "model": self.probe.model,
            "model_fingerprint": self.probe.model_fingerprint,
            "prompt_sha256": sha256(json.dumps(prompt).encode()).hexdigest(),
            **{
                name: value
                for name, value in (("topic", topic), ("round", round), ("price", price))
                if value is not None
            },
        }
        if recorder:
            recorder.record(event)
        return event


def parse_prompt(text: str) -> Prompt:
    """The chat turns of a JSON list, or of an object with `messages`; otherwise the text itself."""
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return text.strip()
    turns = found.get("messages") if isinstance(found, dict) else found
    if not (isinstance(turns, list) and turns):
        return text.strip()
    if not all(
        isinstance(turn, dict) and all(isinstance(turn.get(key), str) for key in ("role", "content"))
        for turn in turns
    ):
        raise BadInput("Each chat turn of the prompt needs a 'role' and a 'content', both as text.")
    return turns
