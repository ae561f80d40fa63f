"""`publish`."""

from typing import Annotated

import typer

from ..schemas.errors import BadInput
from ..service import api
from .output import AsJson, connect, print_json, say
from .progress import watching


def publish(
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Write every file again, and drop events that the log no longer has."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Bring the Parquet copy that config.toml names up to date: events, checkpoints, inbox, audit and usage."""
    with connect() as client, watching(client):
        done = client.call(api.PUBLISH, replace=replace)
    if done is None:
        raise BadInput(
            'No target is set; put `to = "s3://bucket/prefix"` or a folder under [publish] in config.toml.'
        )
    if as_json:
        print_json(done)
    else:
        words = "with" if done.prompts else "without"
        say(
            f"{done.to} has {done.size:,} events of {done.home}, {words} prompts. Files written: {done.written:,}."
        )
