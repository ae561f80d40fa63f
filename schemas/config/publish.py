"""The copy for an organisation's own engine."""

import re

from pydantic import Field, field_validator

from ..fields import StatedDuration
from ..times import MINUTE
from .base import Location, Section


class PublishConfig(Section):
    """Where this home keeps a copy of its log and its answers, as Parquet."""

    to: Location | None = Field(
        default=None, description="A folder, or `s3://bucket/prefix`. Without it nothing is published."
    )
    endpoint: Location | None = Field(default=None, description="The URL of an S3 server other than AWS.")
    region: Location | None = Field(default=None, description="By default, that of the AWS settings.")
    name: str | None = Field(default=None, description="What the table `homes` calls this home.")
    prompts: bool = Field(
        default=False, description="Also publish prompts, replies, messages, titles and quotations."
    )
    every: StatedDuration = Field(default=10 * MINUTE, gt=0, description="How often the server publishes.")

    @field_validator("to")
    @classmethod
    def _folder_or_bucket(cls, to: str | None) -> str | None:
        if to and re.match(r"\w+:/", to) and not re.fullmatch(r"s3://[\w.-]+(/[^/@?#]+)*/?", to):
            raise ValueError("should be a folder or s3://bucket/prefix, with no credentials in it")
        return to

    @field_validator("endpoint")
    @classmethod
    def _server(cls, endpoint: str | None) -> str | None:
        if endpoint and not re.fullmatch(r"https?://[^/@?#\s]+/?", endpoint):
            raise ValueError("should be like https://host:port, with no credentials in it")
        return endpoint
