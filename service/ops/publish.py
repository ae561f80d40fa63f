"""Publishing to a folder or to S3."""

from pydantic import Field

from ...schemas.publish import Published
from ..operation import Params, Request, command


class PublishParams(Params):
    replace: bool = Field(
        default=False, description="Write every file again, and drop events that the log no longer has."
    )


@command("publish")
def publish(request: Request, params: PublishParams) -> Published | None:
    """Bring the copy that `[publish]` names up to date. Null if it names none."""
    if not request.service.config.publish.to:
        return None
    from ..publishing import run

    return run.publish(request.service, request.caller, replace=params.replace)
