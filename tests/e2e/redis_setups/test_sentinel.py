"""Finding the primary, and following it when it changes."""

from pathlib import Path

import pytest

from support.gate import Gate
from support.paths import NO_OP_HANDLER
from support.queues import Counts, Queue
from support.waiting import eventually, within


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_a_failover_with_the_first_sentinel_down_loses_nothing(
    app, new_sentinels, ledger, gate, cleanup, fault
):
    setup = new_sentinels()
    app.use(setup.url)
    setup.wait_until_ready()
    getattr(setup.sentinels[0], fault)()
    old, new = setup.servers
    long_gate = cleanup(Gate(app.folder / "long-gate"))
    app.held_job("short", gate)
    app.held_job("long", long_gate)
    app.job("quick", "note start; note done")
    ids = [app.send(name) for name in ("short", "long", "quick", "quick")]
    worker = app.worker("--concurrency=2", "--tries=1")
    ledger.wait_for("start", 2)
    new.wait_for_copy(old)

    getattr(old, fault)()
    gate.open()
    setup.notice_failures()
    setup.wait_until_all_name(new)

    within(2, lambda: len(ledger.ids("done")) == 3)
    ids.append(app.send("quick"))
    long_gate.open()
    worker.wait_for("success", 5)
    assert sorted(ledger.ids("start")) == sorted(ids)
    worker.stop()
    assert setup.leftovers() == []


def test_a_worker_leaves_a_replaced_primary_that_still_takes_writes(app, new_sentinels):
    setup = new_sentinels()
    app.use(setup.url)
    worker = app.worker("--sleep=1h", "--", "true")
    app.send("before")
    worker.wait_for("success")

    new = setup.fail_over()
    job_id = Queue(new.client).push("after")

    within(2, lambda: job_id in worker.succeeded())


def test_sentinels_have_their_own_password_and_tls(app, new_sentinels, authority):
    setup = new_sentinels(
        password="data", sentinel_password="w&tch", tls=authority.issue(), database=3
    )
    app.use(setup.url)

    job_id = app.send("send")
    assert setup.queue().counts() == Counts(ready=1)
    worker = app.drain("--", "false")
    without = app.dispatch("send", f"--redis={setup.url.replace('w%26tch', '')}", status=69)

    assert app.failed_ids() == {job_id}
    assert "tch" not in worker.rows[0]["message"].replace("watching", "")
    assert "sentinel-password" in without.stderr


def test_a_named_primary_that_is_a_replica_gets_nothing(app, new_sentinels, new_server):
    setup = new_sentinels(flags=["--replica-read-only", "no"])
    named = setup.primary()
    named.follow(new_server())

    result = app.dispatch("send", f"--redis={setup.url}", status=69)

    assert "not the primary" in result.stderr
    assert Queue(named.client).is_empty()


def test_a_worker_waits_for_a_primary_that_cannot_write_to_its_disk(app, new_sentinels):
    setup = new_sentinels()
    app.use(setup.url)
    primary = setup.primary().client
    job_id = app.send("send")
    primary.config_set("save", "3600 1")
    snapshot = Path(primary.config_get("dir")["dir"], "dump.rdb")
    snapshot.unlink(missing_ok=True)
    snapshot.mkdir()
    primary.bgsave()
    eventually(lambda: primary.info("persistence")["rdb_last_bgsave_status"] == "err")

    worker = app.worker("--", "true")
    eventually(lambda: "MISCONF" in worker.stdout + worker.stderr)
    primary.config_set("save", "")

    assert worker.wait_for("success")[0]["id"] == job_id


def test_mistakes_in_a_sentinel_url_are_explained(app, new_sentinels):
    setup = new_sentinels()
    first = setup.sentinels[0].address

    unknown = app.work(f"--redis=redis+sentinel://{first}/other", "--", "true", status=69)
    plain = app.work(f"--redis=redis://{first}", "--", "true", status=69)
    for sentinel in setup.sentinels:
        sentinel.stop()
    away = app.dispatch("send", f"--redis={setup.url}", status=69)

    assert "no such service" in unknown.stderr
    assert "redis+sentinel://" in plain.stderr
    assert "cannot reach the sentinel" in away.stderr and "refused" in away.stderr


@pytest.mark.parametrize("is_busy", [False, True])
def test_a_primary_that_becomes_a_replica_is_left_for_what_its_name_leads_to(
    app, server, queue, relay, new_server, is_busy
):
    successor = new_server()
    worker = app.worker(f"--redis={relay.url}", "--rest=10ms", *NO_OP_HANDLER)
    queue.fill(100000 if is_busy else 1)
    worker.wait_for("success")

    relay.server_port = successor.port
    server.follow(new_server())
    job_id = Queue(successor.client).push("after")

    within(2, lambda: job_id in worker.succeeded())
