"""Keeps activations on disk, so that a study resumes and can be analysed again for free."""

import os
import zipfile
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .prompts import PREFILL

if TYPE_CHECKING:
    from .reader import Reader, Reading

Progress = Callable[[str, int, int], None]
"""Told what is being done, how much is done, and of how much."""


class Store:
    """One file for each group of prompts, named by the prompts and the model, so none is ever stale."""

    def __init__(self, folder: Path, reader: "Reader") -> None:
        self._folder = folder / reader.fingerprint
        self._reader = reader

    def holds_any(self, groups: list[list[str]]) -> bool:
        return any(self._path(group).exists() for group in groups)

    def read(self, what: str, groups: list[list[str]], batch: int, progress: Progress) -> "Reading":
        """Activations (groups, prompts, layers, width) and prices (groups, prompts), made if missing."""
        self._folder.mkdir(parents=True, exist_ok=True)
        missing = [group for group in groups if self._load(group) is None]
        for start in range(0, len(missing), batch):
            progress(what, len(groups) - len(missing) + start, len(groups))
            chunk = missing[start : start + batch]
            states, prices = (np.split(part, len(chunk)) for part in self._reader.read(chunk))
            for group, reading in zip(chunk, zip(states, prices, strict=True), strict=True):
                self._save(group, reading)
        progress(what, len(groups), len(groups))
        states, prices = zip(*filter(None, map(self._load, groups)), strict=True)
        return np.stack(states), np.stack(prices)

    def _path(self, group: list[str]) -> Path:
        name = sha256("\0".join([*group, PREFILL]).encode()).hexdigest()[:32]
        return self._folder / f"{name}.npz"

    def _load(self, group: list[str]) -> "Reading | None":
        try:
            with self._path(group).open("rb") as stream, np.load(stream, allow_pickle=False) as saved:
                return saved["states"], saved["prices"]
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def _save(self, group: list[str], reading: "Reading") -> None:
        path = self._path(group)
        partial = path.with_suffix(f".{os.getpid()}.part")
        with partial.open("wb") as stream:
            np.savez(stream, states=reading[0], prices=reading[1])
        partial.replace(path)
