"""The scheduler under systemd, and as a container's PID 1."""

import os
import signal

from support.paths import BIN
from support.schedule import Scheduler
from support.supervisors import Systemd, contain


def test_systemd_hears_of_each_stage_and_is_fed(schedule, app, ledger, cleanup):
    systemd = cleanup(Systemd(str(app.folder / "n")))
    task = {"every": "1s", "run": './note seen "$NOTIFY_SOCKET$WATCHDOG_USEC"'}
    schedule.write(t=task)
    scheduler = schedule.work(env=systemd.env)
    systemd.hear("READY=1")
    for _ in range(3):
        systemd.hear("WATCHDOG=1")
    assert ledger.wait_for("seen").detail == ""

    for extra, status in [({"evry": "1s"}, "the old timetable stays"), ({}, "reloaded")]:
        schedule.write(t=task | extra)
        scheduler.signal(signal.SIGHUP)
        systemd.hear("RELOADING=1")
        assert status in systemd.hear("READY=1")
    scheduler.signal(signal.SIGTERM)
    systemd.hear("STOPPING=1")
    scheduler.finish()


def test_as_pid_1_it_reaps_orphans_reloads_and_drains_on_term(schedule, runner, ledger, gate):
    schedule.write(t={"every": "1s", "run": f"./note start; {gate}"})
    container = contain(runner, BIN / "queue-schedule", "work", "--json", kind=Scheduler)
    scheduler = container.process
    ledger.wait_for("start")
    container.assert_reaps_orphans()

    os.kill(container.init, signal.SIGHUP)
    scheduler.wait_to_say("reloaded")
    os.kill(container.init, signal.SIGTERM)
    scheduler.wait_to_say("stopping")
    gate.open()
    assert len(scheduler.finish().logged("done")) == 1
    assert schedule.listed()["t"]["holder"] is None
