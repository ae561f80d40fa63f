"""The form of answers and failures."""

from typing import Any

from pydantic_core import to_json
from starlette.requests import HTTPConnection
from starlette.responses import Response

from ...schemas.surrogates import without_surrogates

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_RPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 405: 12, 413: 8, 415: 3, 429: 8, 503: 14}


def answer(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), status, headers, "application/json")


def failure(
    link: HTTPConnection, status: int, message: str, headers: dict[str, str] | None = None
) -> Response:
    """`{"error": …}`; under /v1/, the `google.rpc.Status` that OTLP asks for, in the type received."""
    headers, message = headers or _HEADERS.get(status), without_surrogates(message)
    if not link.scope["path"].startswith("/v1/"):
        return answer({"error": message}, status, headers)
    code = _RPC_CODES.get(status, 2)
    if "json" in link.headers.get("content-type", "").lower():
        return answer({"code": code, "message": message}, status, headers)
    from google.rpc.status_pb2 import Status

    return Response(
        Status(code=code, message=message).SerializeToString(), status, headers, "application/x-protobuf"
    )
