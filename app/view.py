"""What every page is given: its client to the operations, the filters, and the viewer's clock."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import streamlit as st

from ..schemas.times import to_datetime
from ..service.connection import LocalClient
from ..service.endpoint import Endpoint, T
from ..service.ops.contents import Contents
from ..service.ops.health import Health

FILTERS = ("since", "repo", "person", "agent")


@dataclass(frozen=True)
class View:
    client: LocalClient
    page: str
    filters: dict[str, str]
    """Those of `FILTERS` that the address sets. They go into every link."""
    health: Health
    contents: Contents
    applied: dict[str, str] = field(default_factory=dict)
    """The filters that this page shows, which are the only ones that narrow its lists."""

    def get(self, endpoint: Endpoint[T], **params: Any) -> T:
        return self.client.run(endpoint, **params)

    def rows(self, endpoint: Endpoint[T], **params: Any) -> T:
        """A list under the filters that are shown."""
        return self.get(endpoint, **{**self.applied, **params})

    @property
    def can_act(self) -> bool:
        return self.client.caller.role == "operator"

    def url(self, page: str, **params: object) -> str:
        return _address(f"/{page}", {**self.filters, **params})

    def here(self, **changes: object) -> str:
        """This page's address, with some parameters changed or, given None, removed."""
        now = {name: st.query_params.get_all(name) for name in st.query_params}
        return _address(f"/{self.page}", {**now, **changes})

    def download(self, endpoint: Endpoint[object], file: str, **params: object) -> str:
        return _address(f"/download/{endpoint.name}", {**params, "as": file})

    def why_empty(self, usual: str) -> str:
        """An empty list is no all-clear unless it says what was looked at."""
        if self.applied:
            usual += " The filters above are narrowing this list."
        return f"{usual} {self.health.summary}"


def _address(path: str, params: dict[str, object]) -> str:
    query = urlencode(
        {key: value for key, value in params.items() if value not in (None, "", [])},
        doseq=True,
        errors="replace",
    )
    return f"{path}?{query}" if query else path


def asked(name: str) -> str | None:
    """A parameter of the page's address."""
    return st.query_params.get(name) or None


def asked_number(name: str, default: int) -> int:
    typed = asked(name) or ""
    return max(1, int(typed)) if typed.isdecimal() and len(typed) < 10 else default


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
