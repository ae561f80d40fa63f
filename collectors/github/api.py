"""Reads one repository's part of GitHub's REST API. Every request goes to the connected host, one at a time."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from ...schemas.errors import TurfwatchError
from ...schemas.fields import explain
from ...schemas.github import Connection
from ...schemas.times import DAY, SECOND, from_datetime
from ...schemas.version import VERSION
from .hosts import api_of, token_for

M = TypeVar("M", bound=BaseModel)

PAGE = 100
_API_VERSION = "2022-11-28"
"""A later one leaves out `merge_commit_sha`."""
_MOST_REDIRECTS, _MOST_PAGES, _REMEMBERED = 3, 1000, 500
_RESERVE = 0.5
"""The share of the hourly quota that history leaves alone. The user's agents draw on the same quota."""


class Unreadable(TurfwatchError):
    """GitHub cannot be read now."""


class Denied(Unreadable):
    """The token may not read this."""


class Absent(Unreadable):
    """It does not exist, or the token cannot see it."""


class Limited(Unreadable):
    """A rate limit. `wait` is how long GitHub asks for, if it says."""

    wait: int | None = None


class _Page(NamedTuple):
    rows: list[Any]
    following: httpx.URL | None
    etag: str | None


class Api:
    def __init__(self, connection: Connection, clock: Callable[[], int]) -> None:
        self._connection, self._clock = connection, clock
        self._root = httpx.URL(f"{api_of(connection.host)}/repos/{connection.name}")
        self._pages: dict[httpx.URL, _Page] = {}
        self.now = clock()
        """By GitHub's clock, at its last reply."""
        self.has_quota_to_spare = True
        self._http = httpx.Client(
            headers={
                "Accept": "application/vnd.github+json",
                "Authorization": f"Bearer {token_for(connection.host, connection.token_file)}",
                "User-Agent": f"turfwatch/{VERSION}",
                "X-GitHub-Api-Version": _API_VERSION,
            },
            timeout=15,
            trust_env=self._root.scheme == "https",  # a proxy could read a plain request
        )

    def close(self) -> None:
        self._http.close()

    def one(self, path: str, model: type[M]) -> M:
        return self._page(httpx.URL(f"{self._root}{path}"), model, lambda body: [body]).rows[0]

    def each(self, path: str, model: type[M], *, within: str | None = None, **query: str) -> Iterator[M]:
        """A list's rows, asking for a page only when it is reached. `within` is the key that holds them."""
        url = httpx.URL(f"{self._root}{path}", params={**query, "per_page": PAGE})
        for _ in range(_MOST_PAGES):
            page = self._page(url, model, lambda body: body[within] if within else body)
            yield from page.rows
            if (url := page.following) is None:
                return
        raise Unreadable(f"{self._connection.host} gave over {_MOST_PAGES:,} pages of {path}.")

    def _page(self, url: httpx.URL, model: type[M], rows_of: Callable[[Any], Any]) -> _Page:
        page = self._pages.pop(url, None)
        reply = self._get(url, page and page.etag)
        if page is None or reply.status_code != 304:
            following = reply.links.get("next", {}).get("url")
            page = _Page(
                self._rows(reply, model, rows_of),
                self._on_this_host(reply, following) if following else None,
                reply.headers.get("etag"),
            )
        # A full last page keeps its ETag when another is added after it.
        if page.etag and (page.following or len(page.rows) < PAGE):
            self._pages[url] = page
            if len(self._pages) > _REMEMBERED:
                del self._pages[next(iter(self._pages))]
        return page

    def _rows(self, reply: httpx.Response, model: type[M], rows_of: Callable[[Any], Any]) -> list[M]:
        try:
            return [model.model_validate(row) for row in rows_of(reply.json())]
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else "it is not the JSON expected"
            raise Unreadable(f"The reply to {reply.url.path} cannot be read: {cause}.") from None

    def _get(self, url: httpx.URL, etag: str | None) -> httpx.Response:
        host = self._connection.host
        for _ in range(1 + _MOST_REDIRECTS):
            try:
                reply = self._http.get(url, headers={"If-None-Match": etag} if etag else {})
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise Unreadable(
                    f"{host} cannot be reached: {str(error).rstrip('.') or 'no answer'}."
                ) from None
            self._note(reply.headers)
            if not reply.has_redirect_location:
                if reply.status_code not in (200, 304):
                    raise self._failure(reply)
                return reply
            url = self._on_this_host(reply, reply.headers["location"])
        raise Unreadable(f"{host} redirects {url.path} again and again.")

    def _on_this_host(self, reply: httpx.Response, address: str) -> httpx.URL:
        with suppress(httpx.InvalidURL, ValueError):
            url = reply.url.join(address)
            if (url.scheme, url.netloc, url.userinfo) == (self._root.scheme, self._root.netloc, b""):
                return url
        raise Unreadable(
            f"{self._connection.host} points to another host for {reply.url.path}, and the token is not sent there."
        )

    def _note(self, headers: httpx.Headers) -> None:
        try:
            self.now = from_datetime(parsedate_to_datetime(headers["date"]))
        except (KeyError, ValueError, TypeError):
            self.now = self._clock()
        left, limit = _number(headers, "x-ratelimit-remaining"), _number(headers, "x-ratelimit-limit")
        self.has_quota_to_spare = left is None or limit is None or left > _RESERVE * limit

    def _failure(self, reply: httpx.Response) -> Unreadable:
        """The reply's own words are never repeated, since they could hold the token."""
        host, status, path = self._connection.host, reply.status_code, reply.url.path
        wait = self._asked_wait(reply.headers)
        if status == 429 or (status == 403 and (wait is not None or "rate limit" in reply.text.lower())):
            limited = Limited(
                f"The token has reached a rate limit of {host}; reading goes on when that ends."
            )
            limited.wait = wait
            return limited
        if status == 401:
            return Unreadable(f"{host} does not accept the token (401); it may have expired.")
        if status == 403:
            return Denied(f"The token may not read {path} on {host} (403).")
        if status in (404, 410, 422):
            return Absent(f"{host} has no {path} that the token can see ({status}).")
        return Unreadable(f"{host} answered {status} for {path}.")

    def _asked_wait(self, headers: httpx.Headers) -> int | None:
        seconds, reset = _number(headers, "retry-after"), _number(headers, "x-ratelimit-reset")
        if seconds is None and reset is not None and _number(headers, "x-ratelimit-remaining") == 0:
            seconds = reset - self.now // SECOND
        return None if seconds is None else min(max(seconds, 1) * SECOND, DAY)


def _number(headers: httpx.Headers, name: str) -> int | None:
    with suppress(KeyError, ValueError):
        return int(headers[name])
    return None
