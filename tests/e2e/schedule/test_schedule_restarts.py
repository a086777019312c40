"""What a scheduler's stop and start do to the tasks and instants around them."""

import signal
import time

import pytest

from support.schedule import mark_as_known, seconds
from support.waiting import eventually, throughout

HOUR = int(time.time()) // 3600 * 3600


def test_a_task_that_is_killed_at_shutdown_runs_its_hooks(schedule, ledger, gate):
    schedule.write(t={
        "every": "1s", "run": f"./note start; {gate}", "on_success": "./note success",
        "on_failure": './note failure "$TASK_REASON"', "after": './note after "$TASK_STATUS"',
    })
    scheduler = schedule.work("--grace=100ms")
    ledger.wait_for("start")
    scheduler.stop()
    assert [(entry.event, entry.detail) for entry in ledger] == [
        ("start", ""), ("failure", "stopped, as the scheduler had to stop"), ("after", "143"),
    ]


def test_the_end_of_grace_lets_a_hook_that_is_running_finish(schedule, ledger, gate):
    schedule.write(
        t={"every": "1s", "run": "false", "on_failure": f"./note start; {gate}; ./note told"},
        other={"every": "1s", "run": "./note other; sleep 60"},
    )
    scheduler = schedule.work("--grace=100ms")
    ledger.wait_for("start")
    ledger.wait_for("other")
    scheduler.signal(signal.SIGTERM)
    scheduler.wait_for("failed", "other")
    gate.open()
    scheduler.finish()
    assert ledger.entries("told")


@pytest.mark.parametrize("is_signalled", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_hook_that_hangs_does_not_hold_up_the_shutdown(schedule, ledger, gate, is_signalled):
    schedule.write(t={"every": "1s", "run": f"./note start; {gate}", "hook_timeout": 0,
                      "on_failure": f"./note hook; {gate}", "after": "./note after"})
    scheduler = schedule.work("--grace=100ms")
    ledger.wait_for("start")
    scheduler.signal(signal.SIGTERM)
    eventually(lambda: ledger.entries("hook") or not scheduler.is_running())
    if is_signalled:
        scheduler.signal(signal.SIGTERM)
        eventually(lambda: not scheduler.is_running(), timeout=8)
    assert "t: on-failure: stopped" in scheduler.finish().stdout
    assert ledger.events() == ["start", "hook"]


def test_a_task_whose_filter_cannot_run_tells_its_hooks(schedule, ledger):
    schedule.write(t={"cron": "* * * * *", "run": "./note run", "when": "./missing",
                      "on_failure": './note failure "$TASK_REASON"', "after": "./note after"})
    schedule("run")
    assert [(entry.event, entry.detail) for entry in ledger] == [
        ("failure", "when: exit status 127"), ("after", ""),
    ]


@pytest.mark.parametrize("task", [
    {"run": "true"},
    {"job": "x"},
    {"run": "true", "on_one_server": False, "without_overlapping": False},
], ids=["command", "job", "unclaimed"])
def test_an_instant_that_passes_in_a_short_restart_runs_once(schedule, ledger, task):
    schedule.write(t={"cron": "@hourly", "after": "./note ran", **task})
    clock = schedule.clock().set(HOUR - 30)
    schedule.work(env=clock.env).stop()

    clock.set(HOUR + 2)
    scheduler = schedule.work(env=clock.env)
    eventually(lambda: ledger.entries("ran") or scheduler.logged("missed"))
    scheduler.stop()
    assert schedule.instants("ran") == [HOUR]

    again = schedule.work(env=clock.set(HOUR + 10).env)
    throughout(0.5, lambda: not again.logged("started"))
    again.stop()
    assert schedule.instants("ran") == [HOUR]


def test_a_step_back_of_redis_clock_hides_no_missed_instant(schedule, app, new_server):
    server = new_server(steppable=True)
    mark_as_known(server)
    app.use(server.url)
    schedule.write(t={"cron": "@hourly", "run": "true"})
    clock = schedule.clock().set(HOUR - 30)
    schedule.work(env=clock.env).stop()

    server.step_clock(-86400)
    ended = schedule.start("run", env=clock.set(HOUR + 600).env).finish()
    assert [seconds(row["instant"]) for row in ended.logged("missed")] == [HOUR]


def test_a_step_back_of_redis_clock_keeps_no_removed_task_listed(schedule, app, new_server):
    server = new_server(steppable=True)
    app.use(server.url)
    schedule.write(removed={"cron": "@yearly", "job": "x"})
    schedule("run")
    server.step_clock(-3600)
    schedule.write(kept={"cron": "@yearly", "job": "x"})
    for _ in range(2):
        schedule("run")
        server.step_clock(100)
    schedule.path.unlink()
    assert list(schedule.listed()) == ["kept"]
