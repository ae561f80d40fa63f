"""Writes docs/reference.md from the code: commands, routes, events and configuration."""

import inspect
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from turfwatch.cli.main import COMMANDS, app
from turfwatch.schemas.config import Config
from turfwatch.schemas.events import KINDS, OWN_KINDS, Event
from turfwatch.service.core import operations

_INTRODUCTION = """# Reference

Generated from the code by `make docs`.

The public surface is what this page lists, and [`turfwatch.sdk`](sdk.md): commands, HTTP, events and configuration. It keeps working from
one release to the next. Every other Python name, and the tables of the index, are internal.

## Commands

Every command works with the server up or down. `--json` prints one JSON value and nothing else, with every row unless `--limit` is given.
`--since` and `--until` take a time, `2h` (ago) or `yesterday`. `--agent` takes a name or a session id, and `--repo` a name or a path.
One that names nothing on record is remarked on standard error. A finding's id may be cut short, as long as only one begins so.
Exit status: 0 done; 1 the answer is no; 2 bad usage or input. `turfwatch --install-completion` sets up the shell, and `NO_COLOR` is obeyed.
"""
_HTTP = """## HTTP

Send `Authorization: Bearer TOKEN` on all but `/healthz`. `/openapi.json` describes every parameter and answer. A failure is
`{"error": "…"}`. Lists take `since`, `until`, `repo`, `agent`, `limit` and `offset`. They give 1,000 rows by default, and a `Link` header
names the next page. A busy server answers 429 or 503 with `Retry-After`.

| Route | Does | Roles |
|---|---|---|
| `POST /api/v1/events` | Store live events: a JSON array, JSON Lines or CloudEvents | ingest, collector, operator |
| `POST /v1/logs`, `/v1/traces`, `/v1/metrics` | OTLP/HTTP | ingest, collector, operator |
| `POST /webhooks/github` | Pull request reviews | by signature |
| `GET /metrics` | Prometheus metrics | viewer, operator |"""
_COMMON = ("--json", "--since", "--until", "--repo", "--agent", "--limit")


def _cell(text: object) -> str:
    return " ".join(str(text or "").split()).replace("|", "\\|")


def _rows(rows: Iterable[Iterable[object]]) -> list[str]:
    return [f"| {' | '.join(map(_cell, row))} |" for row in rows]


def _table(headings: list[str], rows: Iterable[Iterable[object]]) -> list[str]:
    return [*_rows([headings]), "|---" * len(headings) + "|", *_rows(rows), ""]


def _summary(text: str | None) -> str:
    return (text or "").split("\n\n")[0]


def _commands(name: str, command: Any) -> Iterator[list[str]]:
    children = getattr(command, "commands", {})
    if not children or command.invoke_without_command:
        shown = [one for one in command.params if not getattr(one, "hidden", False)]
        words = [
            one.name.upper() + "…" * (one.nargs < 0) for one in shown if one.param_type_name == "argument"
        ]
        flags = [(one.secondary_opts or one.opts)[0] for one in shown if one.param_type_name == "option"]
        flags.sort(key=lambda flag: flag in _COMMON)
        yield [
            f"`{' '.join([name, *words])}`",
            _summary(command.help),
            " ".join(f"`{flag}`" for flag in flags),
        ]
    for child, sub in children.items():
        if not sub.hidden:
            yield from _commands(f"{name} {child}", sub)


def _leaves(annotation: Any) -> list[Any]:
    origin, args = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _leaves(args[0])
    if origin in (Union, UnionType, list, dict):
        return [leaf for arg in args if arg is not NoneType for leaf in _leaves(arg)]
    return [annotation]


def _meaning(field: FieldInfo) -> str:
    choices = [
        f"`{choice}`"
        for leaf in _leaves(field.annotation)
        if get_origin(leaf) is Literal
        for choice in get_args(leaf)
    ]
    return " ".join(filter(None, [choices and f"{', '.join(choices)}.", field.description]))


def _events() -> list[str]:
    lines = [
        "## Events",
        "",
        "[Events](events.md) says how to send them. Every kind may have these fields:",
        "",
    ]
    lines += _table(
        ["Field", "Is"],
        ((f"`{name}`", _meaning(field)) for name, field in Event.model_fields.items() if name != "kind"),
    )

    def own_fields(model: type[Event]) -> str:
        fields = {name: field for name, field in model.model_fields.items() if name not in Event.model_fields}
        notes = {
            name: ("Required. " * field.is_required() + _meaning(field)).strip(". ")
            for name, field in fields.items()
        }
        return "; ".join(f"`{name}`" + (f" ({note})" if note else "") for name, note in notes.items())

    lines += _table(
        ["Kind", "Is", "Fields"],
        ((f"`{kind}`", _summary(model.__doc__), own_fields(model)) for kind, model in KINDS.items()),
    )
    lines += ["Only turfwatch writes these kinds:", ""]
    return lines + _table(["Kind", "Is"], ((f"`{kind}`", text) for kind, text in OWN_KINDS.items()))


def _section(name: str, field: FieldInfo) -> Iterator[str]:
    model = next(
        leaf for leaf in _leaves(field.annotation) if inspect.isclass(leaf) and issubclass(leaf, BaseModel)
    )
    origin = get_origin(field.annotation)
    name += ".NAME" * (origin is dict)
    nested = {
        key: one for key, one in model.model_fields.items()
        if any(inspect.isclass(leaf) and issubclass(leaf, BaseModel) for leaf in _leaves(one.annotation))
    }  # fmt: skip
    defaults = model.model_construct().model_dump(mode="json", warnings=False)

    def default(key: str, one: FieldInfo) -> str:
        value = defaults.get(key)
        return (
            "required"
            if one.is_required()
            else ""
            if value in (None, [], {}, "")
            else f"`{json.dumps(value)}`"
        )

    yield from [
        f"### `[[{name}]]`" if origin is list else f"### `[{name}]`",
        "",
        _cell(_summary(inspect.getdoc(model))),
        "",
    ]
    plain = [
        (f"`{one.alias or key}`", default(key, one), _meaning(one))
        for key, one in model.model_fields.items()
        if key not in nested
    ]
    yield from _table(["Key", "Default", "Is"], plain) if plain else ()
    for key, one in nested.items():
        yield from _section(f"{name}.{key}", one)


def reference() -> str:
    root, lines = typer.main.get_group(app), [_INTRODUCTION]
    for section, commands in COMMANDS.items():
        rows = (row for name, _, _ in commands for row in _commands(name, root.get_command(None, name)))
        lines += [f"### {section}", "", *_table(["Command", "Does", "Options"], rows)]
    routes = sorted(operations().values(), key=lambda one: (one.name, one.method))
    lines += [
        _HTTP,
        *_rows(
            (f"`{one.method} /api/v1/{one.name}`", _summary(inspect.getdoc(one.run)), ", ".join(one.roles))
            for one in routes
        ),
        "",
    ]
    lines += [*_events(), "## Configuration", ""]
    lines += [
        "`$TURFWATCH_HOME/config.toml`, all of it optional. A relative path is taken from the home. A duration is like `90s`, `2h` or `7d`.",
        "",
    ]
    lines += [line for name, field in Config.model_fields.items() for line in _section(name, field)]
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("reference.md").write_text(reference())
