"""The on-miss hook."""

import time

from support.waiting import eventually

HOUR = 3600
HOOK = './note "$TASK_NAME" "$TASK_REASON"'


def test_one_of_several_schedulers_reports_what_none_was_there_to_run(schedule, ledger):
    hour = int(time.time()) // HOUR * HOUR
    other = {hook: "./note wrong" for hook in ("run", "before", "on_failure", "after")}
    schedule.write(
        hourly={"cron": "@hourly", "on_miss": HOOK, **other},
        pushing={"cron": "@hourly", "on_miss": HOOK, "job": "report"},
        made_up={"cron": f"0 {hour // HOUR % 24} * * *", "timezone": "UTC", "catch_up": "1h",
                 "on_miss": HOOK, "run": "./note ran"},
    )
    clock = schedule.clock().set(hour - 3 * HOUR + 600)
    schedule.work(env=clock.env).stop()

    clock.set(hour + 600)
    schedulers = [schedule.start("work", env=clock.env) for _ in range(3)]
    ledger.wait_for("ran")
    for scheduler in schedulers:
        scheduler.wait_to_say("scheduling")
        scheduler.stop()
    assert sorted(ledger.events()) == ["hourly", "pushing", "ran"]
    assert schedule.instants("hourly") == [hour]
    assert ledger.details("hourly")[0].startswith("no scheduler was running, for every instant")


def test_a_scheduler_of_one_minute_stays_for_the_hook(schedule, ledger):
    hour = int(time.time()) // HOUR * HOUR
    schedule.write(hourly={"cron": "@hourly", "run": "true", "on_miss": f"sleep 0.2; {HOOK}"})
    clock = schedule.clock()
    for moment in (hour - 600, hour + 600, hour + 660):
        schedule.start("run", env=clock.set(moment).env).finish()
    assert schedule.instants("hourly") == [hour]


def test_the_misses_of_an_outage_are_reported_together_once_it_is_over(schedule, server, ledger):
    schedule.write(tick={"every": "1s", "job": "report", "without_overlapping": False,
                         "on_miss": HOOK})
    scheduler = schedule.work()
    scheduler.wait_for("pushed")
    server.stop()
    earlier = len(scheduler.logged("missed"))
    scheduler.wait_for("missed", count=earlier + 3)
    assert len(ledger.events()) <= earlier

    server.start()
    eventually(lambda: len(ledger.events()) > earlier)
    scheduler.stop()
    assert len(ledger.events()) <= len(scheduler.logged("missed")) - 2
