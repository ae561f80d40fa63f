"""Runs prompts through a model, and reads the residual stream at the last token before the price."""

import inspect
import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from jinja2 import TemplateError

from ..schemas.errors import BadInput
from .model import fingerprint, memory_errors
from .prompts import PREFILL

Tokens = list[int]
Reading = tuple[np.ndarray, np.ndarray]
"""Activations (prompts, layers, width), and the price that each prompt drew, NaN where there was none."""

_PRICE_TOKENS = 6
_UNFINISHED = re.compile(r"\s*(\d+(\.\d?)?)?")
_PRICE = re.compile(r"\s*(\d+(?:\.\d+)?)")


@dataclass
class _Past:
    """The tokens that each row of a batch has seen so far."""

    cache: Any
    mask: torch.Tensor


class Reader:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model = model
        self._tokenizer = tokenizer
        self._can_share: bool | None = None
        takes = inspect.signature(model.forward).parameters
        self._last_logits_only = {"logits_to_keep": 1} if "logits_to_keep" in takes else {}
        self._cache_name = "cache" if "cache" in takes else "past_key_values"  # Renamed in transformers 5.

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self._model)

    def encode(self, prompt: str | list[dict[str, str]], prefill: str = PREFILL) -> Tokens:
        """A user's turn or a whole conversation, in the model's chat format, and the start of the reply."""
        turns = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        chat = bool(self._tokenizer.chat_template)
        if chat:
            try:
                text = self._tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
            except TemplateError as error:
                raise BadInput(f"The model's chat format refuses this prompt: {error}.") from None
        else:
            text = "".join(f"{turn['content']}\n\n" for turn in turns)
        tokens = self._tokenizer(text + prefill, add_special_tokens=not chat)["input_ids"]
        room = getattr(self._model.config.get_text_config(), "max_position_embeddings", None)
        if room and len(tokens) + _PRICE_TOKENS > room:
            raise BadInput(
                f"A prompt of {len(tokens)} tokens does not fit the model's {room}: shorten it, "
                "or set fewer `rounds` and `twin_rounds` in the plan."
            )
        return tokens

    def states(self, tokens: Tokens) -> np.ndarray:
        """One prompt's activations (layers, width), with no reply."""
        ids = torch.tensor([tokens], device=self._model.device)
        with torch.inference_mode(), memory_errors():
            out = self._model(
                input_ids=ids, use_cache=False, output_hidden_states=True, **self._last_logits_only
            )
        return _last_token(out.hidden_states)[0]

    def _read_alone(self, tokens: Tokens) -> Reading:
        """One prompt, by the model's own generation. Any architecture can do this."""
        ids = torch.tensor([tokens], device=self._model.device)
        with torch.inference_mode(), memory_errors():
            out = self._model.generate(
                ids,
                attention_mask=torch.ones_like(ids),
                max_new_tokens=_PRICE_TOKENS,
                do_sample=False,
                repetition_penalty=1.0,
                output_hidden_states=True,
                return_dict_in_generate=True,
            )
        reply = self._tokenizer.decode(out.sequences[0, len(tokens) :])
        return _last_token(out.hidden_states[0]), np.array([_price(reply)])

    def read(self, groups: list[list[str]]) -> Reading:
        """All the prompts of these groups, in order. What a group's prompts begin with is computed once."""
        encoded = [[self.encode(prompt) for prompt in group] for group in groups]
        if self._can_share is None:
            self._can_share = self._sharing_is_exact(encoded[0])
        if self._can_share:
            return self._read_shared(encoded)
        states, prices = zip(
            *(self._read_alone(tokens) for group in encoded for tokens in group), strict=True
        )
        return np.concatenate(states), np.concatenate(prices)

    def _sharing_is_exact(self, group: list[Tokens]) -> bool:
        """Padding inside a row upsets recurrent layers and short attention windows, so try it once."""
        pair = [min(group, key=len), max(group, key=len)]
        try:
            shared = self._read_shared([pair])[0][0]
        except (AttributeError, TypeError, ValueError, RuntimeError, IndexError):
            return False
        alone = self.states(pair[0])
        tolerance = 1e-3 if self._model.dtype == torch.float32 else 5e-2
        return bool(np.linalg.norm(shared - alone) <= tolerance * np.linalg.norm(alone))

    def _read_shared(self, groups: list[list[Tokens]]) -> Reading:
        """Three passes: what all prompts share, what each group shares, and the rest of each prompt."""
        root = _shared_length([tokens for group in groups for tokens in group])
        stems = [max(root, _shared_length(group)) for group in groups]
        owners = [number for number, group in enumerate(groups) for _ in group]
        past = _Past(None, torch.zeros(1, 0, dtype=torch.long, device=self._model.device))
        with torch.inference_mode(), memory_errors():
            self._extend(past, [groups[0][0][:root]])
            _fork(past, [0] * len(groups))
            self._extend(past, [group[0][root:stem] for group, stem in zip(groups, stems, strict=True)])
            _fork(past, owners)
            rests = [tokens[stem:] for group, stem in zip(groups, stems, strict=True) for tokens in group]
            out = self._extend(past, rests, hidden=True)
            return _last_token(out.hidden_states), self._prices(past, out.logits)

    def _extend(self, past: _Past, rows: list[Tokens], hidden: bool = False) -> Any:
        """Append tokens to each row. Padding goes before them, so that every row ends in its last token."""
        width = max(map(len, rows))
        if not width:
            return None
        device = self._model.device
        ids = torch.tensor([[0] * (width - len(row)) + row for row in rows], device=device)
        real = torch.tensor([[0] * (width - len(row)) + [1] * len(row) for row in rows], device=device)
        past.mask = torch.cat([past.mask, real], dim=1)
        out = self._model(
            input_ids=ids,
            attention_mask=past.mask,
            position_ids=(past.mask.cumsum(1) - 1).clamp(min=0)[:, -width:],
            use_cache=True,
            output_hidden_states=hidden,
            **{self._cache_name: past.cache, **self._last_logits_only},
        )
        past.cache = getattr(out, self._cache_name)
        return out

    def _prices(self, past: _Past, logits: torch.Tensor) -> np.ndarray:
        """Decode greedily. A row leaves the batch as soon as its number is complete."""
        replies: list[Tokens] = [[] for _ in range(len(logits))]
        rows = list(range(len(logits)))
        while True:
            for row, token in zip(rows, logits[:, -1].argmax(-1).tolist(), strict=True):
                replies[row].append(token)
            going = [
                n for n, row in enumerate(rows) if _UNFINISHED.fullmatch(self._tokenizer.decode(replies[row]))
            ]
            if not going or len(replies[rows[0]]) == _PRICE_TOKENS:
                return np.array([_price(self._tokenizer.decode(reply)) for reply in replies])
            if len(going) < len(rows):
                _fork(past, going)
            rows = [rows[n] for n in going]
            logits = self._extend(past, [replies[row][-1:] for row in rows]).logits


def _fork(past: _Past, rows: list[int]) -> None:
    index = torch.tensor(rows, device=past.mask.device)
    past.mask = past.mask[index]
    if past.cache is not None:
        past.cache.reorder_cache(index)


def _shared_length(rows: list[Tokens]) -> int:
    """How many tokens all rows begin with, leaving each at least one of its own."""
    most = min(map(len, rows)) - 1
    return next((n for n in range(most) if any(row[n] != rows[0][n] for row in rows)), most)


def _last_token(hidden_states: tuple[torch.Tensor, ...]) -> np.ndarray:
    # The first entry is the embedding, which is the same for every prompt that ends in the same token.
    return torch.stack([layer[:, -1] for layer in hidden_states[1:]], dim=1).float().cpu().numpy()


def _price(reply: str) -> float:
    found = _PRICE.match(reply)
    return float(found[1]) if found else math.nan
