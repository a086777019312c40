"""Commands and views over many queues or ids: what they find, and in how few round trips."""

import json
import subprocess

import pytest

from support.dashboard import Dashboard, fill_failed
from support.queues import Queue
from support.waiting import eventually

QUEUES = 420
NAMES = [f"q{number:03}" for number in range(QUEUES)]
FEW_TRIPS = QUEUES // 3


@pytest.fixture
def last(app, server):
    """Many queues with a job each, and after them one that has all that can be looked up."""
    pushes = server.client.pipeline(transaction=False)
    for name in NAMES:
        pushes.rpush(Queue(server.client, name).ready_key, json.dumps({"uuid": name, "job": "a"}))
    pushes.execute()
    app.job("other")
    failed = app.send("--queue=z", "--keep-result=1h", "absent")
    batch = app.send("--queue=z", "--batch", "absent", "--lines", feed=b"{}\n{}\n")
    app.drain("--queue=z")
    return {"failed": failed, "batch": batch, "waiting": app.send("--queue=z", "later")}


def test_no_verb_makes_a_round_trip_for_each_queue(app, relay, last):
    def ctl(*arguments, **options):
        before = relay.request_reads
        result = app.ctl(*arguments, f"--redis={relay.url}", **options)
        assert relay.request_reads - before < FEW_TRIPS, arguments
        return result

    def rows(*arguments, **options):
        return ctl(*arguments, "--json", **options).rows

    every_queue = f"--queue={','.join(NAMES)}"
    assert [row["queue"] for row in rows("status")] == [*NAMES, "z"]
    assert [row["id"] for row in rows("batches")] == [last["batch"]]
    assert [row["check"] for row in rows("doctor", status=1)].count("no-worker") == QUEUES + 1
    assert [row["paused"] for row in rows("pause", every_queue)] == [True] * QUEUES
    assert len(rows("limit", every_queue, "--concurrency=3")) == QUEUES
    assert [row["max_running"] for row in rows("limit")] == [3] * QUEUES + [None]
    assert [row["id"] for row in rows("jobs", "--limit=2")] == NAMES[:2]
    assert len(rows("failed")) == 3
    assert rows("prune", "--force") == [{"pruned": 0}]
    assert rows("show", last["failed"])[0]["queue"] == "z"
    assert "no handler" in ctl("wait", last["failed"], status=1).stderr
    assert rows("forget", last["failed"], "--force") == [{"forgotten": 1}]
    assert rows("retry", last["batch"]) == [{"retried": 2}]
    assert rows("cancel", last["batch"], last["waiting"], NAMES[200], "--force") == [
        {"cancelled": 4}
    ]


def test_no_view_makes_a_round_trip_for_each_queue(app, relay, last):
    dashboard = Dashboard(app, f"--redis={relay.url}", f"--queue={','.join(NAMES)},z")

    def get(route):
        before = relay.request_reads
        answer = dashboard.get(route)
        assert relay.request_reads - before < FEW_TRIPS, route
        return answer

    assert len(get("overview")["queues"]) == QUEUES + 1
    assert sum(point["failed"] for point in get("history")["points"]) == 3
    assert [batch["id"] for batch in get("batches")["items"]] == [last["batch"]]


def test_many_ids_are_retried_together_once_each_and_in_their_order(app, server, queue, relay):
    fill_failed(server.client, ["why"], 1500)
    ids = [f"f{number}" for number in range(1400, 0, -1)]

    result = app.ctl("retry", ids[0], *ids, "unknown", ids[1], "--json", f"--redis={relay.url}",
                     status=1)

    assert result.rows == [{"retried": len(ids)}] and "unknown" in result.stderr
    assert [job["uuid"] for job in queue.ready()] == ids
    assert relay.request_reads < len(ids) / 10
    assert len(app.failed()) == 100


def test_a_key_that_is_no_queue_hides_no_job(app, server, queue):
    server.client.set(Queue(server.client, "a-setting").ready_key, "on")
    queue.push("a", uuid="sought")

    listing = app.ctl("jobs", "--json", status=69)

    assert [row["id"] for row in listing.rows] == ["sought"] and "a-setting" in listing.stderr
    assert app.ctl("cancel", "sought", "--force", "--json").rows == [{"cancelled": 1}]


def test_a_job_without_an_id_is_cancelled_by_the_one_that_it_is_listed_with(app, queue):
    queue.push_raw('{"job":"a"}')
    [job] = app.ctl("jobs", "--json").rows

    app.ctl("cancel", job["id"], "--force")

    assert queue.is_empty()


def test_a_job_behind_large_ones_in_a_short_queue_is_found(app, queue):
    for _ in range(3):
        queue.push("a", data="x" * 600_000)
    sought = queue.push("a")

    app.ctl("cancel", sought, "--force")

    assert queue.counts().ready == 3


def test_a_worker_of_many_queues_counts_once_for_each(app):
    names = [f"tenant-{name}-mail" for name in NAMES]
    app.worker(f"--queue={', '.join(names)},{names[0]}", "--", "true")
    eventually(app.workers)

    rows = app.ctl("status", "--json", f"--queue={','.join(names)},other").rows

    assert [row["workers"] for row in rows] == [1] * QUEUES + [0]


def test_a_listing_ends_when_its_reader_has_left(app, queue, relay):
    queue.fill(100_000)
    listing = app.start("queue-ctl", "jobs", "--json", f"--redis={relay.url}",
                        stdout=subprocess.PIPE)

    listing.popen.stdout.readline()
    listing.popen.stdout.close()

    assert listing.finish().stderr == ""
    assert relay.request_reads < 50  # All of it takes 100.
