"""The form of answers and failures."""

from typing import Any

from pydantic_core import to_json
from starlette.requests import HTTPConnection
from starlette.responses import Response

_RETRY = {"Retry-After": "1"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: _RETRY, 503: _RETRY}
_RPC_CODES = {400: 3, 401: 16, 403: 7, 404: 5, 413: 8, 429: 8, 503: 14}


def answer(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(to_json(value, inf_nan_mode="null"), status, headers, "application/json")


def failure(link: HTTPConnection, status: int, message: str) -> Response:
    """`{"error": …}`; under /v1/, the `google.rpc.Status` that OTLP asks for, in the type received."""
    headers, message = _HEADERS.get(status), message.encode(errors="replace").decode()
    if not link.scope["path"].startswith("/v1/"):
        return answer({"error": message}, status, headers)
    code = _RPC_CODES.get(status, 2)
    if "json" in link.headers.get("content-type", ""):
        return answer({"code": code, "message": message}, status, headers)
    from google.rpc.status_pb2 import Status

    return Response(
        Status(code=code, message=message).SerializeToString(), status, headers, "application/x-protobuf"
    )
