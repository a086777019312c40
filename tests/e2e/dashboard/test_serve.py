"""queue-ctl serve as an HTTP server: who gets in, bad requests, outages, and a large store."""

import socket
import time
from collections import Counter
from contextlib import suppress

import pytest

from support.dashboard import Dashboard, fill_failed
from support.queues import Counts, Queue
from support.waiting import TIMEOUT, SLACK, eventually

TOKEN = "0123456789abcdef-given"
READS = ["/metrics"] + [f"/api/{route}" for route in (
    "overview", "history", "jobs", "failed", "causes", "failure", "payload", "workers", "batches",
    "tasks", "runs",
)]
CHANGES = [f"/api/{route}" for route in (
    "pause", "resume", "cancel", "retry", "forget", "restart", "down", "up", "cancel-batch",
    "pause-task", "resume-task",
)]
TARGET = {"queue": "default", "id": "f0"}


@pytest.fixture
def dashboard(app, server, queue):
    queue.push("waiting", uuid="f0")
    fill_failed(server.client, ["it broke"], 1)
    return Dashboard(app)


def contents(server):
    return {key: server.client.dump(key) for key in server.client.keys()}


def statuses(dashboard, method, paths, headers=None):
    return {dashboard.request(method, path, headers, **TARGET).status for path in paths}


def test_it_listens_on_loopback_and_prints_a_link_with_a_new_token(app, dashboard):
    assert dashboard.address[0] == "127.0.0.1"
    assert len(dashboard.token) == 32 and dashboard.token != Dashboard(app).token
    assert statuses(dashboard, "GET", READS) == {200}
    assert dashboard.process.stop().stderr == ""


def test_every_data_route_refuses_without_the_token(dashboard, server):
    before, token = contents(server), dashboard.token
    for given in (None, "Bearer", f"Bearer {token[:-1]}", f"Bearer {token * 2}", f"Basic {token}"):
        assert statuses(dashboard, "GET", READS, {"Authorization": given}) == {401}
        assert statuses(dashboard, "POST", CHANGES, {"Authorization": given}) == {401}
    assert contents(server) == before


def test_a_get_changes_nothing(dashboard, server):
    before = contents(server)
    assert statuses(dashboard, "GET", CHANGES) == statuses(dashboard, "HEAD", CHANGES) == {405}
    assert statuses(dashboard, "GET", READS) == {200}
    assert contents(server) == before


def test_a_post_from_another_origin_changes_nothing(dashboard, server):
    before, own = contents(server), dashboard.url.rstrip("/")
    for headers in (
        {"Origin": "https://shop.example"}, {"Origin": "null"}, {"Origin": own + "0"},
        {"Sec-Fetch-Site": "same-site"}, {"Sec-Fetch-Site": "cross-site", "Origin": own},
    ):
        assert statuses(dashboard, "POST", CHANGES, headers) == {403}
    assert contents(server) == before
    assert statuses(dashboard, "POST", ["/api/pause"], {"Origin": own}) == {200}
    assert dashboard.queue()["is_paused"]


def test_read_only_refuses_every_change(app, dashboard, server):
    before, viewer = contents(server), Dashboard(app, "--read-only")
    assert statuses(viewer, "POST", CHANGES) == {403}
    assert statuses(viewer, "GET", READS) == {200}
    assert contents(server) == before


def test_queue_limits_it_to_those_queues(app, dashboard):
    limited = Dashboard(app, "--queue=mail")
    assert [queue["name"] for queue in limited.get("overview")["queues"]] == ["mail"]
    assert statuses(limited, "POST", ["/api/forget"]) == {404}


@pytest.mark.parametrize("text", [TOKEN, f"{TOKEN}\n", f"\ufeff{TOKEN}\r\n"])
def test_a_token_file_is_read_however_it_was_saved_and_is_never_printed(app, text):
    (app.folder / "token").write_bytes(text.encode())
    dashboard = Dashboard(app, "--token-file=token", token=TOKEN)
    assert dashboard.get("overview")["queues"] == []
    assert TOKEN not in dashboard.process.stdout + dashboard.process.stderr


def test_the_token_may_come_from_the_environment(app):
    dashboard = Dashboard(app, token=TOKEN, env={"QUEUE_WORK_TOKEN": TOKEN})
    assert dashboard.link == dashboard.url and dashboard.get("workers") == {"workers": []}


@pytest.mark.parametrize("content, cause", [
    (b"", "16 to 512"), (b"short", "16 to 512"), (b"x" * 5000, "16 to 512"),
    (TOKEN.encode("utf-16"), "UTF-16"), (f"{TOKEN}\n{TOKEN}".encode(), "one word"),
])
def test_an_unfit_token_is_refused_with_the_cause(app, content, cause):
    (app.folder / "token").write_bytes(content)
    assert cause in app.ctl("serve", "--listen=0", "--token-file=token", status=78).stderr


def test_a_bad_or_taken_address_is_explained(app, dashboard):
    assert "is not like" in app.ctl("serve", "--listen=70000", status=64).stderr
    assert "in use" in app.ctl("serve", f"--listen={dashboard.address[1]}", status=78).stderr


@pytest.mark.parametrize("method, route, parameters, cause", [
    ("GET", "jobs", {}, '"queue" is missing'),
    ("GET", "jobs", {"queue": "a:delayed"}, "cannot end in"),
    ("GET", "jobs", {"queue": "default", "state": "asleep"}, "no state"),
    ("GET", "failed", {"queue": "default", "cursor": "-1"}, "earlier reply"),
    ("GET", "history", {"range": "1h"}, "use 10m, 2h, 1d or 7d"),
    ("POST", "retry", {"queue": "default", "id": ["f0", "f1"], "failed_at_ms": 1}, "for each"),
    ("POST", "forget", {"queue": "default"}, "say which jobs"),
    ("POST", "forget", {"queue": "default", "id": ["f0"] * 1001}, "1000 jobs at most"),
])
def test_a_bad_request_is_explained(dashboard, method, route, parameters, cause):
    response = dashboard.request(method, f"/api/{route}", **parameters)
    assert response.status == 400 and cause in response.json()["error"]
    assert dashboard.queue()["failed"] == 1


def test_an_oversized_request_is_refused_before_it_is_sent(dashboard):
    assert dashboard.request("POST", "/api/pause", {"Content-Length": "100000000"}).status == 413


def test_a_key_that_only_looks_like_a_queue_is_passed_over(app, server, queue):
    server.client.set("queues:settings", "on")
    queue.push("waiting")
    assert [row["name"] for row in Dashboard(app).get("overview")["queues"]] == ["default"]


def test_a_payload_downloads_byte_for_byte(app, queue):
    queue.push_raw(unreadable := b"\xff\x00<script>")
    app.drain("--", "true")
    dashboard = Dashboard(app)
    [failure] = dashboard.items("failed", queue="default")
    response = dashboard.request("GET", "/api/payload", queue="default", id=failure["id"])
    assert response.body == unreadable
    assert response.headers["Content-Type"] == "application/octet-stream"


def test_stalled_clients_block_nobody(dashboard, queue, cleanup):
    for _ in range(50):
        queue.push("large", data="x" * 4000)
    for _ in range(300):  # More than it keeps open.
        cleanup(socket.create_connection(dashboard.address)).sendall(b"GET / HTTP/1.1\r\nHo")
    deaf = cleanup(socket.create_connection(dashboard.address))
    deaf.setblocking(False)
    request = f"GET /api/jobs?queue=default HTTP/1.1\r\nAuthorization: Bearer {dashboard.token}"
    with suppress(BlockingIOError):
        deaf.send(f"{request}\r\n\r\n".encode() * 1000)

    started = time.monotonic()
    assert dashboard.queue()["ready"] == 51
    assert time.monotonic() - started < 0.3 + SLACK


def test_the_oldest_connection_makes_room_for_new_ones(dashboard, cleanup):
    oldest, *_ = [cleanup(socket.create_connection(dashboard.address)) for _ in range(257)]
    oldest.settimeout(TIMEOUT / 3)
    assert oldest.recv(1) == b""


def overview_status(dashboard):
    return dashboard.request("GET", "/api/overview").status


def test_a_frozen_redis_is_an_error_and_not_a_hang(dashboard, server):
    server.freeze()
    response = dashboard.request("GET", "/api/overview")
    assert response.status == 503 and "no answer" in response.json()["error"]

    started = time.monotonic()
    assert statuses(dashboard, "GET", READS) == {503}
    assert dashboard.request("GET", "/").status == 200
    assert time.monotonic() - started < SLACK
    server.thaw()
    eventually(lambda: overview_status(dashboard) == 200)


def test_slow_replies_do_not_put_off_the_search_for_new_queues(app, server, relay):
    relay.reply_delay = 0.4

    Dashboard(app, f"--redis={relay.url}")

    eventually(lambda: server.client.info("commandstats")["cmdstat_scan"]["calls"] >= 3)


def test_it_starts_before_redis_does(app, server):
    server.stop()
    dashboard = Dashboard(app)
    assert overview_status(dashboard) == 503 and "cannot reach Redis" in dashboard.process.stderr
    server.start()
    Queue(server.client, "mail").push("send")
    eventually(lambda: overview_status(dashboard) == 200)
    assert dashboard.queue("mail")["ready"] == 1


def test_paging_misses_and_repeats_nothing_while_more_jobs_fail(app, server, queue):
    fill_failed(server.client, ["it broke"], 120)
    dashboard = Dashboard(app)
    first = dashboard.get("failed", queue="default")
    queue.fill(5, first=1000)
    app.drain("--", "false")
    rest = dashboard.items("failed", queue="default", cursor=first["cursor"])
    assert [job["id"] for job in first["items"] + rest] == [f"f{n}" for n in range(119, -1, -1)]


def test_a_bulk_retry_takes_one_cause_in_order_and_spares_later_failures(app, server, queue):
    fill_failed(server.client, ["no user %d", "exit status 3"], 1000)
    dashboard = Dashboard(app)
    [last_meant] = dashboard.items("failed", queue="default", text="f899")
    slices = dashboard.slices("POST", "retry", queue="default", job="send", cause="no user *",
                              until=last_meant["failed_at_ms"])
    assert sum(part["count"] for part in slices) == 450
    assert [job["uuid"] for job in queue.ready()] == [f"f{n}" for n in range(0, 900, 2)]
    assert dashboard.queue()["failed"] == 550


def commands_run(server):
    return server.client.info("stats")["total_commands_processed"]


@pytest.mark.slow
def test_every_page_of_a_huge_store_answers_from_a_part_of_it(app, server, queue):
    queue.fill(1_000_000)
    fill_failed(server.client, ["no user %d", "exit status 3"], 200_000)
    dashboard = Dashboard(app)
    pages = [(path, TARGET) for path in READS] + [
        ("/api/jobs", {"queue": "default", "cursor": 900_000}),
        ("/api/failed", {"queue": "default", "cursor": 100}),
        *((f"/api/{route}", {"queue": "default", "text": "nowhere"})
          for route in ("jobs", "failed", "causes")),
    ]

    for path, parameters in pages:
        before = commands_run(server)
        response = dashboard.request("GET", path, **parameters)
        assert response.status == 200 and commands_run(server) - before < 100_000
        if "text" in parameters:
            assert response.json()["cursor"] is not None

    causes = Counter()
    for group in dashboard.items("causes", queue="default"):
        causes[group["cause"]] += group["count"]
    assert causes == {"no user *": 100_000, "exit status 3": 100_000}
    dashboard.post("cancel", queue="default", state="ready", id="500000", cursor=500_000)
    assert queue.counts() == Counts(ready=999_999)


def test_failures_narrow_to_one_batch(app, queue):
    app.send("other")
    app.dispatch("member", "--batch", "--each", "n={}", feed=b"1\n2\n")
    app.drain("--", "false")
    dashboard = Dashboard(app)
    [batch] = dashboard.get("batches")["items"]
    assert (batch["state"], batch["total"], batch["failed"]) == ("failed", 2, 2)
    jobs = dashboard.items("failed", queue="default", batch=batch["id"])
    assert [job["job"] for job in jobs] == ["member"] * 2


def test_it_serves_a_cluster(app, new_cluster):
    app.use(new_cluster().url)
    for name in ("default", "mail", "video"):
        app.send("broken", f"--queue={name}")
    app.drain("--queue=default,mail,video", "--", "false")
    dashboard = Dashboard(app)
    assert [queue["failed"] for queue in dashboard.get("overview")["queues"]] == [1, 1, 1]
    assert sum(point["failed"] for point in dashboard.get("history")["points"]) == 3
    assert statuses(dashboard, "GET", READS) == {200, 404}  # No job has that id.
