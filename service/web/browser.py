"""What the console's pages ask of the server directly: an operator's acts, and files to download."""

import base64
import io
import re
from typing import Any

from pydantic_core import to_json, to_jsonable_python
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ...reports.tables import write_csv
from ...schemas.errors import NotFound, Refused
from ..core import Service, operation_named, operations
from .api import endpoint_of, from_query

_ACTS = (
    "inbox/decide", "triage", "disputes/rule", "authority/grant", "authority/deny", "authority/revoke", "freeze",
    "unfreeze", "verify",
)  # fmt: skip
"""A browser's sign-in can do these, and nothing else that writes."""


def routes(service: Service) -> list[Route]:
    def act(name: str) -> Route:
        run = endpoint_of(service, operations()["POST", name])

        async def endpoint(request: Request) -> Response:
            # No page elsewhere can send this type without asking first, and the gate refuses it when it asks.
            if request.headers.get("content-type") != "application/json":
                raise Refused("An act of the console is sent as application/json.")
            return await run(request)

        return Route(f"/act/{name}", endpoint, methods=["POST"])

    async def download(request: Request) -> Response:
        """The whole answer of a query, as the file that `as` names."""
        name = request.path_params["operation"]
        if (operation := operation_named("GET", name)) is None:
            raise NotFound(f"There is no operation GET {name[:80]}.")
        params = from_query(operation, request)
        file = re.sub(r"[^\w.-]", "_", params.pop("as", "turfwatch.json"), flags=re.ASCII)

        def content() -> bytes:
            return _as_file(service.call(request.state.caller, "GET", name, params), file)

        saved = {"Content-Disposition": f'attachment; filename="{file}"'}
        return Response(
            await run_in_threadpool(content), headers=saved, media_type="application/octet-stream"
        )

    return [*map(act, _ACTS), Route("/download/{operation:path}", download)]


def _as_file(result: Any, name: str) -> bytes:
    """An answer that holds a file's content is that file. With the byte-order mark, Excel reads CSV as UTF-8."""
    encoding = "utf-8-sig" if name.endswith(".csv") else "utf-8"
    if encoded := getattr(result, "content_base64", None) or getattr(result, "patch_base64", None):
        return base64.b64decode(encoded)
    for field in ("content_base64", "content", "patch", "proof", "note"):
        if isinstance(text := getattr(result, field, None), str):
            return text.encode(encoding, "backslashreplace")
    if isinstance(result, list) and name.endswith(".csv"):
        rows, table = to_jsonable_python(result, inf_nan_mode="null"), io.StringIO()
        write_csv(table, list(dict.fromkeys(key for row in rows for key in row)), rows)
        return table.getvalue().encode(encoding, "backslashreplace")
    return to_json(result, inf_nan_mode="null", indent=1)
