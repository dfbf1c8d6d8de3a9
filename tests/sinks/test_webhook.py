import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import streamopn as so
from streamopn.model.records import Alert
from streamopn.sinks.webhook import Webhook
from tests.support import free_port


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.open.wait()
            server.bodies.append(body)
            self.send_response(server.answers.pop() if server.answers else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.answers, server.open = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.open.set()
        server.shutdown()


def test_alerts_are_posted_and_retried(server):
    server.open.set()
    server.answers.append(503)
    results = so.analyze("sim://noise?seconds=20", threshold="h_t > 0", webhook=server.url)
    (alert,) = results.alerts
    assert server.bodies == [alert.to_dict() | {"text": f"noise: {alert.message}"}] * 2


def test_a_server_that_hangs_holds_nothing_up(server):
    with Webhook(server.url) as webhook:
        for n in range(20):
            webhook.write([Alert("s", n, n, "h_t", "moved")])
        assert server.bodies == []
        server.open.set()
    assert [body["sample"] for body in server.bodies] == list(range(20))


def test_a_failure_is_reported_without_the_secret_in_the_url(caplog):
    with Webhook(f"http://127.0.0.1:{free_port()}/secret") as webhook:
        webhook.write([Alert("s", 1, 1, "h_t", "moved")])
    assert "did not reach" in caplog.text
    assert "secret" not in caplog.text
