"""Claims and locks, with several schedulers, crashes, wrong clocks and a failing Redis."""

import os
import signal
import sys
import time

import pytest

from support import procfs
from support.paths import BIN
from support.schedule import seconds
from support.supervisors import hiding_processes
from support.waiting import eventually, throughout, within

LOCK = "queue-work:schedule:{tasks}:lock:"


@pytest.mark.slow
def test_a_lock_dies_with_its_holder(schedule, ledger, gate):
    schedule.write(t={"every": "1s", "run": f"./note start $$; {gate}"})
    first = schedule.work()
    task = int(ledger.wait_for("start").detail)
    first.kill()
    schedule.work()
    within(7, lambda: len(ledger.entries("start")) == 2)
    assert procfs.all_gone(task)


@pytest.mark.slow
def test_a_live_task_keeps_its_lock_and_each_skip_names_the_holder(schedule, ledger, gate):
    schedule.write(t={"every": "1s", "run": f"./note start; {gate}"})
    first = schedule.work()
    ledger.wait_for("start")
    first.signal(signal.SIGTERM)
    first.wait_to_say("stopping")
    second = schedule.work()

    second.wait_for("skipped", count=7)
    assert len(ledger.entries("start")) == 1
    holder = schedule.listed()["t"]["holder"]
    assert holder.endswith(f":{first.pid}")
    assert {row["reason"] for row in schedule.history("t") if row["status"] == "skipped"} == {
        f"its lock is held by {holder}"
    }
    gate.open()
    first.finish()
    ledger.wait_for("start", 2)


def test_schedulers_with_skewed_clocks_run_each_instant_once(schedule, ledger, queue):
    schedule.write(
        command={"every": "1s", "run": "./note run; sleep 0.01", "without_overlapping": False},
        job={"every": "1s", "job": "x", "without_overlapping": False, "after": "./note push"},
    )
    clocks = [schedule.clock().move(skew) for skew in (20, 0, -20)]
    schedulers = [schedule.work(env=clock.env) for clock in clocks]
    for scheduler in schedulers:
        scheduler.wait_for("done", count=2)

    # The slow clocks now come to instants that the fastest has run.
    for clock in clocks[1:]:
        clock.set(seconds(schedulers[0].logged("done")[0]["instant"]) - 1)
    for scheduler in schedulers[1:]:
        for task in ("command", "job"):
            assert "claimed by" in scheduler.wait_for("skipped", task)["message"]
    for scheduler in schedulers:
        scheduler.stop()
    for event in ("run", "push"):
        assert len(set(schedule.instants(event))) == len(schedule.instants(event)) >= 6
    assert len(queue.ready()) == len(schedule.instants("push"))


def test_racing_schedulers_leave_out_no_instant(schedule, ledger):
    schedule.write(
        one={"every": "1s", "run": "./note one", "without_overlapping": False},
        each={"every": "1s", "run": "./note each", "on_one_server": False,
              "without_overlapping": False},
    )
    schedulers = [schedule.work() for _ in range(3)]
    schedulers[-1].wait_for("done", "each", 3)
    for scheduler in schedulers:
        scheduler.stop()
    schedule.assert_ran_once_each_second("one")
    each = schedule.instants("each")
    assert max(each.count(instant) for instant in each) == 3


@pytest.mark.parametrize("before, after", [
    ({"job": "x", "queue": "old"}, {"job": "x", "queue": "new"}),
    ({"run": "true"}, {"job": "x"}),
    ({"job": "x"}, {"run": "true"}),
    ({"run": "true", "on_one_server": False}, {"run": "true", "on_one_server": False}),
], ids=["another queue", "now a job", "now a command", "one host's own"])
def test_the_old_and_new_schedulers_of_a_deploy_do_not_both_run_an_instant(
    schedule, ledger, before, after
):
    hour = int(time.time()) // 3600 * 3600
    fleet = []
    for task in (before, after):
        schedule.write(t={"cron": "@hourly", "after": "./note ran", **task})
        clock = schedule.clock().set(hour - 600)
        fleet.append((schedule.work(env=clock.env), clock))
    (old, old_clock), (new, new_clock) = fleet

    old_clock.set(hour)
    ledger.wait_for("ran")
    old.stop()
    new_clock.set(hour)
    assert "claimed by" in new.wait_for("skipped")["message"]
    assert schedule.instants("ran") == [hour]


def test_a_job_is_pushed_by_another_scheduler_if_the_first_dies_before_its_push(
    schedule, server, queue
):
    hour = int(time.time()) // 3600 * 3600
    schedule.write(t={"cron": "@hourly", "job": "x"})
    clocks = [schedule.clock().set(hour - 600) for _ in range(2)]
    first, second = [schedule.work(env=clock.env) for clock in clocks]

    server.client.config_set("maxmemory", 1)
    clocks[0].set(hour)
    first.wait_to_say("OOM")
    first.kill()
    server.client.config_set("maxmemory", 0)
    clocks[1].set(hour)
    second.wait_for("pushed")
    assert len(queue.ready()) == 1


def test_a_clock_that_jumps_ahead_catches_up_once_and_one_that_goes_back_repeats_nothing(
    schedule, ledger
):
    schedule.write(t={"cron": "* * * * *", "run": "./note run", "catch_up": "2h"})
    minute = int(time.time()) // 60 * 60
    clock = schedule.clock().set(minute + 5)
    scheduler = schedule.work(env=clock.env)

    clock.set(minute + 3605)
    scheduler.wait_for("done", "t")
    assert seconds(scheduler.wait_for("missed", "t")["instant"]) == minute + 3540

    clock.set(minute + 3299.5)
    scheduler.wait_to_say("no task is due until it has made that up")
    throughout(1.2, lambda: len(ledger.entries("run")) == 1)
    scheduler.stop()

    # One that starts during the repeat knows of it only through Redis.
    clock.set(minute + 3570)
    scheduler = schedule.work(env=clock.env)
    clock.set(minute + 3600)
    assert "claimed by" in scheduler.wait_for("skipped", "t")["message"]
    clock.set(minute + 3660)
    scheduler.wait_for("done", "t")
    assert schedule.instants("run") == [minute + 3600, minute + 3660]


def test_a_clock_that_was_a_year_ahead_blocks_nothing_once_it_is_right(schedule, ledger):
    schedule.write(t={"every": "1s", "run": "./note run"})
    clock = schedule.clock().move(365 * 86400)
    scheduler = schedule.work(env=clock.env)
    ledger.wait_for("run")
    clock.set(time.time())
    eventually(lambda: schedule.instants("run")[-1] <= time.time())
    assert "the clock went back" in scheduler.stdout


def test_an_instant_with_no_scheduler_is_caught_up_or_recorded_as_missed(schedule, ledger):
    hour = int(time.time()) // 3600 * 3600
    schedule.write(**{
        name: {"cron": "@hourly", "run": f"./note {name}", **extra} for name, extra in
        {"recent": {"catch_up": "1h"}, "stale": {"catch_up": "5m"}, "plain": {}}.items()
    })
    clock = schedule.clock().set(hour - 3 * 3600 + 600)
    assert not schedule.work(env=clock.env).stop().logged("missed")
    assert ledger.events() == []

    clock.set(hour + 600)
    schedulers = [schedule.start("work", env=clock.env) for _ in range(2)]
    ledger.wait_for("recent")
    for scheduler in schedulers:
        scheduler.wait_to_say("scheduling")
        scheduler.stop()
    assert (ledger.events(), schedule.instants("recent")) == (["recent"], [hour])
    assert sorted(
        (row["task"], seconds(row["instant"]) - hour)
        for row in schedule.history() if row["status"] == "missed"
    ) == [("plain", 0), ("recent", -3600), ("stale", 0)]


def test_later_tasks_wait_for_a_foreground_task_on_any_host(schedule, ledger, gate):
    hour = int(time.time()) // 3600 * 3600
    schedule.write(
        early={"cron": "@hourly", "run": f"{gate}; ./note early"},
        first={"cron": "@hourly", "run": f"./note start; {gate}; ./note end", "background": False},
        later={"cron": "@hourly", "run": "./note later"},
    )
    clock = schedule.clock().set(hour - 30)
    for _ in range(2):
        schedule.work(env=clock.env)
    clock.set(hour)
    ledger.wait_for("start")
    throughout(1.2, lambda: ledger.events() == ["start"])
    gate.open()
    ledger.wait_for("later")
    assert [event for event in ledger.events() if event != "early"] == ["start", "end", "later"]


def test_a_job_is_pushed_once_when_the_reply_is_lost(schedule, app, relay, queue):
    schedule.write(t={"cron": "@yearly", "job": "marked", "without_overlapping": False})
    app.use(relay.url)
    schedule.test("t")
    relay.lose_reply_to("marked")
    pushed = schedule.test("t").wait_for("pushed")
    assert relay.lost_replies == 1
    assert [f"job {job['uuid']}" for job in queue.ready()[1:]] == [pushed["message"]]


def test_without_redis_running_tasks_go_on_and_guarded_ones_do_not_start(
    schedule, server, ledger, gate
):
    schedule.write(
        long={"every": "1s", "run": f"./note long; {gate}"},
        guarded={"every": "1s", "run": "./note guarded"},
        free={"every": "1s", "run": "./note free", "on_one_server": False,
              "without_overlapping": False},
    )
    scheduler = schedule.work()
    ledger.wait_for("long")
    server.stop()
    missed = seconds(scheduler.wait_for("missed", "guarded")["instant"])
    eventually(lambda: max(schedule.instants("free"), default=0) > missed)
    assert max(schedule.instants("guarded"), default=0) < missed

    # Redis is back empty, and the holder gets its lock again before anyone else may.
    server.start()
    eventually(lambda: max(schedule.instants("guarded"), default=0) > missed)
    assert len(ledger.entries("long")) == 1
    assert schedule.listed()["long"]["holder"]
    eventually(lambda: "missed" in {row["status"] for row in schedule.history("guarded")})
    gate.open()
    scheduler.wait_for("done", "long")


def test_a_lapsed_lock_is_retaken_and_a_taken_one_stops_its_task(schedule, server, ledger, gate):
    schedule.write(t={"cron": "@yearly", "run": f"./note start; {gate}"})
    holder = schedule.start("test", "t")
    ledger.wait_for("start")
    server.client.hset(LOCK + "t", "expiry", 1)
    eventually(lambda: float(server.client.hget(LOCK + "t", "expiry")) > 1)

    holder.signal(signal.SIGSTOP)
    os.waitpid(holder.pid, os.WUNTRACED)
    server.client.hset(LOCK + "t", "expiry", 1)
    started = time.monotonic()
    schedule("lock", "t", "--wait=20s", "--", "true")
    assert time.monotonic() - started >= 2
    holder.signal(signal.SIGCONT)
    assert holder.finish(1).wait_for("failed")["message"] == "stopped, as its lock was taken away"


@pytest.mark.slow
def test_a_frozen_holders_task_is_suspended_until_the_holder_wakes(schedule, ledger, gate):
    schedule.write(t={"cron": "@yearly", "run": f"setsid sleep 60 & ./note start $!; {gate}"})
    holder = schedule.start("test", "t")
    leftover = int(ledger.wait_for("start").detail)

    holder.signal(signal.SIGSTOP)
    eventually(lambda: procfs.status(leftover)["State"].startswith("T"))
    gate.open()
    holder.signal(signal.SIGCONT)
    assert holder.finish().logged("done")


@pytest.mark.slow
def test_a_suspended_task_wakes_where_proc_hides_part_of_it(app, gate):
    # Like ssh-agent, it forbids tracing (PR_SET_DUMPABLE), which hides it and so its children.
    secretive = "import ctypes, os, sys; ctypes.CDLL(None).prctl(4, 0); os.system(sys.argv[1])"
    outermost = app.runner.start(*hiding_processes(app.runner), BIN / "queue-schedule", "lock", "t",
                                 "--", sys.executable, "-c", secretive, str(gate))

    def named(name):
        return [pid for pid in app.runner.live_pids() if procfs.status(pid).get("Name") == name]

    [waiter] = eventually(lambda: named("flock"))
    [holder] = [pid for pid in named("queue-schedule") if procfs.parent(pid) in named("sh")]
    os.kill(holder, signal.SIGSTOP)
    eventually(lambda: procfs.status(waiter)["State"].startswith("T"))
    gate.open()
    os.kill(holder, signal.SIGCONT)
    outermost.finish()


def test_a_run_whose_scheduler_was_killed_shows_as_lost(schedule, server, ledger, gate):
    schedule.write(t={"cron": "@yearly", "run": f"./note start; {gate}"})
    killed = schedule.start("test", "t")
    ledger.wait_for("start")
    killed.kill()

    # Once Redis has dropped its connection, no renewal is on its way.
    eventually(lambda: not any("eval" in row["cmd"] for row in server.client.client_list()))
    server.client.hset(LOCK + "t", "expiry", 1)
    row = schedule.listed()["t"]
    assert (row["last"], row["holder"]) == ("lost", None)

    schedule.write(t={"every": "1s", "run": "true"})
    assert f":{killed.pid} was killed" in schedule.work().wait_for("started")["message"]


def test_unlock_frees_a_hung_task(schedule, ledger, gate):
    schedule.write(t={"cron": "@yearly", "run": f"./note start; {gate}"})
    holder = schedule.start("test", "t")
    ledger.wait_for("start")
    schedule.test("t", status=75)
    assert f":{holder.pid} will stop" in schedule("unlock", "t").stdout
    holder.finish(1)
    assert "was not locked" in schedule("unlock", "t").stdout


def test_tasks_run_on_a_full_redis_and_a_job_is_not_claimed_without_its_push(
    schedule, server, ledger, queue
):
    schedule.write(command={"every": "1s", "run": "./note run"}, job={"every": "1s", "job": "x"})
    server.client.config_set("maxmemory", 1)
    scheduler = schedule.work()
    ledger.wait_for("run")
    assert "OOM" in scheduler.wait_for("missed", "job")["message"]
    assert server.client.keys("*task:job:claims") == []
    server.client.config_set("maxmemory", 0)
    scheduler.wait_for("pushed")


@pytest.mark.parametrize("topology", ["cluster", "proxy"])
def test_it_works_on_a_cluster_and_through_a_proxy(
    topology, schedule, app, ledger, new_cluster, new_proxy, new_server
):
    fleet = new_cluster() if topology == "cluster" else new_proxy([new_server(), new_server()])
    names = ["{a}", "{b}", "{c}"]
    app.use(fleet.url)
    schedule.write(command={"every": "1s", "run": "./note run"},
                   **{name: {"every": "1s", "job": "x", "queue": name} for name in names})
    scheduler = schedule.work()
    for name in names:
        scheduler.wait_for("skipped", name)
    scheduler.wait_for("done")
    scheduler.stop()
    assert [len(fleet.queue(name).ready()) for name in names] == [1, 1, 1]
    assert [row["last"] for row in schedule.listed().values()] == ["done"] + ["pushed"] * 3


def test_lock_runs_a_command_with_its_own_streams_and_status(schedule, app, ledger, gate):
    ended = schedule("lock", "n", "--", "sh", "-c", "cat; echo e >&2; exit 7", feed=b"a\0b",
                     status=7)
    assert (ended.stdout_bytes, ended.stderr) == (b"a\0b", "e\n")
    assert "no-such-program" in schedule("lock", "n", "--", "no-such-program", status=127).stderr

    holder = app.start("queue-schedule", "lock", "n", "--", "sh", "-c", f"./note start; {gate}")
    ledger.wait_for("start")
    assert f":{holder.pid}" in schedule("lock", "n", "--", "./note", "second", status=75).stderr
    schedule("lock", "n", "--prefix=other:", "--", "true")
    waiter = app.start("queue-schedule", "lock", "n", "--wait=30s", "--", "./note", "waited")
    gate.open()
    holder.finish()
    waiter.finish()
    assert ledger.events() == ["start", "waited"]
