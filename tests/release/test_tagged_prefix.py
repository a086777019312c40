"""On a cluster, under a prefix with a hash tag, a release spells a queue's keys with braces."""

import pytest

from support.queues import Counts, Queue
from support.waiting import eventually, throughout

PREFIX = "{shop}:"


@pytest.fixture
def bare(app, new_cluster):
    """The queue as today's programs spell it."""
    [node] = new_cluster(shards=1).nodes
    node.client.tags_queues = False
    app.use(node.url, PREFIX)
    return Queue(node.client, "default", PREFIX)


def test_what_a_release_stored_runs(app, old, new, bare, ledger):
    for name in ("step", "last"):
        app.job(name, 'note done "$JOB_NAME"')
    app.job("broken", "exit 1")
    failed = old.send("broken")
    old.drain()
    old.send("step", "--then=last")
    old.send("step", "--delay=300ms")

    new.drain()

    assert sorted(ledger.details("done")) == ["last", "step", "step"]
    assert new.failed_ids() == {failed}


@pytest.mark.parametrize("flags", [(), ("--delay=1h",)])
def test_a_unique_key_holds_after_a_worker_has_moved_its_job(app, old, new, bare, flags):
    old.ctl("pause", "--queue=default")
    worker = new.worker("--", "true")
    job_id = old.send("send", "--unique", *flags)
    eventually(lambda: not bare.is_empty())

    assert [build.send("send", "--unique", *flags) for build in (old, new)] == [job_id, job_id]

    bare.make_due()
    new.ctl("resume", "--queue=default")
    assert [row["id"] for row in worker.wait_for("success")] == [job_id]
    eventually(lambda: Queue(bare.client, "{default}", PREFIX).counts() == Counts())


def test_a_limit_counts_the_jobs_of_both_versions(app, old, new, bare, ledger, gate):
    app.held_job("slow", gate)
    old.ctl("limit", "--queue=default", "--concurrency=1")
    ids = [new.send("slow")]
    new.worker("--concurrency=2", "--sleep=100ms")
    ledger.wait_for("start")

    old.worker("--concurrency=2", "--sleep=100ms")
    eventually(lambda: len(new.workers()) == 2)
    ids += [old.send("slow") for _ in range(3)]
    throughout(0.5, lambda: len(ledger.ids("start")) == 1)

    gate.open()
    ledger.wait_for("done", 4)
    assert sorted(ledger.ids("done")) == sorted(ids)
