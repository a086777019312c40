"""What a worker hands back after it has lost touch with Redis, and what it leaves alone."""

import json
import signal

import pytest

from support.queues import Counts
from support.waiting import eventually, throughout


def test_a_job_handed_back_unstarted_still_names_its_lost_worker(app, queue, relay):
    queue.push_raw('{"uuid":"orphan","job":"x","attempts":1,"lease":"far:77/abc:1000"}')
    relay.lose_reply_with("orphan")

    app.drain(f"--redis={relay.url}", "--", "true")

    assert relay.lost_replies == 1
    assert "worker far:77 was lost" in app.show("orphan")["reason"]


def test_an_identical_job_that_one_worker_delayed_is_not_taken_from_another(
    app, queue, ledger, gate, relay,
):
    app.job("twin", f'[ "$JOB_ATTEMPT" = 1 ] && exit 1; note start; {gate}')
    app.job("other")
    queue.push_raw(*2 * ['{"job":"twin","attempts":0}'])
    first = app.worker(f"--redis={relay.url}", "--tries=3", "--backoff=1h")
    eventually(lambda: queue.counts() == Counts(delayed=2))
    first.signal(signal.SIGUSR2)
    eventually(lambda: "paused" in first.stdout + first.stderr)
    queue.make_due()
    app.worker("--tries=3", "--concurrency=2")
    ledger.wait_for("start", 2)

    relay.lose_reply_with(queue.push("other"))
    first.signal(signal.SIGCONT)

    first.wait_for("success")
    assert relay.lost_replies == 1
    throughout(0.3, lambda: ledger.attempts("start") == [2, 2])


@pytest.mark.parametrize("theirs", [
    '{"job":"audit","data":QUOTED,"attempts":1,"lease":"far:77/abc:1000"}',
    '{"job":"audit","attempts":2,"lease":"far:77/abc:1000","lease":LEASE}',
    '{"cut off":[,"attempts":2,"lease":"far:77/abc:1000","lease":LEASE}',
])
def test_an_old_lease_in_anothers_job_is_left_alone(app, queue, server, gate, relay, theirs):
    app.held_job("first", gate)
    app.job("unheard")
    queue.push("first")
    worker = app.worker(f"--redis={relay.url}")
    [(first, _)] = eventually(queue.reserved)
    gate.open()
    eventually(queue.is_empty)
    theirs = theirs.replace("LEASE", json.dumps(first["lease"]))
    theirs = theirs.replace("QUOTED", json.dumps(first, separators=(",", ":")))
    server.client.zadd(queue.reserved_key, {theirs: server.now() + 600})

    relay.lose_reply_with("unheard")
    queue.push("unheard")
    worker.wait_for("success", 2)
    worker.stop()

    assert relay.lost_replies == 1
    assert server.client.zrange(queue.reserved_key, 0, -1) == [theirs.encode()]


def test_a_lost_acknowledgement_of_a_retried_job_leaves_no_history(app, queue, server, relay):
    app.job("flaky", '[ "$JOB_ATTEMPT" = 2 ]')
    queue.push("flaky")
    relay.lose_reply_to("\r\nZREM\r\n")

    app.drain(f"--redis={relay.url}", "--tries=2")

    assert relay.lost_replies == 1
    assert server.leftovers() == []


def test_a_busy_worker_on_a_full_server_still_reclaims(app, queue, server, ledger):
    app.job("endless", "sleep 0.1; exit 1")
    app.job("orphaned")
    queue.push("endless")
    server.client.zadd(queue.reserved_key, {'{"job":"orphaned","attempts":1}': 1})
    server.client.config_set("maxmemory", 1)

    app.worker("--tries=0")

    ledger.wait_for("done")


@pytest.mark.slow
def test_leases_are_renewed_during_a_long_search_for_orphans(
    app, queue, server, ledger, gate, relay
):
    app.held_job("slow", gate)
    queue.push("slow")
    app.worker(f"--redis={relay.url}", "--lease=6")
    ledger.wait_for("start")
    [own] = server.client.zrange(queue.reserved_key, 0, -1)
    server.client.zadd(queue.reserved_key, {number: 2**32 for number in range(20_000)})
    relay.reply_delay = 0.05

    relay.lose_reply_to(own.decode())

    eventually(lambda: relay.lost_replies)
    throughout(7, lambda: server.client.zscore(queue.reserved_key, own) > server.now())
    relay.reply_delay = 0
