"""Bringing the configured copy up to date."""

import threading
from contextlib import suppress

from ...intake.redact import redact
from ...ledger import merkle
from ...ledger.checkpoint import Checkpoint
from ...schemas.config.publish import PublishConfig
from ...schemas.errors import Refused, TurfwatchError
from ...schemas.publish import Published
from ..caller import Caller
from ..core import Service
from ..erasure import finish_erasure
from ..privacy import Privacy
from . import answer_tables, log_tables, outcomes
from .copy import Copy
from .target import Target

_one_at_a_time = threading.Lock()


def publish(
    service: Service, caller: Caller, *, replace: bool = False, stop: threading.Event | None = None
) -> Published | None:
    """None if no target is configured. `replace` writes every file again, whatever the copy holds."""
    with _one_at_a_time:
        config = service.config.publish
        if not (to := config.to):
            return None
        _record_act(service, caller, config, replace)
        try:
            done = _update(service, to, config, replace, stop or threading.Event())
        except Exception as error:
            known = isinstance(error, TurfwatchError)
            problem = str(error) if known else f"Publishing to {to} failed: {type(error).__name__}."
            with suppress(OSError):
                outcomes.record(service.home, to, problem=problem)
            raise
        outcomes.record(service.home, to, size=done.size)
        return done


def _record_act(service: Service, caller: Caller, config: PublishConfig, replace: bool) -> None:
    """Only when it says something new, or no run would ever find the log unchanged."""
    event = {"kind": "act", "what": "publish", "path": redact(config.to or ""), "prompts": config.prompts}
    pages = service.ledger.read.matching("kind = 'act' AND trusted")
    earlier = [entry.body for page in pages for entry in page if entry.body.get("what") == "publish"]
    if caller.is_agent or replace or not (earlier and event.items() <= earlier[-1].items()):
        service.act(caller, event | ({"replace": True} if replace else {}))


def _update(
    service: Service, to: str, config: PublishConfig, replace: bool, stop: threading.Event
) -> Published:
    ledger, keys = service.ledger, service.ledger.keys
    home_id = keys.origin.replace("/", "-")
    reader = Caller("viewer" if config.prompts else "auditor", "publish")
    words = None if reader.reads_all_words else Privacy(reader, service.analyst.read)
    copy = Copy(Target(service.home, to, config), home_id, service.home, stop)
    if not replace:
        copy.load()
    with (
        ledger.rewriting
    ):  # an erasure that begins after this comes after the checkpoint, so the next run sees it
        finish_erasure(service)
        with ledger.writing:
            sealed = Checkpoint.from_note(note := ledger.seal())
            latest = ledger.tree.latest()
        _require_extension(service, copy, sealed, to)
        log = [
            log_tables.events(ledger, sealed.size, words, allow_gaps=replace),
            log_tables.checkpoints(ledger, sealed.size),
        ]
    copy.manifest.size, copy.manifest.root = sealed.size, sealed.root.hex()

    def progress(what: str, done: int, total: int) -> None:
        if ledger.keys is not keys:
            raise Refused("A backup was restored while publishing; run `turfwatch publish --replace`.")
        service.progress(what, done, total)

    for table in log:
        copy.update(table, progress)
    for table in answer_tables.answers(service, reader, note):
        copy.update(table, progress)
    home = answer_tables.HomeRow(
        name=config.name,
        size=sealed.size,
        signed_at=latest[1] if latest else service.clock(),
        prompts=config.prompts,
        key=keys.signer.verifier.text,
    )
    copy.update(answer_tables.homes(home), progress)
    return Published(
        to=to,
        home=home_id,
        size=sealed.size,
        prompts=config.prompts,
        written=copy.written,
        removed=copy.removed,
    )


def _require_extension(service: Service, copy: Copy, sealed: Checkpoint, to: str) -> None:
    """The copy may be the only record of what the log has lost, so only the operator gives that up."""
    size, root = copy.manifest.size, copy.manifest.root
    if size and (size > sealed.size or merkle.root(size, service.ledger.tree.reader()).hex() != root):
        raise Refused(
            f"The copy at {to} has events that this log lacks, as after a restore, so it is left as it is; "
            "`turfwatch publish --replace` drops them."
        )
