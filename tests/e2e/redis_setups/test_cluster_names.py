"""On a cluster `{mail}` is `mail`, and under a tagged prefix its keys have two spellings."""

import json

import pytest

from support.queues import Counts, Queue
from support.waiting import eventually, throughout

PREFIX = "{shop}:"


@pytest.fixture
def node(app, new_cluster):
    [node] = new_cluster(shards=1).nodes
    node.client.tags_queues = False
    app.use(node.url, PREFIX)
    return node


@pytest.fixture
def bare(node):
    return Queue(node.client, "default", PREFIX)


@pytest.fixture
def braced(node):
    return Queue(node.client, "{default}", PREFIX)


def test_dispatch_adds_no_braces_under_a_prefix_with_a_hash_tag(app, bare, braced):
    app.send("send")
    app.send("send", "--delay=1h")

    assert (bare.counts(), braced.counts()) == (Counts(ready=1, delayed=1), Counts())


@pytest.mark.parametrize("adds_braces", [False, True])
def test_dispatch_spells_keys_as_the_application_does(app, node, bare, braced, adds_braces):
    location = {"url": node.url, "prefix": PREFIX, "queue": "default", "braces": adds_braces}
    (app.folder / "artisan").touch()
    php = app.script("php", f"printf '%s\\n\\n' '{json.dumps(location)}' >&3")

    app.send("send", f"--php={php}")

    assert (len(bare.ready()), len(braced.ready())) == ((0, 1) if adds_braces else (1, 0))


@pytest.mark.parametrize("name", ["default", "{default}"])
def test_a_worker_runs_the_jobs_of_both_spellings(app, bare, braced, name):
    for number, queue in enumerate((bare, braced)):
        queue.fill(2, first=10 * number)
        queue.fill(1, first=10 * number + 2, due=1)
        abandoned = {"uuid": str(10 * number + 3), "job": "noop", "data": {}, "attempts": 1}
        queue.client.zadd(queue.reserved_key, {json.dumps(abandoned): 1})

    worker = app.worker(f"--queue={name}", "--tries=2", "--lease=1", "--", "true")
    worker.wait_for("success", 8)
    late = [bare.push("send"), braced.push("send")]
    worker.wait_for("success", 10)

    assert sorted(worker.succeeded()) == sorted([*"0 1 2 3 10 11 12 13".split(), *late])
    eventually(lambda: bare.is_empty() and braced.is_empty())


def test_a_pause_and_a_limit_hold_for_both_spellings(app, bare, braced, ledger, gate):
    app.held_job("slow", gate)
    app.ctl("limit", "--queue=default", "--concurrency=1")
    app.ctl("pause", "--queue={default}")
    ids = [queue.push("slow") for queue in (bare, braced, bare, braced)]
    for name in ("default", "{default}"):
        app.worker(f"--queue={name}", "--concurrency=4", "--sleep=100ms")
    eventually(lambda: len(app.workers()) == 2)
    assert ledger.ids("start") == []

    app.ctl("resume", "--queue=default")
    ledger.wait_for("start")
    throughout(0.5, lambda: len(ledger.ids("start")) == 1)

    gate.open()
    ledger.wait_for("done", 4)
    assert sorted(ledger.ids("done")) == sorted(ids)


@pytest.mark.parametrize("has_other_jobs", [False, True])
def test_a_unique_job_finds_a_duplicate_in_the_other_spelling(app, bare, braced, has_other_jobs):
    duplicate = app.send("send", "--unique", "--queue={default}")
    if has_other_jobs:
        bare.push("other")

    assert app.send("send", "--unique") == duplicate
    assert len(bare.ready()) + len(braced.ready()) == 1 + has_other_jobs


@pytest.mark.parametrize("spelling", ["bare", "braced"])
def test_queue_ctl_finds_jobs_under_either_spelling(app, request, spelling):
    queue = request.getfixturevalue(spelling)
    job_id = queue.push("send")

    assert [(row["queue"], row["ready"]) for row in app.ctl("status", "--json").rows] == [
        ("default", 1)
    ]
    app.ctl("cancel", job_id, "--force")
    assert queue.is_empty()


@pytest.mark.parametrize("served, asked", [("{mail}", "mail"), ("mail", "{mail}")])
def test_a_worker_is_counted_for_its_queue_with_or_without_braces(app, node, served, asked):
    app.use(node.url)
    app.worker(f"--queue={served}", "--", "true")
    eventually(app.workers)

    [row] = app.ctl("status", "--json", f"--queue={asked}").rows

    assert row["workers"] == 1
    assert len(app.workers(f"--queue={asked}")) == 1
