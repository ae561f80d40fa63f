"""Any other agent: the OpenTelemetry GenAI conventions, and records that carry a turfwatch event."""

from ..reading import Reading
from ..token_counts import cache_within_input
from ..tools import command_text
from ..values import mapping, objects, prose, text, whole
from ..writer import Writer
from .ancestry import AGENT, SESSION
from .items import Item

_MODEL_CALLS = frozenset({"chat", "text_completion", "generate_content"})
_ARGUMENTS = ("gen_ai.tool.call.arguments", "input.value")


def read(item: Item, reading: Reading) -> Writer | None:
    get = item.attributes.get
    service = reading.sender or item.get("service.name")
    out = Writer(
        reading, None, "span" if item.signal == "traces" else "otlp",
        item.get(*SESSION) or item.inherited.get("session"),
        agent=item.get(AGENT[0]) or item.get(AGENT[1]) or item.inherited.get("agent")
        or (None if service and service.startswith("unknown_service") else service),
        model=item.get("gen_ai.response.model", "gen_ai.request.model"), at=item.end,
    )  # fmt: skip
    operation = text(get("gen_ai.operation.name")) or item.name.partition(" ")[0]
    if "turfwatch.event" in item.attributes:
        out.events.append((None, mapping(get("turfwatch.event"))))
    elif item.signal == "traces" and (
        operation == "execute_tool" or get("openinference.span.kind") == "TOOL"
    ):
        _tool_call(item, out)
    elif item.signal == "traces" and operation in ("invoke_agent", "create_agent") and out.session:
        out.start(once=f"start:{out.model}", at=item.start)
    elif item.signal != "metrics" and operation in _MODEL_CALLS:
        _model_call(item, out)
    if not out.events:
        reading.skipped[f"other {item.signal}"] += 1
    return out


def read_late(item: Item, reading: Reading) -> Writer | None:
    """A span that was stored before its session was known. This adds only what ties it to the session."""
    if out := read(item, reading):
        for _, event in out.events:
            event.pop("agent", None)  # a call that is on record under another name would not be joined
    return out


def _tool_call(item: Item, out: Writer) -> None:
    get = item.attributes.get
    arguments = mapping(get(_ARGUMENTS[0]) or get(_ARGUMENTS[1]))
    command = arguments.get("command") or arguments.get("cmd") or get("process.command_line")
    path = text(
        arguments.get("file_path") or arguments.get("path") or get("code.file.path") or get("file.path")
    )
    place, path = out.reading.of_file(path, None, None) if path else (None, None)
    tool = item.get("gen_ai.tool.name", "tool.name") or item.name.removeprefix("execute_tool").strip()
    exit_code = whole(get("process.exit.code"))
    out.add(
        "tool_call",
        tool=tool or None,
        call_id=item.get("gen_ai.tool.call.id") or item.span_id[-16:] or None,
        command=command_text(command), paths=path and [path], repo=place and place.repo,
        outcome="failed" if item.failed or get("error.type") or exit_code else "ok", exit_code=exit_code,
        duration_ms=item.duration_ms or None, model=out.model,
    )  # fmt: skip


def _model_call(item: Item, out: Writer) -> None:
    get = item.attributes.get
    # The input is the whole conversation so far, and only its last turn can be new.
    for message in objects(_structured(get("gen_ai.input.messages")))[-1:]:
        if message.get("role") == "user" and (words := _words(message)):
            # A framework puts other agents' words in the user's role too.
            out.prompt(words, "unknown")
    for message in objects(_structured(get("gen_ai.output.messages")))[:1]:
        if words := _words(message):
            out.reply(words)
    if out.session:
        tokens = cache_within_input(
            input=get("gen_ai.usage.input_tokens") or get("gen_ai.usage.prompt_tokens"),
            output=get("gen_ai.usage.output_tokens") or get("gen_ai.usage.completion_tokens"),
            cache_read=get("gen_ai.usage.cache_read.input_tokens"),
            cache_write=get("gen_ai.usage.cache_creation.input_tokens"),
        )
        # Named, since the span may be read both before and after its parent has come.
        out.usage(tokens, f"usage:{item.span_id}" if item.inherited else None)


def _structured(value: object) -> object:
    """Span attributes cannot nest, so there the messages are JSON in a string."""
    return mapping(f'{{"value":{value}}}').get("value") if isinstance(value, str) else value


def _words(message: dict) -> str:
    parts = (part.get("content") for part in objects(message.get("parts")) if part.get("type") == "text")
    return prose(list(parts)) or text(message.get("content")) or ""
