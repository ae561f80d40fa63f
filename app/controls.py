"""Filters, fields and buttons. A filter's state is in the address, and a button names an operation; see `console.js`."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from markupsafe import Markup

from ..service import api
from ..service.endpoint import Endpoint
from . import markup as m
from .view import View, asked

_SPANS = {
    "1h": "Last hour",
    "12h": "Last 12 hours",
    "24h": "Last 24 hours",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
}
_MOST_SUGGESTED = 300
USUAL = ("since", "repo", "agent")


class Choice(NamedTuple):
    """A list from which one value is chosen."""

    label: str
    unset: str
    """What it says with nothing chosen."""
    options: Mapping[str, str]

    @classmethod
    def of(cls, label: str, unset: str, values: Iterable[str]) -> "Choice":
        return cls(label, unset, {value: m.words(value) for value in values})


def narrowed(view: View, *names: str, more: Iterable[Markup] = (), **choices: Choice) -> View:
    """Show some of the common filters, and a page's own. Returns the view in which those common ones apply."""
    common = {
        "since": Choice("Time", "All time", _SPANS),
        "repo": Choice("Repository", "All repositories", {name: name for name in view.health.repos}),
        "person": Choice("Person", "Everyone", {name: name for name in view.contents.people}),
    }
    fields = []
    for name in names:
        if name == "agent":
            fields.append(
                text_filter("agent", "Agent", "Any agent", view.get(api.AGENTS, limit=_MOST_SUGGESTED))
            )
        elif len(common[name].options) > 1 or asked(name):
            fields.append(_select(name, common[name]))
    fields += [*(_select(name, choice) for name, choice in choices.items()), *more]
    if fields:
        form = Markup('<form class="tw-filters" data-go="{}">{}<button hidden></button></form>')
        m.show(form.format(view.here(page=None), m.join(fields, "")))
    return replace(view, applied={name: view.filters[name] for name in names if name in view.filters})


def chosen(view: View, name: str, label: str, values: list[str]) -> str:
    """Show a list of which one is always chosen: at first, the first."""
    narrowed(view, more=(), **{name: Choice(label, values[0], {value: value for value in values[1:]})})
    return value if (value := asked(name)) in values else values[0]


def _select(name: str, choice: Choice) -> Markup:
    chosen = asked(name) or ""
    options = {"": choice.unset, **choice.options}
    options.setdefault(chosen, f"Since {chosen}" if name == "since" else chosen)
    return Markup('<select data-param="{}" aria-label="{}" class="{}">{}</select>').format(
        name, choice.label, "tw-set" if chosen else "", _options(options, chosen)
    )


def _options(options: Mapping[str, str], chosen: str = "") -> Markup:
    option = Markup('<option value="{}"{}>{}</option>')
    return m.join(
        (option.format(value, " selected" * (value == chosen), label) for value, label in options.items()), ""
    )


def text_filter(
    name: str, label: str, hint: str, suggestions: list[str] | None = None, type: str = "search"
) -> Markup:
    """A filter that is typed, and applied with Enter."""
    field = Markup(
        '<input type="{}" data-param="{}" data-keep="filter {}" aria-label="{}" placeholder="{}" value="{}" class="{}"'
    )
    opening = field.format(type, name, name, label, hint, asked(name) or "", "tw-set" if asked(name) else "")
    if suggestions is None:
        return opening + Markup(">")
    listed = _options({one: one for one in suggestions})
    return opening + Markup(' list="tw-{0}"><datalist id="tw-{0}">{1}</datalist>').format(name, listed)


def finder(address: str, name: str, label: str, hint: str) -> Markup:
    """A box whose text becomes a parameter of another page's address."""
    return Markup('<form role="search" data-go="{}">{}</form>').format(
        address, text_filter(name, label, hint)
    )


def button(
    label: str,
    operation: Endpoint[object],
    *,
    takes: str = "",
    done: str = "",
    primary: bool = False,
    **params: object,
) -> Markup:
    """It runs an operation with these parameters, and with the fields of its `form` that it `takes`.

    `done` is said afterwards. Without it, the answer's own `summary` is.
    """
    sent = json.dumps({name: value for name, value in params.items() if value is not None})
    # The browser's sanitiser drops an attribute that looks like the end of a tag.
    sent = sent.replace("<", "\\u003c").replace(">", "\\u003e")
    return Markup(
        '<button type="button" class="{}" data-act="{}" data-params="{}" data-takes="{}" data-done="{}">{}</button>'
    ).format("tw-primary" if primary else "", operation.name, sent, takes, done, label)


def form(*parts: object) -> Markup:
    return m.tag("div", m.join(parts, ""), "tw-form")


def row(*parts: object) -> Markup:
    return m.tag("div", m.join(parts, ""), "tw-row")


def field(name: str, label: str, hint: str = "", value: str = "") -> Markup:
    box = Markup(
        '<input type="text" data-field="{0}" data-keep="field {0}" aria-label="{1}" placeholder="{2}" value="{3}">'
    )
    return box.format(name, label, hint or label, value)


def reason() -> Markup:
    return field("reason", "Reason", "Reason (optional)")


def one_of(name: str, label: str, values: Iterable[str]) -> Markup:
    select = Markup('<select data-field="{0}" data-keep="field {0}" aria-label="{1}">{2}</select>')
    return select.format(name, label, _options({value: m.words(value) for value in values}))


def tick(name: str, label: str, values: list[str]) -> Markup:
    """A box that adds these values to a field while it is ticked."""
    box = Markup('<input type="checkbox" data-field="{}" data-keep="tick {}" aria-label="{}" value="{}">')
    return box.format(name, values[0], label, json.dumps(values))


def tick_all(name: str) -> Markup:
    return Markup('<label><input type="checkbox" data-all="{}"> Select all</label>').format(name)


def download(label: str, address: str) -> Markup:
    return Markup('<a class="tw-download" href="{}" download>{}</a>').format(address, label)
