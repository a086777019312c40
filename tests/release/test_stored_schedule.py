"""The claims, history, pauses and locks that a release's scheduler stored hold today."""

import time

import pytest

from builds import TAKEOVER, on_server_and_cluster, shown_alike

pytestmark = on_server_and_cluster

HOUR = 3600
DAY = 24 * HOUR
# Yesterday's, as a task's state is not believed if it is far ahead of Redis's clock.
NOON = (int(time.time()) // DAY - 1) * DAY + 12 * HOUR


def run_at(build, moment):
    """Runs the minute that starts then. Returns what became of each task."""
    clock = build.schedule.clock().set(moment + 1)
    rows = build.schedule.start("run", env=clock.env).finish().rows
    return {(row["task"], row["status"]) for row in rows if "task" in row}


@pytest.mark.slow
def test_a_lock_holds_while_its_holder_lives_and_no_longer(old, new, ledger, gate):
    old.schedule.write(t={"cron": "@yearly", "run": f'./note start; [ "$BUILD" = new ] || {gate}'})
    holder = old.schedule.start("test", "t")
    ledger.wait_for("start")

    [row] = shown_alike(old, new, "queue-schedule", "list")
    assert row["holder"].endswith(f":{holder.pid}")
    new.schedule.test("t", status=75)
    holder.kill()

    new.schedule("lock", "t", f"--wait={TAKEOVER}", "--", "true", timeout=TAKEOVER)


def test_a_claimed_instant_is_not_run_again(old, new):
    often = {"cron": "* * * * *", "without_overlapping": False}
    old.schedule.write(command={**often, "run": "./note ran"}, push={**often, "job": "send"})
    run_at(old, NOON)

    run_at(new, NOON)
    run_at(new, NOON + 60)

    assert new.schedule.instants("ran") == [NOON, NOON + 60]
    assert len(new.ctl("jobs", "--json").rows) == 2


def test_a_tasks_last_job_holds_back_the_next(old, new):
    old.schedule.write(push={"cron": "* * * * *", "job": "send"})
    run_at(old, NOON)

    assert run_at(new, NOON + 60) == {("push", "skipped")}
    assert len(new.drain("--", "true").succeeded()) == 1
    assert run_at(new, NOON + 120) == {("push", "pushed")}


def test_an_instant_that_was_missed_during_the_upgrade_is_caught_up(old, new):
    old.schedule.write(t={"cron": "@hourly", "catch_up": "1h", "run": "./note ran"})
    run_at(old, NOON)

    run_at(new, NOON + HOUR + 600)

    assert new.schedule.instants("ran") == [NOON, NOON + HOUR]


def test_history_and_pauses_are_shown_and_obeyed(old, new, ledger):
    often = {"cron": "* * * * *"}
    old.schedule.write(good={**often, "run": "./note good"},
                       bad={**often, "run": "./note bad; echo why; exit 3"})
    run_at(old, NOON)
    old.schedule("pause", "bad")
    old.schedule("pause")

    listed = shown_alike(old, new, "queue-schedule", "list", but=("next",))
    assert [row["paused"] for row in listed] == [True, True]
    assert len(shown_alike(old, new, "queue-schedule", "history")) == 4
    assert shown_alike(old, new, "queue-schedule", "history", "bad")[0]["output"] == "why\n"
    run_at(new, NOON + 60)
    new.schedule("resume")
    run_at(new, NOON + 120)

    assert new.schedule.instants("good") == [NOON, NOON + 120]
    assert new.schedule.instants("bad") == [NOON]
