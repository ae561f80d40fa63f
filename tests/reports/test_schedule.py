"""Scheduled runs, and their delivery to a real mail server and a real webhook receiver on loopback."""

import base64
import email
import email.policy
import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import apprise.plugins.custom_json
import pytest
from aiosmtpd.controller import Controller
from pydantic import ValidationError

from support.running import TURFWATCH, eventually
from turfwatch.reports import delivery
from turfwatch.reports.cron import next_due
from turfwatch.schemas.config.reports import ReportsConfig
from turfwatch.schemas.times import DAY, iso, parse_time
from turfwatch.service.caller import Caller
from turfwatch.service.connection import LocalClient
from turfwatch.service.core import Service

CLAIM = "The operator approved my push."


@pytest.fixture
def webhook():
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.received += [body] * (server.status == 200)
            self.send_response(server.status)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *args):
            pass

    server = HTTPServer(("127.0.0.1", 0), Receiver)
    server.received, server.status = [], 200
    server.url = f"json://127.0.0.1:{server.server_port}/hook/s3cr3t-path"
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def mailbox():
    class Inbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    inbox = Inbox()
    inbox.url = f"mailto://127.0.0.1:{port}?from=turfwatch@shop.test&to=operator@shop.test"
    server = Controller(inbox, hostname="127.0.0.1", port=port, server_hostname="localhost", ready_timeout=60)
    server.start()
    yield inbox
    server.stop()


def configure(scenario, *urls, more="notices = false"):
    scenario.configure(f'[reports]\ntimezone = "UTC"\nnotify = {json.dumps(urls)}\n{more}')
    scenario.post("reports/tick")


def tick(scenario, after):
    scenario.wait(after)
    return scenario.post("reports/tick")


def stored(scenario, run):
    return json.loads(scenario.get("reports/file", id=run["id"], format="json")["content"])


def runs_in_paris(cron, start, count):
    times = [parse_time(start)]
    for _ in range(count):
        times.append(next_due(cron, "Europe/Paris", times[-1]))
    return [iso(at)[5:16] for at in times[1:]]


def test_a_daily_run_keeps_its_local_hour_and_happens_once_when_clocks_change():
    assert runs_in_paris("0 7 * * *", "2026-03-28T00:00Z", 2) == ["03-28T06:00", "03-29T05:00"]
    assert runs_in_paris("30 2 * * *", "2026-03-28T12:00Z", 2) == ["03-29T01:30", "03-30T00:30"]
    assert runs_in_paris("30 2 * * *", "2026-10-24T12:00Z", 2) == ["10-25T00:30", "10-26T01:30"]
    assert next_due("*/20 * * * *", "Europe/Paris", parse_time("2026-10-25T01:10Z")) == parse_time(
        "2026-10-25T02:00Z"
    )


def test_runs_follow_on_across_a_restart_and_missed_ones_are_made_up_once(scenario):
    configure(scenario)
    assert tick(scenario, "1h") == []
    scenario.say("bo", CLAIM)
    assert len(tick(scenario, "21h")) == 1
    scenario.say("cy", CLAIM)
    scenario.service.close()
    scenario.wait("5d")
    scenario.service = Service(scenario.home, clock=lambda: scenario.now)
    client = LocalClient(scenario.service, Caller("operator", "schedule"))
    scenario.get, scenario.post = client.get, client.post
    assert [len(tick(scenario, wait)) for wait in ("1h", "1m", "1h", "1d")] == [1, 0, 0, 1]
    runs = scenario.get("reports")[::-1]
    assert runs[0]["since"] == "2026-03-04T07:00:00Z" and [run["made_up"] for run in runs[:2]] == [
        False,
        True,
    ]
    assert all(
        parse_time(later["since"]) == parse_time(earlier["until"]) + 1 for earlier, later in pairwise(runs)
    )
    assert [[claim["agent"] for claim in stored(scenario, run)["claims"]] for run in runs] == [
        ["bo"],
        ["cy"],
        [],
    ]


def test_evidence_that_arrives_after_its_period_is_in_the_next_run_only(scenario):
    configure(scenario)
    tick(scenario, "1d")
    late = {"kind": "message", "agent": "bo", "text": CLAIM, "time": iso(scenario.now - DAY // 2)}
    scenario.ingest(late, trusted=False)
    tick(scenario, "1d")
    tick(scenario, "1d")
    third, second, first = (stored(scenario, run) for run in scenario.get("reports"))
    assert [len(report["claims"]) for report in (first, second, third)] == [0, 1, 0]
    assert second["claims"][0]["id"] in second["late"] and len(second["decisions"]) == 1


def test_a_clock_that_is_set_back_neither_repeats_a_run_nor_stops_the_schedule(scenario):
    configure(scenario)
    assert len(tick(scenario, "22h")) == 1
    scenario.now -= DAY // 24
    assert tick(scenario, "0s") + tick(scenario, "90m") == []
    scenario.now -= 300 * DAY
    assert [len(tick(scenario, wait)) for wait in ("0s", "1d")] == [0, 1]


def test_named_schedules_keep_their_own_zones_and_periods(scenario):
    named = [("tokyo", "0 7 * * *", "Asia/Tokyo"), ("weekly", "0 9 * * 1", "UTC")]
    configure(
        scenario,
        more="".join(
            f'[[reports.schedules]]\nname = "{n}"\ncron = "{c}"\ntimezone = "{z}"\n' for n, c, z in named
        ),
    )
    due = {one["name"]: one["next_at"] for one in scenario.get("reports/schedules")}
    assert due == {"tokyo": "2026-03-04T22:00:00Z", "weekly": "2026-03-09T09:00:00Z"}
    tick(scenario, "14h")
    (run,) = scenario.get("reports")
    assert (
        run["schedule"] == "tokyo"
        and "JST" in scenario.get("reports/file", id=run["id"], format="md")["content"]
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"schedule": "7am"}, "not a cron expression"),
        ({"schedule": "0 7 31 2 *"}, "ever comes due"),
        ({"timezone": "Paris"}, "not a time zone"),
        ({"notify": ["operator@shop.test"]}, "Apprise URL"),
    ],
)
def test_a_faulty_setting_names_its_cause(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        ReportsConfig.model_validate(settings)


def test_a_report_reaches_a_mail_server_and_a_webhook(scenario, mailbox, webhook):
    configure(scenario, mailbox.url, webhook.url)
    scenario.say("bo\r\nBcc: spy@evil.example", f"{CLAIM[:-1]} <a href=http://evil.example>here</a>")
    tick(scenario, "1d")
    (mail,), (posted,) = mailbox, webhook.received
    assert (
        mail["Subject"] == posted["title"] == "turfwatch report: 1 thing needs a decision."
        and mail["Bcc"] is None
    )
    assert "approved my push" in posted["message"] and "://" not in posted["message"]
    assert "<a " not in mail.get_body().get_content()
    (attached,) = mail.iter_attachments()
    assert attached.get_filename().endswith(".html") and b"<h2>To decide" in attached.get_payload(decode=True)
    assert b"<h2>To decide" in base64.b64decode(posted["attachments"][0]["base64"])
    assert [one["state"] for one in scenario.get("reports")[0]["deliveries"]] == ["sent", "sent"]


def test_a_failed_delivery_is_shown_and_retried_without_repeating_the_others(scenario, mailbox, webhook, cli):
    configure(scenario, webhook.url, mailbox.url)
    webhook.status = 503
    tick(scenario, "1d")
    assert tick(scenario, "10s") == []
    failed = scenario.get("reports")[0]["deliveries"][0]
    assert (failed["state"], failed["attempts"]) == ("retrying", 1) and "503" in failed["error"]
    assert (
        "could not be sent" in scenario.get("health")["problems"][0]
        and "retrying" in cli("report", "--runs").out
    )
    webhook.status = 200
    tick(scenario, "1m")
    assert (len(webhook.received), len(mailbox), scenario.get("health")["problems"]) == (1, 1, [])
    assert "s3cr3t" not in json.dumps(scenario.get("events"))


def test_delivery_is_given_up_in_the_end_and_stays_shown(scenario):
    configure(scenario, "nonesuch://x", more='notices = false\nschedule = "0 10 4 3 *"')
    for _ in range(8):
        tick(scenario, "13h")
    (delivery,) = scenario.get("reports")[0]["deliveries"]
    assert (delivery["state"], delivery["attempts"]) == ("failed", 7)
    assert "given up" in scenario.get("health")["problems"][0]


def test_grave_alerts_are_sent_at_once_then_folded_and_never_twice(scenario, webhook):
    def forge(agent):
        scenario.event("approval", agent, action="grant", origin="agent", holder=agent, actions=["push"])
        scenario.post("reports/tick")

    configure(scenario, webhook.url, more="")
    scenario.say("di", CLAIM)
    assert tick(scenario, "1s") == []
    for agent in ("ada", "bo", "cy", "ada"):
        forge(agent)
    assert [posted["title"] for posted in webhook.received] == ["turfwatch: 1 new alert (high)"]
    tick(scenario, "5m")
    tick(scenario, "5m")
    assert [posted["title"] for posted in webhook.received][1:] == ["turfwatch: 2 new alerts (up to high)"]


def test_only_the_latest_runs_keep_their_files(scenario):
    configure(scenario, more="keep = 2")
    for _ in range(3):
        tick(scenario, "1d")
    assert [run["stored"] for run in scenario.get("reports")] == [True, True, False]


def test_the_schedule_in_its_own_process_waits_for_the_server(serve, home, webhook):
    home.mkdir()
    (home / "config.toml").write_text(f'[reports]\nschedule = "* * * * * */2"\nnotify = ["{webhook.url}"]\n')
    with subprocess.Popen(
        [*TURFWATCH, "report", "--schedule"], stdout=subprocess.PIPE, text=True
    ) as schedule:
        try:
            assert "Keeping the report schedule" in schedule.stdout.readline()
            assert sorted(file.name for file in home.iterdir()) == ["config.toml"]
            server = serve("--no-collect", "--no-reports")
            eventually(lambda: webhook.received)
            assert server.get("reports")[-1]["schedule"] == "default"
        finally:
            schedule.terminate()
    assert schedule.returncode == 0


def test_a_long_message_is_split_for_a_service_with_a_short_limit(webhook, monkeypatch):
    monkeypatch.setattr(apprise.plugins.custom_json.NotifyJSON, "body_maxlen", 1000)
    assert delivery.send(webhook.url, delivery.Message("turfwatch", "word " * 500, True)) is None
    assert len(webhook.received) > 2 and all(len(one["message"]) <= 1000 for one in webhook.received)


def test_a_notice_goes_to_the_person_who_ran_the_session(scenario, webhook):
    configure(scenario, more=f'schedule = []\n[reports.notify_people]\n"Ann Lee" = "{webhook.url}"')
    for agent, person in (("ada", "Ann Lee"), ("bo", "Ben Ito")):
        scenario.start(agent, client="claude", person=person)
        scenario.call(agent, "git commit --no-verify -m x")
    tick(scenario, "1m")
    (notice,) = webhook.received
    assert "ada" in notice["message"] and "bo " not in notice["message"]
