"""The history of done jobs."""

import json
import socket
import time
from datetime import datetime

import pytest

from support.dashboard import Dashboard
from support.paths import NO_OP_HANDLER
from support.waiting import eventually

DONE = "queue-work:{default}:done"


def done(app, *arguments):
    return app.ctl("jobs", "--state=done", "--json", *arguments).rows


def done_ids(app, *arguments):
    return [row["id"] for row in done(app, *arguments)]


def work_off(app, queue, count, first=0):
    queue.fill(count, first=first)
    app.drain("--quiet", "--concurrency=100", *NO_OP_HANDLER)


def test_a_done_job_is_listed_without_its_data(app, server):
    app.job("shy", "sleep 0.1; mkdir once && exit 1; true")
    app.job("bad", "false")
    job_id = app.send("--tries=2", "--tag=customer:17", "shy", "secret=hunter2")
    app.send("bad")
    app.drain()

    [row] = done(app)

    assert (row["id"], row["job"], row["state"], row["attempts"]) == (job_id, "shy", "done", 2)
    assert (row["tags"], row["host"]) == (["customer:17"], socket.gethostname())
    assert row["duration"] >= 0.1
    finished_at = datetime.fromisoformat(row["finished_at"]).timestamp()
    assert finished_at == pytest.approx(server.now(), abs=30)
    assert b"hunter2" not in b"".join(server.client.lrange(DONE, 0, -1))
    listing = app.ctl("jobs", "--state=done")
    assert job_id in listing.stdout and "reaches back" in listing.stderr
    assert app.ctl("jobs", "--json").rows == []


def test_the_usual_filters_and_pages_apply(app, queue):
    queue.push("App\\Mail", uuid="a", tags=["customer:1"], createdAt=time.time() - 100)
    queue.push("App\\Mail", uuid="b", tags=["customer:17", "tab\there"])
    queue.push("odd\tname\n", uuid="c")
    batch = app.dispatch("--batch", "--lines", "row", feed=b"{}\n").lines[0]
    app.drain("--", "true")
    waiting = queue.push("later")

    assert done_ids(app, "--reverse")[:3] == ["a", "b", "c"]
    assert done_ids(app, "--name=app\\*") == ["b", "a"]
    assert done_ids(app, "--tag=customer:1") == ["a"]
    assert done_ids(app, "--tag=tab\there") == ["b"]
    assert done_ids(app, "--text=ODD") == ["c"]
    assert done_ids(app, "--text=customer:17") == ["b"]
    assert [row["job"] for row in done(app, f"--batch={batch}")] == ["row"]
    assert done_ids(app, "--older-than=1h") == []
    assert done_ids(app, "--newer-than=1h", "--limit=2", "--page=2") == ["b", "a"]
    assert 100 <= done(app)[-1]["wait"] < 160
    assert done_ids(app, "--state=ready", "--limit=2")[0] == waiting


def test_every_job_is_listed_once_from_either_end(app, queue, server):
    work_off(app, queue, 20_000)
    ids = [str(number) for number in range(20_000)]

    assert done_ids(app, "--reverse") == ids
    assert done_ids(app) == ids[::-1]
    assert server.client.llen(DONE) < 300
    assert app.show("12")["state"] == "done"


def test_the_oldest_go_to_keep_the_size(app, queue, server):
    work_off(app, queue, 10_000)
    [row] = app.ctl("limit", "--keep-size=64KB", "--json").rows
    assert (row["keep_size"], row["keep_done"]) == (65536, 86400)
    assert 40_000 < server.client.memory_usage(DONE, samples=0) <= 65536

    work_off(app, queue, 10_000, first=10_000)

    assert 40_000 < server.client.memory_usage(DONE, samples=0) <= 65536
    ids = done_ids(app)
    assert ids == [str(19_999 - number) for number in range(len(ids))]
    assert not server.client.exists("queue-work:{default}:control")


def test_the_oldest_go_with_age(app, queue, server):
    app.ctl("limit", "--keep-done=2s")
    work_off(app, queue, 1)
    eventually(lambda: done(app) == [])

    work_off(app, queue, 1, first=1)

    assert server.client.llen(DONE) == 2
    assert 0 < server.client.ttl(DONE) <= 60


@pytest.mark.parametrize("flag, default", [("--keep-done", "24h"), ("--keep-size", "4MB")])
def test_none_turns_it_off_until_it_is_set_again(app, queue, server, flag, default):
    work_off(app, queue, 5)
    app.ctl("limit", f"{flag}=none")
    assert not server.client.exists(DONE)
    work_off(app, queue, 5)
    assert not server.client.exists(DONE)
    assert "turned off" in app.ctl("jobs", "--state=done").stderr

    app.ctl("limit", f"{flag}={default}")
    work_off(app, queue, 5)

    assert len(done(app)) == 5
    assert server.leftovers() == []


@pytest.mark.parametrize("flag", [
    "--keep-done=0", "--keep-done=soon", "--keep-done=1000d", "--keep-size=1KB", "--keep-size=-1"])
def test_a_bad_limit_is_refused(app, server, flag):
    assert flag.partition("=")[0] in app.ctl("limit", flag, status=64).stderr
    assert server.leftovers() == []


def test_it_gives_way_before_redis_is_full(app, queue, server):
    queue.push_raw(*(json.dumps({"job": "noop", "uuid": f"j{n}", "tags": [f"{n:1000}"]})
                     for n in range(3000)))
    work_off(app, queue, 1)
    size = server.client.memory_usage(DONE, samples=0)
    queue.fill(1, first=40_000)
    used = server.client.info("memory")["used_memory"]
    server.client.config_set("maxmemory", int((used - size / 3) / 0.9))

    app.drain(*NO_OP_HANDLER)
    assert 0 < server.client.memory_usage(DONE, samples=0) < size * 0.8
    assert done_ids(app, "--limit=1") == ["40000"]

    server.client.config_set("maxmemory", 0)
    queue.fill(1)
    server.client.config_set("maxmemory", 1)
    app.drain(*NO_OP_HANDLER)
    assert queue.is_empty() and not server.client.exists(DONE)


def test_the_dashboards_cursor_survives_new_jobs(app, queue):
    queue.push_raw(*(json.dumps({"uuid": f"j{n}", "job": "noop", "tags": [f"t{n % 3}"]})
                     for n in range(600)))
    app.drain("--quiet", *NO_OP_HANDLER)
    dashboard = Dashboard(app)
    first = dashboard.get("jobs", queue="default", state="done")
    work_off(app, queue, 1000)

    rest = dashboard.items("jobs", queue="default", state="done", cursor=first["cursor"])
    tagged = dashboard.items("jobs", queue="default", state="done", tag="t1")

    assert [row["id"] for row in first["items"] + rest] == [f"j{n}" for n in range(599, -1, -1)]
    assert first["history"]["since_ms"] == rest[-1]["finished_ms"]
    assert [row["id"] for row in tagged] == [f"j{n}" for n in range(598, -1, -3)]
    assert dashboard.request(
        "GET", "/api/jobs", queue="default", state="done", cursor="x").status == 400
