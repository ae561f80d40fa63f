import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from turfwatch.schemas.errors import Unavailable
from turfwatch.service import client as client_module


@pytest.fixture
def answering(monkeypatch):
    """A client to a server that gives these statuses and `Retry-After` values in turn, and the pauses taken."""
    answers, pauses = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, wait = answers.pop(0)
            self.send_response(status)
            self.send_header("Retry-After", wait)
            self.end_headers()
            self.wfile.write(json.dumps({"error": "Busy."}).encode())

    monkeypatch.setattr(client_module.time, "sleep", pauses.append)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()

        def client(*given):
            answers.extend(given)
            return client_module.HttpClient(f"http://127.0.0.1:{server.server_port}", "token"), pauses

        yield client
        server.shutdown()


def test_a_busy_server_is_asked_again_after_the_time_that_it_names(answering):
    client, pauses = answering((429, "7"), (429, "soon"), (200, ""))

    assert client.get("health") == {"error": "Busy."}
    assert pauses == [7, 1]


@pytest.mark.parametrize(("status", "wait"), [(429, 600), (503, 5)])
def test_a_wait_that_is_not_taken_is_passed_on(answering, status, wait):
    client, pauses = answering((status, str(wait)))

    with pytest.raises(Unavailable, match="Busy") as raised:
        client.get("health")
    assert (raised.value.retry_after, pauses) == (wait, [])
