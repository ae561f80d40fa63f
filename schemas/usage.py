"""Tokens and their cost, by group."""

from typing import Literal

from pydantic import BaseModel, Field

Grouping = Literal["person", "client", "model", "repo", "day"]


class UsageRow(BaseModel):
    key: str | None = Field(
        description="The person, client, model, repository or day. Null if it is not known."
    )
    sessions: int = Field(description="A session and its subagents count as one.")
    tokens: int = Field(description="Of every kind, cached ones included.")
    cost: float | None = Field(description="US dollars. Null if there are no tokens, or some have no price.")
    commits: int = Field(description="Commits whose session is known.")
    input: int = Field(description="Input that was neither read from the cache nor written to it.")
    output: int
    cache_read: int
    cache_write: int
    priced_cost: float | None = Field(description="US dollars for the tokens that have a price, if any do.")
    unpriced_tokens: int
    unpriced_models: list[str] = Field(description="The models of those tokens, where they are named.")
    sessions_without_tokens: int = Field(description="Sessions whose use no source has reported.")
