"""Clients of the operations: their interface, and the one that talks to a running server."""

import json
import time
from abc import ABC, abstractmethod
from typing import Any
from urllib.parse import urlencode, urlsplit

from ..schemas import errors
from .endpoint import Endpoint, T

LOCAL_HEADER = "X-Turfwatch-Local"
"""Describes the local command behind a request. It can only take rights away."""
ALL_ROWS_HEADER = "X-Turfwatch-All-Rows"

_ERRORS = {
    400: errors.BadInput,
    422: errors.BadInput,
    401: errors.Refused,
    403: errors.Refused,
    404: errors.NotFound,
    413: errors.TooLarge,
}
_BUSY_TIMEOUT = 120
"""Seconds for which a busy server is asked again."""


def given(params: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if value is not None}


class Client(ABC):
    """Failures are `schemas.errors`. Parameters that are None are left out."""

    def call(self, endpoint: Endpoint[T], /, **params: Any) -> T:
        """The answer as JSON that can be read like its model: see `JsonObject`."""
        return endpoint.read(self._call(endpoint.method, endpoint.name, given(params)))

    def get(self, operation: str, /, **params: Any) -> Any:
        """The answer as plain JSON."""
        return self._call("GET", operation, given(params))

    def post(self, operation: str, /, **params: Any) -> Any:
        """The answer as plain JSON."""
        return self._call("POST", operation, given(params))

    @abstractmethod
    def _call(self, method: str, operation: str, params: dict[str, Any]) -> Any: ...


class HttpClient(Client):
    def __init__(
        self,
        url: str,
        token: str,
        *,
        local: dict[str, Any] | None = None,
        certificate: str | None = None,
        timeout: float | None = None,
    ) -> None:
        """`certificate` is a PEM file to trust besides the system's authorities."""
        self.url = url.rstrip("/")
        self._parts = urlsplit(self.url)
        if self._parts.scheme not in ("http", "https") or not self._parts.hostname:
            raise errors.BadInput(f"'{url}' is not the address of a server; write it like https://host:7318.")
        self._certificate = certificate
        self._timeout = timeout
        self._headers = {"Authorization": f"Bearer {token.strip()}", ALL_ROWS_HEADER: "1"}
        if local:
            self._headers[LOCAL_HEADER] = json.dumps(local)

    def instance(self, timeout: float = 30) -> str | None:
        """The id of the server's present run, or None if no turfwatch answers."""
        try:
            return json.loads(self._send("GET", "/healthz", None, {}, timeout)[1])["instance"]
        except (errors.Unavailable, ValueError, KeyError, TypeError):
            return None

    def _call(self, method: str, operation: str, params: dict[str, Any]) -> Any:
        path, body, headers = f"/api/v1/{operation}", None, self._headers
        if method == "GET":
            path += "?" + urlencode(params, doseq=True, errors="replace")
        else:
            body, headers = _serialise(params), {**headers, "Content-Type": "application/json"}
        status, answer, wait = self._send(method, path, body, headers, self._timeout)
        waited = 0
        while (
            status == 429 and (waited := waited + wait) <= _BUSY_TIMEOUT
        ):  # nothing was done, so asking again is safe
            time.sleep(wait)
            status, answer, wait = self._send(method, path, body, headers, self._timeout)
        try:
            value = json.loads(answer)
            if status < 300:
                return value
            message = value["error"]
        except (ValueError, KeyError, TypeError):
            message = f"The server at {self.url} answered {status}, and not as turfwatch does."
        if status in _ERRORS:
            raise _ERRORS[status](message)
        failure = errors.Unavailable(message)
        failure.retry_after = wait if status in (429, 503) else 0
        raise failure

    def _send(
        self, method: str, path: str, body: bytes | None, headers: dict[str, str], timeout: float | None
    ) -> tuple[int, bytes, int]:
        """The status, the body, and the seconds to wait before asking again."""
        import http.client  # loads in a tenth of the time of a fuller library

        try:
            if self._parts.scheme == "https":
                import ssl

                context = ssl.create_default_context()
                if self._certificate:
                    context.load_verify_locations(self._certificate)
                    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
                    # The server's own certificate names it as others reach it, not as loopback.
                    context.check_hostname = self._parts.hostname not in ("127.0.0.1", "::1")
                link = http.client.HTTPSConnection(self._parts.netloc, timeout=timeout, context=context)
            else:
                link = http.client.HTTPConnection(self._parts.netloc, timeout=timeout)
            try:
                link.request(method, self._parts.path + path, body, headers)
                response = link.getresponse()
                asked = response.getheader("Retry-After", "")
                wait = max(1, int(asked[:6])) if asked.isdecimal() else 1
                return response.status, response.read(), wait
            finally:
                link.close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            cause = getattr(error, "strerror", None) or error
            raise errors.Unavailable(f"Cannot reach the server at {self.url}: {cause}.") from None


def _serialise(params: dict[str, Any]) -> bytes:
    import orjson

    try:
        return orjson.dumps(params, default=str)
    except orjson.JSONEncodeError:  # half a surrogate pair, or very deep nesting: the server names the fault
        from dataclasses import fields

        def plain(value: Any) -> Any:
            return {field.name: getattr(value, field.name) for field in fields(value)}

        return json.dumps(params, default=plain, ensure_ascii=False).encode(errors="replace")
