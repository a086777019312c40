"""The webhook example of docs/groups.md, and groups beside a stock Laravel application."""

import json
import re
import shlex
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.groups import group_keys, groups
from support.laravel import PREFIX
from support.queues import Queue

MANUAL = Path(__file__).parents[3] / "docs/groups.md"


@pytest.fixture
def customers():
    """Acme answers its first two webhooks with 429 and 500."""
    received, statuses = [], [429, 500]

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            data = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            received.append((data["customer"], data["event"]))
            self.send_response(statuses.pop(0) if statuses and data["customer"] == "acme" else 204)
            self.send_header("Retry-After", "1")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_the_manuals_webhooks_arrive_in_order(app, customers):
    address, received = customers
    example = MANUAL.read_text().split("## An example")[1]
    handler, commands = re.findall(r"```sh\n(.*?)```", example, re.DOTALL)[:2]
    app.job("deliver").write_text(handler)
    app.runner.environment["no_proxy"] = "*"
    *setup, work = (
        shlex.split(re.sub(r"https://\w+\.example", address, line))
        for line in commands.splitlines()
    )

    for command in setup:
        app.run(*command)
    worker = app.drain(*work[1:])

    assert [event for name, event in received if name == "acme"] == ["created"] * 3 + ["paid"]
    assert ("zeta", "created") in received
    assert [row["attempts"] for row in worker.logged("released", "released_after_exception")] == [
        1, 1]


def test_stock_laravel_pushes_clears_and_takes_its_jobs_back(app, laravel, server):
    app.use(server.url, PREFIX)
    queue = Queue(server.client, prefix=PREFIX)
    app.ctl("limit", "--by=data.tries")
    laravel.act(count=2, tries=3)
    laravel.act(tries=5)
    assert groups(app, "waiting") == {"3": (2,), "5": (1,)}

    assert "3 jobs" in laravel.artisan("queue:clear", "--force").stdout
    assert groups(app) == {} and group_keys(server) == []

    laravel.act(count=2, tries=3)
    assert groups(app, "waiting") == {"3": (2,)}
    app.ctl("limit", "--by=none")
    laravel.drain()
    assert queue.is_empty() and laravel.failed_jobs() == []
