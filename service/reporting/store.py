"""Where runs are kept: their files in `reports/`, and their record and the schedules' state in the ledger."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...ledger.reader import Selection
from ...reports.delivery import Message
from ...schemas.delivery import Batch, Record
from ...schemas.entry import Entry
from ...schemas.errors import Unavailable
from ...schemas.events import Json
from ...schemas.reports import Delivery, Run
from ..core import Service

SOURCE = "schedule"
_PAGE = 500
_ID = re.compile(r"(report|notice)-\d{8}T\d{6}Z-[0-9a-f]{4}")


def file_of(service: Service, id: str, suffix: str) -> Path | None:
    """The file of a run, if it is still kept. An erasure empties the folder."""
    file = service.home / "reports" / f"{id}.{suffix}"
    return file if _ID.fullmatch(id) and file.is_file() else None


def save(service: Service, id: str, message: Message, contents: dict[str, str]) -> None:
    folder = service.home / "reports"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        for suffix, text in {**contents, "message": json.dumps(message)}.items():
            (folder / f"{id}.{suffix}").write_text(text, "utf-8", "backslashreplace")
        for old in sorted(folder.glob(f"{id.partition('-')[0]}-*.message"))[: -service.config.reports.keep]:
            for file in folder.glob(f"{old.stem}.*"):
                file.unlink(missing_ok=True)
    except OSError as error:
        raise Unavailable(f"A report cannot be saved in {folder}: {error.strerror}.") from None


def message_of(service: Service, id: str) -> Message | None:
    file = file_of(service, id, "message")
    return Message(*json.loads(file.read_bytes())) if file else None


def record(service: Service, event: Json | None, state: Json) -> None:
    """An event and the state that follows from it go in one transaction, so a crash loses both or neither."""
    records = [Record({"kind": "report", **event}, service.clock())] if event else []
    service.ingest(Batch(SOURCE, records, own=True, trusted=True, position=state))


def runs(service: Service, since: int | None, until: int | None, most: int | None) -> list[Run]:
    """Newest first, each with the latest word on its deliveries."""
    made, latest = [], {}
    for entry in _newest_first(service, since):
        if entry.body.get("type") == "delivery":
            latest.setdefault((entry.body["run"], entry.body["target"]), entry.body)
        elif len(made) == most:
            break
        elif "run" in entry.body and (until is None or entry.at <= until):
            made.append(entry)
    return [
        Run(
            id=(id := entry.body["run"]),
            seq=entry.seq,
            at=entry.at,
            stored=file_of(service, id, "message") is not None,
            deliveries=[
                Delivery.model_validate(latest.get((id, target), {"target": target, "state": "waiting"}))
                for target in entry.body["targets"]
            ],
            **{
                key: entry.body[key]
                for key in ("type", "schedule", "since", "until", "headline", "made_up")
                if key in entry.body
            },
        )
        for entry in made
    ]


def _newest_first(service: Service, since: int | None) -> Iterator[Entry]:
    which = Selection(["report"], since=since)
    while True:
        page = service.ledger.read.select(which, _PAGE, newest_first=True)
        yield from page
        if len(page) < _PAGE:
            return
        which = replace(which, before=page[-1].seq)
