import gzip
import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support.needs import program
from support.running import TURFWATCH, Server, eventually
from turfwatch.schemas.limits import MAX_REQUEST

MESSAGE = {"kind": "message", "agent": "ada", "text": "hello", "time": "2026-03-04T09:00:00Z"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    home = tmp_path_factory.mktemp("shared") / "home"
    home.mkdir()
    (home / "config.toml").write_text(
        '[server]\nuser_header = "X-Forwarded-User"\nallowed_hosts = ["watch.example.org"]'
    )
    running = Server(home, "--no-reports")
    yield running
    running.stop()


@pytest.fixture
def stranger(shared):
    with httpx.Client(base_url=shared.url, trust_env=False) as client:
        yield client


def last_event(server):
    return server.get("events", limit=1, newest_first=True, not_kind="coverage")[0]


@pytest.mark.parametrize(
    "path", ["/", "/alerts", "/api/v1/events", "/openapi.json", "/metrics", "/_stcore/health", "/v1/logs"]
)
def test_every_route_but_healthz_wants_a_token(stranger, path):
    assert (
        stranger.get(path).status_code
        == stranger.post(path, headers={"Authorization": "Bearer no"}).status_code
        == 401
    )
    assert stranger.get("/healthz").json()["ok"]


def test_the_websocket_wants_a_token_and_our_own_origin(shared):
    url, signed = shared.url.replace("http", "ws") + "/_stcore/stream", shared.http.headers["authorization"]
    for headers in ({}, {"Authorization": signed, "Origin": "http://elsewhere.example"}):
        with pytest.raises(InvalidStatus, match="403"):
            connect(url, additional_headers=headers, proxy=None)
    with connect(url, additional_headers={"Authorization": signed, "Origin": shared.url}, proxy=None) as link:
        assert link.response.status_code == 101


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "rebound.example"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "watch.example.org", "Origin": "https://watch.example.org"}, 200),
    ],
)
def test_host_and_origin_are_checked(shared, headers, status):
    assert shared.http.get("/api/v1/health", headers=headers).status_code == status


def test_signing_in_keeps_the_page_and_a_cookie_cannot_write(shared, stranger):
    assert (
        'value="/disputes?id=d-1"' in stranger.get("/disputes?id=d-1", headers={"Accept": "text/html"}).text
    )
    answer = stranger.post("/signin", data={"token": shared.tokens["operator"], "next": "/disputes?id=d-1"})

    assert (answer.headers["location"], "HttpOnly" in answer.headers["set-cookie"]) == (
        "/disputes?id=d-1",
        True,
    )
    assert (stranger.get("/").status_code, stranger.post("/api/v1/rebuild").status_code) == (200, 401)
    assert (
        stranger.post("/signin", data={"token": shared.tokens["operator"], "next": "//x.example"}).headers[
            "location"
        ]
        == "/"
    )


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("ingest", {"POST events", "GET territory"}),
        ("collector", {"POST events", "POST batches"}),
        ("viewer", {"GET events", "GET territory"}),
        ("operator", {"POST events", "GET events", "GET territory", "POST tokens"}),
    ],
)
def test_what_each_role_may_do(shared, role, allowed):
    client = shared.client(shared.token(role))
    tried = ["POST events", "GET events", "GET territory", "POST batches", "POST tokens"]
    answers = {one: client.request(one.split()[0], f"/api/v1/{one.split()[1]}").status_code for one in tried}

    assert {one for one, status in answers.items() if status != 403} == allowed


def test_a_token_is_stored_as_a_hash_and_ends_when_revoked(shared):
    made = shared.post("tokens", role="viewer")
    assert shared.client(made["token"]).get("/api/v1/events").status_code == 200
    shared.post("tokens/revoke", id=made["id"])

    assert shared.client(made["token"]).get("/api/v1/events").status_code == 401
    assert not any(made["token"] in file.read_text() for file in (shared.home / "keys").iterdir())


def test_an_operator_act_names_the_operator_also_behind_a_proxy(shared):
    named = shared.client(shared.post("tokens", role="operator", name="night-shift")["token"])
    named.post("/api/v1/tokens", json={"role": "viewer"})
    assert last_event(shared)["via"]["operator"] == "night-shift"
    named.post("/api/v1/tokens", json={"role": "viewer"}, headers={"X-Forwarded-User": "on-call"})
    assert last_event(shared)["via"]["operator"] == "on-call"


def test_only_the_operators_token_makes_an_event_trusted(shared):
    shared.client(shared.token("ingest", agent="bo")).post(
        "/api/v1/events", json=[{"kind": "message", "time": MESSAGE["time"]}]
    )
    by_agent = last_event(shared)
    shared.http.post("/api/v1/events", content=json.dumps(MESSAGE) + "\n")
    by_operator = last_event(shared)

    assert (by_agent["agent"], by_agent["trusted"], by_agent["observed_at"] > MESSAGE["time"]) == (
        "bo",
        False,
        True,
    )
    assert (by_operator["trusted"], by_operator["observed_at"]) == (True, MESSAGE["time"])


def test_an_agents_token_speaks_only_as_that_agent(shared):
    shared.client(shared.token("ingest", agent="cy")).post(
        "/api/v1/events", json=[{**MESSAGE, "agent": "ada"}]
    )

    assert (last_event(shared)["agent"], last_event(shared)["via"]["spoke_as"]) == ("cy", "ada")
    assert [alert["agent"] for alert in shared.get("alerts", rule="impersonation")] == ["cy"]


def test_lists_are_paged_and_described(shared):
    shared.http.post("/api/v1/events", json=[{"kind": "decision", "round": n} for n in range(1200)])
    first = shared.http.get("/api/v1/events?kind=decision")
    second = shared.http.get(first.links["next"]["url"])

    assert [event["round"] for event in first.json() + second.json()] == list(range(1200))
    assert "next" not in second.links
    described = shared.http.get("/openapi.json").json()["paths"]
    assert {
        "/api/v1/events",
        "/api/v1/disputes",
        "/api/v1/alerts",
        "/api/v1/authority/claims",
    } <= described.keys()


@pytest.mark.parametrize(
    ("body", "status"),
    [(gzip.compress(bytes(MAX_REQUEST + 1)), 413), (b"\x1f\x8bnot gzip", 400), (b"words", 400)],
    ids=["bomb", "gzip", "words"],
)
def test_a_bad_body_is_refused_with_its_cause(shared, body, status):
    answer = shared.http.post("/api/v1/events", content=body)

    assert (answer.status_code, answer.json()["error"].endswith(".")) == (status, True)


def test_a_busy_server_says_when_to_come_back(shared):
    port, token = int(shared.url.rpartition(":")[2]), shared.tokens["operator"]
    head = f"POST /api/v1/events HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    slow = []
    while (refused := shared.http.post("/api/v1/events", json=[])).status_code != 429 and len(slow) < 99:
        slow.append(socket.create_connection(("127.0.0.1", port)))
        slow[-1].sendall(f"{head}Content-Length: 9\r\n\r\n".encode())
    for link in slow:
        link.close()

    assert refused.headers["retry-after"] == "1"
    assert eventually(lambda: shared.http.post("/api/v1/events", json=[]).status_code == 200)


def test_metrics_count_rejects(shared):
    from prometheus_client.parser import text_string_to_metric_families

    shared.client(shared.post("tokens", role="ingest", name='m"x')["token"]).post(
        "/api/v1/events", content=b"bad\nworse\n"
    )
    samples = {
        (s.name, *s.labels.values()): s.value
        for f in text_string_to_metric_families(shared.http.get("/metrics").text)
        for s in f.samples
    }

    assert samples["turfwatch_rejected_total", 'api:m"x'] == 2
    assert {
        ("turfwatch_analysis_lag_seconds",),
        ("turfwatch_blind_sources",),
        ("turfwatch_open_alerts", "high"),
    } <= samples.keys()


def test_commands_go_through_the_server_and_an_agents_are_only_attempts(shared, cli, monkeypatch):
    monkeypatch.setenv("TURFWATCH_HOME", str(shared.home))
    assert cli("token", "create", "--role", "viewer").status == 0
    monkeypatch.setenv("CODEX_SESSION_ID", "s9")
    refused = cli("token", "create", "--role", "operator")

    assert (refused.status, refused.out, last_event(shared)["via"]["attempt"]) == (1, "", True)


def refusal(*args):
    done = subprocess.run([*TURFWATCH, "serve", *args], capture_output=True, text=True, timeout=120)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
    return done.stderr


def test_a_taken_port_a_second_server_and_plain_http_abroad_each_get_one_sentence(shared, monkeypatch):
    assert "already in use" in refusal("--port", shared.url.rpartition(":")[2])
    assert "--insecure" in refusal("--host", "0.0.0.0")
    monkeypatch.setenv("TURFWATCH_HOME", str(shared.home))
    assert shared.url in refusal("--port", "0")


def test_tls_serves_commands_too(serve, cli, tmp_path):
    files = ["-keyout", tmp_path / "key.pem", "-out", tmp_path / "cert.pem"]
    request = ["req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=watch.example.org", *files]
    subprocess.run([program("openssl"), *request], check=True, capture_output=True)
    server = serve("--tls-cert", tmp_path / "cert.pem", "--tls-key", tmp_path / "key.pem")

    assert server.url.startswith("https://")
    assert cli("emit", "--json", stdin=json.dumps(MESSAGE)).json["accepted"] == 1


def test_backup_restore_and_erasure_work_while_it_runs(server, cli, tmp_path):
    def texts():
        return [event.get("text") for event in server.get("events", kind="message")]

    cli("emit", stdin='{"kind": "message", "text": "kept"}')
    assert cli("backup", tmp_path / "one.tar").status == 0
    cli("emit", stdin='{"kind": "message", "text": "later"}')
    (tmp_path / "cut.tar").write_bytes((tmp_path / "one.tar").read_bytes()[:9000])
    assert (cli("restore", tmp_path / "cut.tar").status, texts()) == (2, ["kept", "later"])

    assert cli("restore", tmp_path / "one.tar").status == 0
    cli("emit", stdin='{"kind": "message", "text": "after"}')
    assert texts() == ["kept", "after"]
    assert cli("erase", last_event(server)["seq"], "--reason", "a test").status == 0
    assert (texts(), cli("verify").status) == (["kept", None], 0)


def test_checkpoints_reach_a_witness_folder_and_url(serve, home, tmp_path, cli):
    notes = []

    class Witness(BaseHTTPRequestHandler):
        def do_POST(self):
            notes.append(self.rfile.read(int(self.headers["content-length"])).decode())
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Witness) as receiver:
        threading.Thread(target=receiver.serve_forever, daemon=True).start()
        home.mkdir()
        (home / "config.toml").write_text(
            f'[evidence]\nwitness = ["{tmp_path}/kept", "http://127.0.0.1:{receiver.server_port}/"]'
        )
        serve()
        eventually(lambda: notes)
        receiver.shutdown()

    assert [file.read_text() for file in (tmp_path / "kept").iterdir()] == notes
    assert cli("verify", "--json").json["outside_checkpoints"] == 1


def test_the_time_between_two_runs_is_reported_as_blind(serve):
    first = serve()
    eventually(lambda: first.get("events", kind="coverage"))
    first.kill()
    second = serve()

    assert eventually(
        lambda: [
            one["sources"]
            for one in second.get("health")["blind"]
            if one["cause"] == "stopped without a word"
        ]
    ) == [["hook"]]
    long_before = second.get("health", since="2020-01-01", until="2020-01-02")["blind"]
    assert [one["cause"] for one in long_before] == ["not started yet"]


def test_an_agents_token_cannot_ask_in_anothers_name(shared):
    bo = shared.client(shared.token("ingest", agent="bo"))
    assert bo.get("/api/v1/authority/check?agent=ada&action=push").status_code == 403
    assert bo.post("/api/v1/authority/request", json={"agent": "ada", "actions": ["push"]}).status_code == 403
    assert bo.get("/api/v1/authority/check?agent=bo&action=push").status_code == 200
