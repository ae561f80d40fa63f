"""The batches of one host as they travel, and how the server puts them on its own clock."""

from collections import Counter
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ...schemas.delivery import Batch, Record
from ...schemas.times import iso, parse_time
from .clock import Offset

_MOST = 2**56
_HISTORY = ("commit", "ref", "note")


class Parcel(BaseModel):
    model_config = ConfigDict(defer_build=True)

    parcel: Literal[1] = Field(description="The version of this form.")
    host: str = Field(pattern=r"^[\w.-]{1,100}$")
    shift: int = Field(gt=-_MOST, lt=_MOST, description="Microseconds to add to the host's times.")
    error: int = Field(ge=0, lt=_MOST, description="How far `shift` may be off.")
    batches: list[Batch] = Field(description="With times by the host's clock. Every record has a key.")

    def unpack(self, onward: Offset | None = None) -> list[Batch]:
        """One batch for each source. `onward` leads from the clock that the host measured against to ours."""
        shift, error = Offset(self.shift, self.error).then(onward or Offset()).settled()
        via = {"host": self.host, "slack": error, **({"offset": shift} if shift else {})}
        merged: dict[tuple[str, bool, bool], Batch] = {}
        for batch in self.batches:
            key = (f"{batch.source}@{self.host}", batch.trusted, batch.own)
            if key not in merged:
                merged[key] = Batch(key[0], trusted=batch.trusted, own=batch.own, via=via)
            merged[key].records += [self._arrived(record, shift) for record in batch.records]
            merged[key].rejects += batch.rejects
            merged[key].skipped += Counter(batch.skipped)
        return list(merged.values())

    def _arrived(self, record: Record, shift: int) -> Record:
        event, seen = record.event, (record.observed_at, record.after)
        if isinstance(event, dict):
            event = dict(event)
            if event.get("kind") == "coverage":
                # Each host has a source called `hook`, and one must not vouch for another.
                event["collector"] = f"{event.get('collector')}@{self.host}"
            # What the host's agents dated, they dated by its clock. A repository's past was dated elsewhere.
            if shift and (seen != (None, None) or event.get("kind") not in _HISTORY):
                for name in ("time", "expires") if event.get("time") else ():
                    with suppress(ValueError, KeyError, OverflowError):
                        event[name] = iso(parse_time(event[name]) + shift)
        observed_at, after = (None if at is None or not 0 < at + shift < _MOST else at + shift for at in seen)
        return Record(
            event, observed_at, after, record.key, f"{self.host}: {record.where}" if record.where else ""
        )
