"""A lock's holder through outages, cuts, steps of Redis's clock and lost data."""

import signal
import time

import pytest

from support import acl, procfs
from support.relay import Relay
from support.schedule import mark_as_known
from support.waiting import eventually, throughout

pytestmark = pytest.mark.slow

LOCK = "queue-work:schedule:{tasks}:lock:t"
NEVER = {"cron": "@yearly"}
BUSY = 75


def is_suspended(pid):
    return procfs.status(pid)["State"].startswith("T")


@pytest.fixture
def hold(schedule, ledger, gate):
    """Starts the task `t`, or `lock t`. Returns the holder, and a process of its command."""
    def start(verb="test", env=None, **task):
        command = f"./note start $$; {gate}; ./note end"
        schedule.write(t={**NEVER, "run": command, **task})
        holder = (schedule.start("test", "t", env=env or {}) if verb == "test" else
                  schedule.lock("t", "--", "sh", "-c", command, env=env or {}))
        return holder, int(ledger.wait_for("start").detail)
    return start


@pytest.fixture
def steppable(new_server, app):
    server = new_server(steppable=True)
    mark_as_known(server)
    app.use(server.url)
    return server


@pytest.fixture
def finish_unharmed(ledger, gate):
    def finish(holder):
        gate.open()
        holder.finish()
        assert ledger.events() == ["start", "end"]
    return finish


def test_one_who_joins_as_a_silent_outage_ends_leaves_the_holder_its_lock(
    schedule, server, relay, hold, finish_unharmed
):
    holder, _ = hold(env={"REDIS_URL": relay.url})
    relay.silence()
    eventually(lambda: float(server.client.hget(LOCK, "expiry")) < server.now())

    # The holder's slowest way back: it has just begun to wait on a dead connection, and is far off.
    eventually(lambda: relay.connections == 0)
    eventually(lambda: relay.connections > 0)
    relay.latency = 1
    relay.restore()
    schedule("lock", "t", "--", "./note", "joiner", status=BUSY)
    finish_unharmed(holder)


@pytest.mark.parametrize("seconds", [20, 2 * 86400])
def test_a_step_ahead_of_redis_clock_takes_no_lock_from_its_holder(
    schedule, steppable, hold, ledger, gate, seconds
):
    holder, _ = hold()
    waiter = schedule.lock("t", "--wait=60s", "--", "./note", "waiter")
    throughout(2.5, waiter.is_running)
    for _ in range(3):
        expiry = steppable.client.hget(LOCK, "expiry")
        eventually(lambda: steppable.client.hget(LOCK, "expiry") != expiry)
        steppable.step_clock(seconds)
        throughout(0.3, lambda: ledger.events() == ["start"])
    gate.open()
    holder.finish()
    waiter.finish()
    assert ledger.events() == ["start", "end", "waiter"]


def test_a_step_back_of_redis_clock_keeps_no_dead_holders_lock(schedule, steppable, hold):
    holder, _ = hold()
    holder.kill()
    steppable.step_clock(-3600)
    schedule("lock", "t", "--wait=15s", "--", "true")


@pytest.mark.parametrize("verb, status", [("test", 1), ("lock", BUSY)])
def test_a_holder_that_is_cut_off_never_runs_beside_the_next(
    schedule, relay, hold, ledger, gate, verb, status
):
    holder, pid = hold(verb, env={"REDIS_URL": relay.url})
    relay.silence()
    taker = schedule("lock", "t", "--wait=20s", "--", "grep", "State", f"/proc/{pid}/status")
    assert "stopped" in taker.stdout
    gate.open()
    relay.restore()
    holder.finish(status)
    assert ledger.events() == ["start"]
    assert "t: suspended until its lock is renewed" in holder.stdout + holder.stderr


def test_a_suspended_task_goes_on_and_its_timeout_stood_still(relay, hold, finish_unharmed):
    holder, pid = hold(env={"REDIS_URL": relay.url}, timeout="8s")
    started = time.monotonic()
    relay.refuse()
    eventually(lambda: is_suspended(pid), timeout=8)
    throughout(started + 8.5 - time.monotonic(), lambda: is_suspended(pid))
    relay.restore()
    holder.wait_to_say("t: resumed")
    finish_unharmed(holder)


def test_a_task_that_is_stopped_while_suspended_never_runs_again(schedule, relay, ledger, gate):
    schedule.write(t={**NEVER, "run": f"trap './note trapped' TERM; ./note start $$; {gate}"})
    holder = schedule.start("test", "t", env={"REDIS_URL": relay.url})
    pid = int(ledger.wait_for("start").detail)
    holder.signal(signal.SIGSTOP)
    eventually(lambda: is_suspended(pid))
    relay.latency = 1
    holder.signal(signal.SIGTERM)
    holder.signal(signal.SIGCONT)
    holder.finish(1)
    assert ledger.events() == ["start"]


@pytest.mark.parametrize("key", ["on_one_server", "without_overlapping"])
def test_a_task_that_no_other_host_could_take_runs_on_without_redis(relay, hold, ledger, gate, key):
    _, pid = hold(env={"REDIS_URL": relay.url}, **{key: False})
    relay.silence()
    throughout(6, lambda: not is_suspended(pid))
    gate.open()
    ledger.wait_for("end")
    relay.restore()


def test_a_hosts_own_task_is_suspended_with_its_frozen_scheduler(hold, finish_unharmed):
    holder, pid = hold(on_one_server=False)
    holder.signal(signal.SIGSTOP)
    eventually(lambda: is_suspended(pid))
    holder.signal(signal.SIGCONT)
    finish_unharmed(holder)


@pytest.mark.parametrize("loss", ["flush", "empty restart", "snapshot", "snapshot with a holder"])
def test_a_lock_that_redis_has_lost_goes_back_to_its_holder(
    schedule, app, new_server, cleanup, hold, finish_unharmed, loss
):
    server = new_server()
    relay = cleanup(Relay(server.port))
    mark_as_known(server)
    app.use(server.url)
    if loss == "snapshot with a holder":
        schedule("lock", "t", "--", "redis-cli", "-s", server.socket_path, "save")
    elif loss == "snapshot":
        server.client.save()
    holder, _ = hold(env={"REDIS_URL": relay.url})

    relay.silence()
    if loss == "flush":
        server.client.flushall()
    else:
        server.stop()
        server.start()
    relay.restore()
    schedule("lock", "t", "--", "./note", "joiner", status=BUSY)
    eventually(lambda: (schedule.listed()["t"]["holder"] or "").endswith(f":{holder.pid}"), 10)
    finish_unharmed(holder)


def test_the_wait_on_a_new_redis_loses_no_instant_and_comes_once(schedule, server, ledger):
    server.client.flushall()
    schedule.write(t={"cron": "* * * * *", "run": "./note run"})
    clock = schedule.clock().set(time.time() // 60 * 60 + 1)
    scheduler = schedule.start("run", env=clock.env)
    eventually(lambda: server.client.keys("*claims:t"))
    scheduler.signal(signal.SIGTERM)
    scheduler.finish()
    assert ledger.events() == ["run"]
    assert "waiting" not in schedule.test("t").stdout


def test_without_info_a_scheduler_that_had_to_reconnect_still_waits_for_holders(
    schedule, app, new_server, cleanup
):
    server = new_server()
    relay = cleanup(Relay(server.port))
    mark_as_known(server)
    acl.add_user(server, "-info")
    app.use(relay.url.replace("://", "://jobs:secret@"))
    schedule.write(t={"every": "1s", "run": "true"})
    scheduler = schedule.work()
    scheduler.wait_for("done")
    [note] = server.client.keys("*:server")
    relay.drop()
    eventually(lambda: server.client.hexists(note, "doubt"))
    scheduler.wait_for("done", count=len(scheduler.logged("done")) + 2)
