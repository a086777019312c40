"""A failover to a replica that lacks the last writes, while the workers live."""

import pytest

from support.queues import Counts, Queue
from support.waiting import eventually

pytestmark = pytest.mark.slow


class Failover:
    """Workers that use `flag` reach the primary through the relay."""

    def __init__(self, primary, replica, relay):
        self._primary, self._replica, self._relay = primary, replica, relay
        self.flag = f"--redis={relay.url}"
        self.queue = Queue(replica.client)

    def stop_copying(self):
        self._replica.follow(self._primary)
        self._replica.client.execute_command("REPLICAOF", "NO", "ONE")

    def promote(self):
        self._relay.server_port = self._replica.port
        self._relay.drop()


@pytest.fixture
def failover(server, new_server, relay):
    return Failover(server, new_server(), relay)


@pytest.mark.parametrize("lost", ["the verdict", "the reservation too"])
@pytest.mark.parametrize("status, outcome", [(0, "success"), (3, "failed")])
@pytest.mark.parametrize("size", [0, 100_000])
def test_a_finished_job_ends_as_it_did(
    app, queue, ledger, gate, failover, lost, status, outcome, size
):
    app.job("once", f"note start; {gate}; exit {status}")
    queue.push("once", data={"text": "x" * size})
    if lost == "the reservation too":
        failover.stop_copying()
    worker = app.worker(failover.flag, "--lease=3")
    ledger.wait_for("start")
    if lost == "the verdict":
        failover.stop_copying()
    gate.open()
    worker.wait_for(outcome)

    failover.promote()

    eventually(failover.queue.is_empty)
    assert worker.stop().outcomes() == [(outcome, 1)]
    assert ledger.events() == ["start"]
    reasons = [record["reason"] for record in app.failed(failover.flag)]
    assert reasons == (["exit status 3"] if status else [])


@pytest.mark.parametrize("lost", ["the verdict", "the reservation too"])
def test_a_php_job_that_deleted_itself_does_not_start_again(
    laravel, ledger, gate, failover, lost, cleanup
):
    app = laravel.as_home()
    last_gate = cleanup(type(gate)(app.folder / "last-gate"))
    laravel.act(f"shell:{gate},delete,shell:{last_gate}")
    if lost == "the reservation too":
        failover.stop_copying()
    worker = app.worker(failover.flag, "--lease=3", "--tries=3", "--concurrency=2")
    ledger.wait_for("php-start")
    if lost == "the verdict":
        failover.stop_copying()
    gate.open()
    eventually(laravel.queue.is_empty)
    copy = Queue(failover.queue.client, prefix="shop_database_")
    assert not copy.is_empty()

    failover.promote()

    eventually(copy.is_empty)
    last_gate.open()
    worker.wait_for("success")
    assert worker.stop().outcomes() == [("success", 1)]
    assert ledger.events() == ["php-start", "php-done"]


@pytest.mark.parametrize("lost", ["the verdict", "the reservation too"])
@pytest.mark.parametrize("last_has_ended", [False, True])
def test_attempts_that_followed_a_lost_retry_do_not_run_again(
    app, queue, ledger, gate, failover, cleanup, lost, last_has_ended
):
    last_gate = cleanup(type(gate)(app.folder / "last-gate"))
    app.job("flaky", f"""
        note start
        case $JOB_ATTEMPT in 1) {gate}; exit 1;; 2) exit 1;; *) {last_gate};; esac
    """)
    queue.push("flaky", maxTries=3)
    if lost == "the reservation too":
        failover.stop_copying()
    worker = app.worker(failover.flag, "--lease=3", "--concurrency=2")
    ledger.wait_for("start")
    if lost == "the verdict":
        failover.stop_copying()
    gate.open()
    ledger.wait_for("start", 3)
    if last_has_ended:
        last_gate.open()
        worker.wait_for("success")

    failover.promote()

    eventually(lambda: not failover.queue.ready() and
               1 not in [job["attempts"] for job, _ in failover.queue.reserved()])
    last_gate.open()
    eventually(failover.queue.is_empty)
    assert len(worker.stop().succeeded()) == 1
    assert ledger.attempts("start") == [1, 2, 3]


def test_an_earlier_rush_on_another_queue_crowds_out_no_outcome(
    app, server, queue, ledger, gate, failover
):
    app.job("bulky")
    app.held_job("once", gate)
    for _ in range(30):
        Queue(server.client, "other").push("bulky", data={"text": "x" * 100_000})
    worker = app.worker(failover.flag, "--lease=3", "--queue=other,default", "--concurrency=4")
    worker.wait_for("success", 30)
    for _ in range(4):
        queue.push("once", data={"text": "x" * 100_000})
    ledger.wait_for("start", 4)
    failover.stop_copying()
    gate.open()
    worker.wait_for("success", 34)

    failover.promote()

    eventually(failover.queue.is_empty)
    assert app.failed(failover.flag) == []


@pytest.mark.parametrize("second_has_ended", [False, True])
def test_a_chain_runs_each_step_once(app, ledger, gate, failover, cleanup, second_has_ended):
    last_gate = cleanup(type(gate)(app.folder / "last-gate"))
    app.job("a", f"note a; {gate}")
    app.job("b", f"note b; {last_gate}")
    app.job("c", "note c; echo end")
    job_id = app.send("a", "--then=b", "--then=c", "--keep-result=1h")
    worker = app.worker(failover.flag, "--lease=3", "--tries=3", "--concurrency=2")
    ledger.wait_for("a")
    failover.stop_copying()
    gate.open()
    ledger.wait_for("b")
    if second_has_ended:
        last_gate.open()
        worker.wait_for("success", 3)

    failover.promote()

    eventually(lambda: "a" not in [job["job"] for job, _ in failover.queue.reserved()])
    last_gate.open()
    eventually(failover.queue.is_empty)
    assert app.ctl("wait", job_id, failover.flag).lines == ["end"]
    assert ledger.events() == ["a", "b", "c"]


@pytest.mark.parametrize("status, events", [(0, ["then", "finally"]), (1, ["catch", "finally"])])
def test_two_copies_of_a_job_are_followed_by_one_step(app, queue, ledger, status, events):
    app.job("first", f"exit {status}")
    for name in ("then", "catch", "finally"):
        app.job(name, f"note {name}")
    app.send("first", "--then=then", "--catch=catch", "--finally=finally")
    queue.push_raw(*queue.ready_raw())

    app.drain()

    assert ledger.events() == events
    assert queue.counts() == Counts()


def test_a_job_that_is_retried_by_hand_is_caught_again(app, ledger):
    app.job("first", "exit 1")
    app.job("catch", "note catch")
    job_id = app.send("first", "--catch=catch")
    app.drain()
    app.ctl("retry", job_id)
    app.drain()
    assert ledger.events() == ["catch", "catch"]
