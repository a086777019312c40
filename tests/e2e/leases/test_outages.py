"""Workers while Redis is away, forgetful, full or badly connected."""

import signal
import time

import pytest

from support.gate import Gate
from support.queues import Counts, Queue
from support.waiting import eventually, throughout, within


@pytest.mark.slow
def test_a_long_outage_loses_no_outcome_and_repeats_no_job(app, new_server, ledger, gate, cleanup):
    server = new_server(append_only=True)
    queue = Queue(server.client)
    app.use(server.url)
    long_gate = cleanup(Gate(app.folder / "long-gate"))
    app.held_job("short", gate)
    app.held_job("long", long_gate)
    short, long = queue.push("short"), queue.push("long")
    worker = app.worker("--concurrency=2", "--tries=3")
    ledger.wait_for("start", 2)

    server.stop()
    gate.open()
    throughout(20, worker.is_running)
    worker.signal(signal.SIGSTOP)  # So that the newcomer connects first.
    server.start()
    assert all(lease_end < server.now() for _, lease_end in queue.reserved())
    newcomer = app.worker("--tries=3")
    eventually(server.script_calls)
    worker.signal(signal.SIGCONT)

    eventually(lambda: queue.counts() == Counts(reserved=1))
    throughout(3, lambda: [job["uuid"] for job, _ in queue.reserved()] == [long])
    long_gate.open()
    eventually(queue.is_empty)
    assert sorted(ledger.ids("start")) == sorted([short, long])
    assert worker.stop().succeeded() == [short, long]
    assert newcomer.outcomes() == []


def test_a_running_job_survives_a_server_that_comes_back_empty(app, queue, server, ledger, gate):
    app.held_job("slow", gate)
    job_id = queue.push("slow")
    worker = app.worker("--lease=3")
    ledger.wait_for("start")

    server.stop()
    server.start()

    assert [job["uuid"] for job, _ in eventually(queue.reserved)] == [job_id]
    gate.open()
    worker.wait_for("success")
    eventually(queue.is_empty)
    assert ledger.events() == ["start", "done"]


def test_a_failure_during_an_outage_is_retried_on_an_empty_server(app, queue, server, ledger, gate):
    app.job("flaky", f'note start; {gate}; note end; [ "$JOB_ATTEMPT" = 2 ]')
    queue.push("flaky")
    worker = app.worker("--tries=2")
    ledger.wait_for("start")

    server.stop()
    gate.open()
    ledger.wait_for("end")
    server.start()

    worker.wait_for("success")
    assert ledger.attempts("start") == [1, 2]


def test_dropped_connections_and_flushed_scripts_delay_little(app, new_server):
    server = new_server(password="pass word", database=3)
    queue = Queue(server.client)
    app.use(server.url)
    queue.push("before")
    worker = app.worker("--", "true")
    worker.wait_for("success")

    for _ in range(5):
        time.sleep(3 / 5)
        server.client.script_flush()
        server.drop_clients()
    job_id = app.send("after")

    within(3, lambda: job_id in worker.succeeded())
    worker.stop()
    assert server.leftovers() == []


def test_a_lost_reservation_reply_fails_no_job_and_doubles_none(app, queue, server, ledger, relay):
    app.job("send")
    ids = [queue.push("send") for _ in range(3)]
    relay.lose_reply_with(ids[0])

    app.drain(f"--redis={relay.url}", "--tries=1", "--concurrency=3", "--lease=600")

    assert relay.lost_replies == 1
    assert sorted(ledger.ids("done")) == sorted(ids)
    assert ledger.attempts("done") == [1, 1, 1]
    assert server.leftovers() == []


def test_a_stopping_worker_stays_to_hand_back_what_a_lost_reply_reserved(app, queue, relay):
    worker = app.worker(f"--redis={relay.url}", "--lease=600", "--", "true")
    eventually(lambda: "watching" in worker.stdout)
    relay.lose_reply_with("unheard", then_refuse=True)
    queue.push("unheard")
    eventually(lambda: relay.lost_replies == 1)

    worker.signal(signal.SIGTERM)
    throughout(3, worker.is_running)
    relay.restore()

    worker.finish()
    assert [job["attempts"] for job in queue.ready()] == [0]


@pytest.mark.parametrize("ending, tries, starts, failures", [
    ("true", 1, [1], 0),
    ("false", 1, [1], 1),
    ('[ "$JOB_ATTEMPT" = 2 ]', 2, [1, 2], 0),
])
def test_a_lost_settlement_reply_settles_once(
    app, queue, ledger, gate, relay, ending, tries, starts, failures
):
    app.job("first", f"note start; {gate}; {ending}")
    app.job("next")
    first, following = queue.push("first"), queue.push("next")
    worker = app.worker(f"--redis={relay.url}", f"--tries={tries}", "--lease=600", "--drain")
    ledger.wait_for("start")

    relay.lose_reply_to(first)
    gate.open()

    worker.finish()
    assert relay.lost_replies == 1
    assert ledger.attempts("start") == starts
    assert [(entry.id, entry.attempt) for entry in ledger.entries("done")] == [(following, 1)]
    assert len(app.failed()) == failures


@pytest.mark.slow
def test_a_link_that_swallows_everything_is_replaced(app, queue, relay):
    queue.push("before")
    worker = app.worker(f"--redis={relay.url}", "--", "true")
    eventually(queue.is_empty)

    relay.swallow()
    queue.push("after")

    worker.wait_for("success", 2)
    eventually(queue.is_empty)


def test_health_fails_while_a_link_swallows_everything(app, relay):
    worker = app.worker(f"--redis={relay.url}", "--lease=3", "--", "true")

    def health():
        return app.start("queue-ctl", "health", f"--pid={worker.pid}").popen.wait()

    eventually(lambda: health() == 0)
    relay.swallow(refuse_new=True)
    eventually(lambda: health() == 1)
    relay.restore()
    eventually(lambda: health() == 0)


def test_a_worker_cut_off_for_less_than_its_lease_keeps_its_job(app, queue, ledger, gate, relay):
    app.held_job("slow", gate)
    queue.push("slow")
    worker = app.worker(f"--redis={relay.url}")
    ledger.wait_for("start")

    relay.refuse()
    gate.open()
    ledger.wait_for("done")
    throughout(1, lambda: queue.counts() == Counts(reserved=1))
    relay.restore()

    within(1, queue.is_empty)
    assert worker.stop().outcomes() == [("success", 1)]


def fill_memory(server):
    server.client.config_set("maxmemory-policy", "noeviction")
    server.client.config_set("maxmemory", 1)


@pytest.mark.parametrize("flags", [[], ["--delay=1h"]])
def test_a_full_server_refuses_a_dispatch(app, server, flags):
    fill_memory(server)

    result = app.dispatch("send", *flags, status=69)

    assert "memory" in result.stderr
    assert result.stdout == ""
    assert server.leftovers() == []


def test_a_full_server_is_still_drained(app, queue, server):
    app.job("good")
    app.job("flaky", '[ "$JOB_ATTEMPT" = 2 ]')
    app.job("broken", "exit 1")
    queue.fill(20, "good")
    queue.fill(5, "good", first=20, due=1)
    queue.push("flaky")
    broken = queue.push("broken")
    queue.push_raw('{"job":"good"}')
    fill_memory(server)

    worker = app.drain("--tries=2", "--backoff=100ms", "--concurrency=4")

    assert len(worker.succeeded()) == 27
    assert app.failed_ids() == {broken}
    app.ctl("forget", broken, "--force")
    assert server.leftovers() == []


def test_leases_are_renewed_on_a_full_server(app, queue, server, ledger, gate):
    app.held_job("slow", gate)
    queue.push("slow")
    app.worker("--lease=2")
    ledger.wait_for("start")

    fill_memory(server)
    full_since = server.now()

    eventually(lambda: queue.reserved()[0][1] > full_since + 3)
    assert ledger.events() == ["start"]


def test_an_outcome_that_never_left_is_not_taken_for_applied(app, new_server, ledger, gate):
    server = new_server(append_only=True)
    queue = Queue(server.client)
    app.use(server.url)
    app.held_job("slow", gate)
    queue.push("slow")
    worker = app.worker("--lease=600", "--sleep=600")
    ledger.wait_for("start")
    server.stop()
    gate.open()
    eventually(lambda: "retrying" in worker.stdout)

    worker.signal(signal.SIGSTOP)
    server.start()
    server.client.delete(queue.reserved_key)
    worker.signal(signal.SIGCONT)

    assert eventually(worker.outcomes) == [("lost", 1)]


def test_a_done_jobs_attempts_go_though_redis_refused_that_at_first(app, new_server, ledger, gate):
    server = new_server()
    app.use(server.url)
    app.job("flaky", f'note start; [ "$JOB_ATTEMPT" = 2 ] && {gate}')
    app.send("flaky", "--tries=2")
    worker = app.worker("--lease=600")
    ledger.wait_for("start", 2)
    server.client.execute_command("ACL", "SETUSER", "default", "-del")

    gate.open()

    worker.wait_for("success")
    assert server.client.keys("*:history:*")
    server.client.execute_command("ACL", "SETUSER", "default", "+del")
    eventually(lambda: not server.client.keys("*:history:*"))
