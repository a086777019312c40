"""A bulky job's lease is renewed beside it, so that Redis need not write the job again."""

import pytest

from support.dashboard import Dashboard
from support.queues import Queue
from support.waiting import eventually

pytestmark = pytest.mark.slow

BULK = {"text": "x" * 200_000}


def real_expiries(client):
    keys = client.keys("*:renewals")
    return dict(client.zrangebyscore(keys[0], 0, "+inf", withscores=True)) if keys else {}


def test_renewals_write_no_payload_and_keep_other_workers_off(app, new_server, ledger, gate):
    server = new_server(append_only=True)
    app.use(server.url)
    app.held_job("slow", gate)
    for _ in range(4):
        Queue(server.client).push("slow", data=BULK)
    worker = app.worker("--lease=3", "--concurrency=4")
    ledger.wait_for("start", 4)
    app.worker("--lease=3")
    size = server.client.info("persistence")["aof_current_size"]
    expiry = max(real_expiries(server.client).values())

    eventually(lambda: min(real_expiries(server.client).values()) > expiry + 4)

    assert server.client.info("persistence")["aof_current_size"] - size < len(BULK["text"])
    gate.open()
    worker.wait_for("success", 4)
    assert ledger.attempts("start") == [1] * 4
    assert server.leftovers() == []


@pytest.mark.parametrize("redis_fate", ["lives", "is full", "restarts", "fails over"])
def test_a_dead_workers_jobs_do_not_wait_for_their_far_scores(
    app, new_server, ledger, gate, redis_fate
):
    server = new_server(append_only=True)
    app.use(server.url)
    app.held_job("slow", gate)
    replica = new_server()
    replica.follow(server)
    for _ in range(8):
        Queue(server.client).push("slow", data=BULK, maxTries=2)
    worker = app.worker("--lease=3", "--concurrency=8")
    ledger.wait_for("start", 8)
    worker.kill()
    if redis_fate == "is full":
        server.client.config_set("maxmemory", 1)
    elif redis_fate == "restarts":
        server.stop()
        server.start()
    elif redis_fate == "fails over":
        replica.wait_for_copy(server)
        replica.client.execute_command("REPLICAOF", "NO", "ONE")
        server = replica
        app.use(server.url)
    far_score = min(score for _, score in Queue(server.client).reserved())

    heir = app.worker("--lease=3", "--concurrency=8")
    ledger.wait_for("start", 16)

    assert server.now() < far_score
    gate.open()
    heir.wait_for("success", 8)
    assert ledger.attempts("start") == [1] * 8 + [2] * 8
    assert server.leftovers() == []


def test_a_dead_workers_job_is_not_said_to_run_until_its_far_score(app, queue, ledger, gate):
    app.held_job("slow", gate)
    job_id = queue.push("slow", data=BULK)
    dashboard = Dashboard(app)
    worker = app.worker("--lease=600")
    ledger.wait_for("start")
    worker.kill()
    assert dashboard.queue()["lapsed"] == 0 and "lapsed_at" not in app.show(job_id)

    [lease] = real_expiries(queue.client)
    queue.client.zadd(*queue.client.keys("*:renewals"), {lease: 1})

    assert "lapsed_at" in app.show(job_id)
    eventually(lambda: dashboard.queue()["lapsed"] == 1)
    app.ctl("cancel", "--force", job_id)
    queue.push("slow")
    eventually(lambda: dashboard.queue()["lapsed"] == 0)


@pytest.mark.parametrize("ending", ["exit 1", "exit 0", "cancel"])
def test_its_lease_leaves_with_the_job(app, server, queue, ledger, gate, ending):
    app.job("a", f"note start; {gate}; {ending}")
    job_id = queue.push("a", data=BULK, maxTries=2, flow={"keep": 1000})
    app.worker("--lease=600" if ending != "cancel" else "--lease=3")
    ledger.wait_for("start")
    assert len(real_expiries(server.client)) == 1

    if ending == "cancel":
        app.ctl("cancel", "--force", job_id)
    else:
        gate.open()

    eventually(lambda: queue.is_empty() and not real_expiries(server.client))


def test_a_job_that_has_lost_its_far_lease_is_still_acknowledged(app, server, queue, ledger, gate):
    app.held_job("slow", gate)
    queue.push("slow", data=BULK)
    worker = app.worker("--lease=600")
    ledger.wait_for("start")
    assert server.client.delete(*server.client.keys("*:renewals"))

    gate.open()

    worker.wait_for("success")
    assert queue.is_empty()
