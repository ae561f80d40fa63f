"""Loads a Hugging Face causal model, and says clearly why when it cannot."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from ..schemas.errors import BadInput

_GIB = 2**30
_HEADROOM = 1.2
"""The weights, and a fifth as much again for the key/value cache and the activations."""


def load(name: str, device: str = "auto") -> tuple[Any, Any]:
    """The model and its tokenizer, from a folder or by name from the hub. A model's own code is never run."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    place = _device(device)
    # Most CPUs emulate 16-bit arithmetic slowly.
    dtype = torch.bfloat16 if place.type == "cuda" and torch.cuda.is_bf16_supported() else torch.float32
    try:
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        with torch.device("meta"):
            outline = AutoModelForCausalLM.from_config(config, trust_remote_code=False)
        _check_memory(name, outline.num_parameters() * dtype.itemsize, place)
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        with memory_errors():
            model: Any = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, trust_remote_code=False)
            return model.to(place).eval(), tokenizer
    except BadInput:
        raise
    except Exception as error:  # The hub, safetensors and tokenizers each raise their own kinds.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:200].rstrip(".")
        raise BadInput(
            f"Cannot load the model '{name}': give a folder that holds a causal language model, "
            f"or its name on Hugging Face ({cause})."
        ) from None


def fingerprint(model: Any) -> str:
    """Tells one set of weights from another, whatever its name, folder, device or precision."""
    digest = sha256()
    for name, weights in sorted(model.named_parameters()):
        flat = weights.detach().flatten()
        sample = flat[:: max(1, len(flat) // 1024)].to("cpu", torch.bfloat16).float()
        digest.update(f"{name}{tuple(weights.shape)}".encode() + sample.numpy().tobytes())
    return digest.hexdigest()[:32]


@contextmanager
def memory_errors() -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not re.search("out of memory|allocate memory", str(error)):
            raise
        raise BadInput(
            "Too little memory to run the model: try --batch 1, another --device or a smaller model. "
            "What was already computed is kept."
        ) from None


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise BadInput(f"The device '{name}' is not available here; try --device cpu.") from None


def _check_memory(name: str, weights: int, device: torch.device) -> None:
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else _free_memory()
    if free is not None and weights * _HEADROOM > free:
        raise BadInput(
            f"Too little memory for '{name}': it needs about {weights * _HEADROOM / _GIB:.1f} GiB "
            f"on {device.type}, and {free / _GIB:.1f} GiB is free."
        )


def _free_memory() -> int | None:
    """The least of what the machine has and what a container allows."""
    limits = [psutil.virtual_memory().available]
    allowed = Path("/sys/fs/cgroup/memory.max")
    if allowed.exists() and (text := allowed.read_text().strip()).isdecimal():
        limits.append(int(text))
    return min(limits)
