"""What every page is given: its client to the operations, the filters, and the viewer's clock."""

from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import streamlit as st

from ..schemas.times import to_datetime
from ..service.connection import LocalClient
from ..service.endpoint import Endpoint, T
from ..service.ops.health import Health

FILTERS = ("since", "repo", "agent")


@dataclass(frozen=True)
class View:
    client: LocalClient
    filters: dict[str, str]
    """Those of `FILTERS` that are set. They go into every list and every link."""
    health: Health

    def get(self, endpoint: Endpoint[T], **params: Any) -> T:
        return self.client.run(endpoint, **params)

    def rows(self, endpoint: Endpoint[T], **params: Any) -> T:
        """A list under the viewer's filters."""
        return self.get(endpoint, **{**self.filters, **params})

    @property
    def can_act(self) -> bool:
        return self.client.caller.role == "operator"

    def url(self, page: str, **params: object) -> str:
        query = urlencode(
            {key: value for key, value in {**self.filters, **params}.items() if value}, doseq=True
        )
        return f"/{page}?{query}" if query else f"/{page}"

    def why_empty(self, usual: str) -> str:
        """An empty list is no all-clear unless it says what was looked at."""
        if self.filters:
            usual += " The filters in the sidebar are narrowing this list."
        return f"{usual} {self.health.summary}"


def asked(name: str) -> str | None:
    """A parameter of the page's address."""
    return st.query_params.get(name) or None


def zone() -> tzinfo:
    try:
        return ZoneInfo(st.context.timezone or "UTC")
    except (KeyError, ValueError, OSError):
        return UTC


def local(moment: int) -> datetime:
    try:
        return to_datetime(moment).astimezone(zone())
    except OverflowError:  # a claimed time at the very edge of the calendar
        return to_datetime(moment)
