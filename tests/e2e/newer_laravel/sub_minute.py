"""Events that repeat within a minute, which came with Laravel 10.15."""

import pytest

from support.schedule import seconds

NOON = seconds("2030-06-03T12:00:00+00:00")


@pytest.fixture
def app(laravel):
    return laravel.as_home()


def test_an_event_repeats_at_its_own_interval(schedule, laravel, ledger):
    laravel.schedule("$schedule->call($note('ran'))->name('t')->everyTwoSeconds()->onOneServer()")
    schedulers = [schedule.work(), schedule.work()]
    ledger.wait_for("ran", 3)
    instants = [
        seconds(row["instant"]) for each in schedulers for row in each.stop().logged("done")
    ]
    assert len(set(instants)) == len(instants) == len(ledger.events())
    assert {instant % 2 for instant in instants} == {0}


def test_a_foreground_event_is_not_repeated_while_it_runs(schedule, laravel, ledger, gate):
    laravel.schedule(f"$schedule->exec('{gate}')->everySecond()->before($note('start'))")
    scheduler = schedule.work()
    ledger.wait_for("start")
    scheduler.wait_for("skipped", count=2)
    assert ledger.events() == ["start"]
    gate.open()
    ledger.wait_for("start", 2)


def test_the_repeats_of_a_minute_share_one_php(schedule, laravel, ledger):
    laravel.schedule("$schedule->call($note('ran'))->everySecond()")
    schedule.start("run", env=schedule.clock().set(NOON + 1).env)
    assert ledger.wait_for("ran").pid == ledger.wait_for("ran", 3).pid


def test_a_slow_event_does_not_hold_up_the_repeats_of_another(schedule, laravel, ledger, gate):
    laravel.schedule(f"$schedule->exec('{gate}')", "$schedule->call($note('ran'))->everySecond()")
    schedule.start("run", env=schedule.clock().set(NOON + 1).env)
    ledger.wait_for("ran", 3)
    gate.open()


def test_artisans_interrupt_ends_the_repeats_until_the_next_minute(schedule, laravel, ledger):
    laravel.schedule("$schedule->call($note('ran'))->everySecond()")
    clock = schedule.clock().set(NOON + 1)
    scheduler = schedule.work(env=clock.env)
    ledger.wait_for("ran")
    laravel.artisan("schedule:interrupt", env=clock.env)
    scheduler.wait_to_say("schedule:interrupt")
    count = len(ledger.events())
    clock.set(NOON + 60)
    ledger.wait_for("ran", count + 2)
