"""What a run of `publish` did."""

from pydantic import BaseModel, Field


class Published(BaseModel):
    to: str
    home: str = Field(description="This home's value in the column `home`.")
    size: int = Field(description="How many events the copy has.")
    prompts: bool
    written: int = Field(description="Files.")
    removed: int = Field(description="Files.")
