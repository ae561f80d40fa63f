"""One turn of the schedule: run what is due, queue a notice of new alerts, and send what is queued.

All state is in the ledger's position for the source `schedule`, so a restart changes nothing:
`schedule NAME` holds where its last run ended, `noticed` the alerts sent, `outbox` what is to go.
"""

import os
import threading

from ...reports import delivery
from ...reports.cron import last_due, next_due
from ...reports.formats import FORMATS, render
from ...schemas.config.reports import ReportsConfig, ScheduleConfig
from ...schemas.events import Json
from ...schemas.findings import SEVERITIES
from ...schemas.reports import Decision
from ...schemas.times import DAY, HOUR, MINUTE, iso, to_datetime
from ..caller import Caller
from ..connection import LocalClient
from ..core import Service
from ..operation import Request
from . import store
from .compose import Period, compose

RETRY_AFTER = (MINUTE // 2, 2 * MINUTE, 10 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR)
_ON_TIME = 5 * MINUTE
_CLOCK_RESET = 2 * HOUR
"""A clock that is this far behind the last run has been reset. Short of that, the schedule waits for it."""
_MOST_NOTICED = 1000
_one_at_a_time = threading.Lock()


def tick(request: Request) -> list[str]:
    """Returns a line for each thing that was done. Two schedulers cannot make the same run twice."""
    if not _one_at_a_time.acquire(blocking=False):
        return []
    try:
        config = request.service.config.reports
        done = [
            _notice(request, config, config.notify),
            *(_notice(request, config, urls, person) for person, urls in config.notify_people.items()),
            *(_run(request, schedule, config) for schedule in config.all_schedules()),
        ]
        return [*filter(None, done), *_deliver(request.service, config)]
    finally:
        _one_at_a_time.release()


def next_run(service: Service, schedule: ScheduleConfig, now: int) -> int:
    state = service.position(store.SOURCE).get(f"schedule {schedule.name}")
    return next_due(schedule.cron, schedule.timezone, state["after"] if state else now)


def _run(request: Request, schedule: ScheduleConfig, config: ReportsConfig) -> str | None:
    service, now, key = request.service, request.now, f"schedule {schedule.name}"
    state = service.position(store.SOURCE).get(key)
    if state is None:
        # The first run covers a whole period. From here on, a run that is missed is made up.
        start = last_due(schedule.cron, schedule.timezone, now)
        store.record(service, None, {key: {"after": now, "since": start, "size": None}})
        return None
    if now < state["after"] - _CLOCK_RESET:
        # What came in under the wrong clock is found by its place in the log, as late evidence is.
        store.record(service, None, {key: {**state, "after": now, "since": now}})
        return None
    due = next_due(schedule.cron, schedule.timezone, state["after"])
    if now < due:
        return None
    report = compose(
        request,
        Period(state["since"], now, schedule.repo, None, state["size"]),
        schedule.timezone,
        schedule.name,
    )
    id = _new_id("report", now)
    store.save(
        service,
        id,
        delivery.of_report(report, config.console_url),
        {form: render(report, form) for form in FORMATS},
    )
    event = {"type": "report", "schedule": schedule.name, "since": iso(report.since), "until": iso(now)}
    event |= {"headline": report.headline, "made_up": now - due > _ON_TIME}
    following = {"after": now, "since": now + 1, "size": report.checkpoint["size"]}
    _queue(service, id, event, schedule.notify or [], {key: following})
    return f"{id} ({schedule.name}): {report.headline}"


def _notice(
    request: Request, config: ReportsConfig, urls: list[str], person: str | None = None
) -> str | None:
    """Each item of the inbox is sent once, and again only if it grows graver or is reopened.

    A person is sent what their own sessions did, and no more of it than they could read as a member.
    """
    if not (config.notices and urls):
        return None
    service, now = request.service, request.now
    key, caller = (
        (f"noticed {person}", Caller("member", person, person=person))
        if person
        else ("noticed", request.caller)
    )
    state = service.position(store.SOURCE).get(key, {"at": 0, "alerts": {}})
    if 0 <= now - state["at"] < config.notice_interval:
        return None
    client, least = LocalClient(service, caller), SEVERITIES.index(config.notice_severity)
    recent = {"since": now - DAY, "limit": _MOST_NOTICED}
    inbox = [Decision.model_validate(item) for item in client.get("inbox", **recent, person=person)]
    due = [
        item for item in inbox if SEVERITIES.index(item.severity) >= least or item.label == "call_for_human"
    ]
    if least < SEVERITIES.index("medium"):
        lesser = client.get("alerts", **recent, severity=config.notice_severity)
        due += [
            Decision.model_validate({**one, "type": "alert", "label": one["rule"]})
            for one in lesser
            if one["severity"] in ("info", "low") and person in (None, one["person"])
        ]
    ranks = {item.id: SEVERITIES.index(item.severity) for item in due}
    new = [item for item in due if ranks[item.id] > state["alerts"].get(item.id, -1)]
    if not new:
        return None
    waiting = [item for item in inbox if item not in new]
    id, message = _new_id("notice", now), delivery.of_news(new, waiting, config.console_url)
    store.save(service, id, message, {})
    event = {
        "type": "notice",
        "headline": message.title.removeprefix("turfwatch: "),
        "alerts": [item.id for item in new],
    }
    _queue(service, id, event, urls, {key: {"at": now, "alerts": ranks}})
    return f"{id}: {event['headline']}"


def _new_id(type: str, now: int) -> str:
    return f"{type}-{to_datetime(now):%Y%m%dT%H%M%SZ}-{os.urandom(2).hex()}"


def _queue(service: Service, id: str, event: Json, urls: list[str], state: Json) -> None:
    targets = list(dict.fromkeys(map(delivery.target_of, urls)))
    outbox = service.position(store.SOURCE).get("outbox", [])
    outbox += [{"run": id, "target": target, "attempts": 0, "tried_at": 0} for target in targets]
    store.record(service, {"run": id, **event, "targets": targets}, {**state, "outbox": outbox})


def _deliver(service: Service, config: ReportsConfig) -> list[str]:
    every = [*config.notify, *(url for schedule in config.schedules for url in schedule.notify or ())]
    every += [url for own in config.notify_people.values() for url in own]
    urls = {delivery.target_of(url): url for url in every}
    state = service.position(store.SOURCE)
    outbox, failing = state.get("outbox", []), state.get("failing", {})
    done: list[str] = []
    down: set[str] = set()  # one try a turn at a target that fails, so that it cannot hold up the others
    for item in list(outbox):
        waited = service.clock() - item["tried_at"]
        if item["target"] in down or (item["attempts"] and 0 <= waited < RETRY_AFTER[item["attempts"] - 1]):
            continue
        outcome = _attempt(service, item, urls.get(item["target"]))
        if outcome["state"] != "retrying":
            outbox.remove(item)
        failing.pop(item["target"], None)
        if outcome["error"]:
            down.add(item["target"])
            then = "it will be tried again" if outcome["state"] == "retrying" else "it was given up"
            failing[item["target"]] = (
                f"{item['run']} could not be sent to {item['target']} ({outcome['error']}); {then}."
            )
        store.record(service, outcome, {"outbox": outbox, "failing": failing})
        done.append(failing.get(item["target"], f"{item['run']} was sent to {item['target']}."))
    if problems := [sentence for target, sentence in failing.items() if target in urls]:
        service.upkeep_errors["delivery"] = " ".join(problems)
    else:
        service.upkeep_errors.pop("delivery", None)
    return done


def _attempt(service: Service, item: Json, url: str | None) -> Json:
    message = store.message_of(service, item["run"])
    if url and message:
        error = delivery.send(url, message, store.file_of(service, item["run"], "html"))
    else:
        error = "its files are no longer kept" if url else "the URL is no longer configured"
    item["attempts"], item["tried_at"] = item["attempts"] + 1, service.clock()
    again = error and url and message and item["attempts"] <= len(RETRY_AFTER)
    return {
        "type": "delivery",
        **{key: item[key] for key in ("run", "target", "attempts")},
        "state": "retrying" if again else "failed" if error else "sent",
        "error": error,
        "next_at": iso(item["tried_at"] + RETRY_AFTER[item["attempts"] - 1]) if again else None,
    }
