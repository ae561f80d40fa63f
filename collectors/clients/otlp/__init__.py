"""OpenTelemetry logs, traces and metrics, as events."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from ....schemas.delivery import Batch, Record, Reject
from ....schemas.errors import BadInput
from ...base import Setup
from ...documents import Document
from ...formats import Format
from ..batches import in_batches
from ..claude import telemetry as claude
from ..codex import telemetry as codex
from ..gemini import telemetry as gemini
from ..reading import Reading
from ..values import content_hash, text
from ..writer import Writer
from . import genai
from .ancestry import Ancestry
from .items import Item, json_items, json_signals, protobuf_items, protobuf_signal

_Reader = Callable[[Item, Reading], Writer | None]
_BY_PREFIX: dict[str, _Reader] = {"claude_code": claude.read, "codex": codex.read, "gemini_cli": gemini.read}
_BY_SERVICE: dict[str, _Reader] = {"claude-code": claude.read, "gemini-cli": gemini.read}


def records_of(
    items: Iterable[Item], reading: Reading, where: str = "", ancestry: Ancestry | None = None
) -> Iterator[Record]:
    """Each record is keyed by its content, so a request that is sent again adds nothing.

    `ancestry` is the same for all the requests of one sender.
    """
    repeats: dict[str, int] = {}
    late: list[Item] = []
    items = iter(items)
    first = list(islice(items, 1))
    items = chain(first, items)
    if first and first[0].signal == "traces":
        items = list(items)
        late = (ancestry or Ancestry()).settle([span for span in items if _reader_of(span) is genai.read])
    for number, item in enumerate(items, 1):
        out = _reader_of(item)(item, reading)
        if out and out.events:
            key = item.span_id if item.signal == "traces" and item.span_id else _digest(item)
            repeat = repeats[key] = repeats.get(key, 0) + 1
            yield from out.records(f"{key}:{repeat}", where=f"{where}record {number}")
    uncounted = Reading(reading.config) if late else reading  # what they skip was counted when they came
    for span in late:
        if out := genai.read_late(span, uncounted):
            yield from out.records(f"{span.span_id}:late", where=f"{where}an earlier span")


def _reader_of(item: Item) -> _Reader:
    if "turfwatch.event" in item.attributes:
        return genai.read
    # The service's name can be set to anything, and then only the record's name tells the client.
    if reader := _BY_PREFIX.get(item.name.partition(".")[0]):
        return reader
    service = text(item.resource.get("service.name")) or ""
    return codex.read if service.startswith(("codex_", "codex-")) else _BY_SERVICE.get(service, genai.read)


def _digest(item: Item) -> str:
    content = [item.name, item.start, item.end, item.span_id, item.attributes, item.resource, item.body]
    return content_hash(content)


def _is_protobuf(document: Document) -> bool:
    # Every request opens with field 1, and a line of JSON holds no control characters.
    return document.head[:1] == b"\n" and any(
        byte in document.head[:200] for byte in (b"\x12", b"\x1a", b"\x09\x00")
    )


def _recognises(document: Document) -> bool:
    return _is_protobuf(document) or any(map(json_signals, document.sample))


def _read_file(document: Document, setup: Setup) -> Iterator[Batch]:
    reading, ancestry = Reading(setup.config), Ancestry()

    def records() -> Iterator[Record | Reject]:
        if _is_protobuf(document):
            data = document.data()
            try:
                yield from records_of(
                    protobuf_items(protobuf_signal(data), data), reading, f"{document.name}, "
                )
            except BadInput as error:
                raise BadInput(f"{document.name}: {error}") from None
            return
        for where, request in document.values():
            if isinstance(request, Reject):
                yield request
                continue
            if not (signals := json_signals(request)):
                yield Reject(
                    where, "not an OTLP request: it has no resourceLogs, resourceSpans or resourceMetrics"
                )
            for signal in signals:
                try:
                    yield from records_of(json_items(signal, request), reading, f"{where}, ", ancestry)
                except BadInput as error:
                    yield Reject(where, str(error).rstrip("."))

    return in_batches(f"import:{document.name}", records(), reading)


FORMAT = Format("OTLP", _recognises, _read_file)
