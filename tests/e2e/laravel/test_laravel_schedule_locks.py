"""An event's lock and history follow the event, and its lock holds beside `schedule:run`."""

import os
import signal

import pytest

from support import procfs
from support.schedule import seconds
from support.waiting import within

NOON = seconds("2030-06-03T12:00:00+00:00")


@pytest.fixture
def app(laravel):
    laravel.sql("CREATE TABLE IF NOT EXISTS cache_locks"
                " (key TEXT PRIMARY KEY, owner TEXT NOT NULL, expiration INTEGER NOT NULL)")
    return laravel.as_home()


@pytest.fixture
def minute(schedule):
    """The variables for a program that starts that many minutes after noon."""
    return lambda count: schedule.clock().set(NOON + 60 * count + 1).env


def test_a_lock_and_a_history_survive_new_arguments_and_neighbours(
    schedule, laravel, ledger, gate, app, minute
):
    app.script("sync", f'note "$1"; [ "$1" != b ] || [ "$2" != 1 ] || {gate}')

    def write(tenants, version):
        laravel.schedule(*(
            f"$schedule->exec('./sync {each} {version}')->withoutOverlapping()" for each in tenants
        ))

    write("b", 1)
    first = schedule.start("run", env=minute(0))
    ledger.wait_for("b")
    write("b", 2)
    schedule.start("run", env=minute(1)).finish()
    write("abc", 3)
    schedule.start("run", env=minute(2)).finish()
    gate.open()
    first.finish()
    assert ledger.events() == ["b", "a", "c"]
    assert [row["status"] for row in schedule.history("./sync b 1")] == [
        "started", "skipped", "skipped", "done"]


def test_a_pause_stays_with_a_closure_when_another_comes_before_it(
    schedule, laravel, ledger, minute
):
    old = ["$schedule->call($note('a'))", "$schedule->call($note('b'))"]
    laravel.schedule(*old)
    schedule.start("run", env=minute(0)).finish()
    schedule("pause", "closure at * * * * * (2)")
    laravel.schedule("$schedule->call($note('new'))", *old)
    schedule.start("run", env=minute(1)).finish()
    assert ledger.events() == ["a", "b", "new", "a"]


def test_a_date_among_the_arguments_is_no_part_of_the_name(schedule, laravel, minute):
    laravel.schedule("$schedule->exec('echo', [now()->subDay()->toDateString()])")
    for day in (0, 1):
        schedule.start("run", env=minute(day * 1440)).finish()
    statuses = [row["status"] for row in schedule.history("echo 'DATE'")]
    assert statuses.count("done") == 2


@pytest.mark.parametrize("store, how", [
    ("file", ""), ("redis", ""), ("database", ""), ("redis", "->runInBackground()")])
def test_stock_does_not_overlap_a_run_of_ours(schedule, laravel, ledger, gate, minute, store, how):
    laravel.configure(CACHE_STORE=store)
    laravel.schedule(
        f"$schedule->exec('[ -n \"$STOCK\" ] || {gate}')->name('t')->withoutOverlapping()"
        f"{how}->before($note('start'))"
    )
    ours = schedule.start("run", env=minute(0))
    ledger.wait_for("start")
    laravel.artisan("schedule:run", env=minute(1) | {"STOCK": 1})
    assert ledger.events() == ["start"]
    gate.open()
    ours.finish()
    laravel.artisan("schedule:run", env=minute(2) | {"STOCK": 1})
    assert ledger.events() == ["start"] * 2


def test_a_php_that_is_killed_leaves_neither_its_command_nor_laravels_mutex(
    schedule, laravel, ledger, gate, app, minute
):
    app.script("slow", f"note start; {gate}")
    laravel.schedule(
        "$schedule->exec('./slow')->name('t')->withoutOverlapping()->before($note('php'))")
    ours = schedule.start("run", env=minute(0))
    command = ledger.wait_for("start").pid
    os.kill(ledger.wait_for("php").pid, signal.SIGKILL)
    assert "SIGKILL" in ours.finish().logged("failed", "t")[0]["message"]
    assert procfs.all_gone(command)
    gate.open()
    laravel.artisan("schedule:run", env=minute(1))
    assert ledger.events() == ["php", "start"] * 2


@pytest.mark.slow
@pytest.mark.parametrize("store", ["redis", "database"])
def test_the_mutex_of_a_killed_scheduler_does_not_hold_back_the_next(
    schedule, laravel, ledger, gate, minute, store
):
    laravel.configure(CACHE_STORE=store)
    laravel.schedule(
        f"$schedule->exec('{gate}')->name('t')->withoutOverlapping()->before($note('start'))")
    first = schedule.start("run", env=minute(0))
    ledger.wait_for("start")
    first.kill()
    within(7, lambda: not schedule.listed()["t"]["holder"])
    gate.open()
    assert schedule.start("run", env=minute(1)).finish().logged("done", "t")


def test_unlock_stops_one_event_and_the_next_still_runs(schedule, laravel, ledger, gate, minute):
    laravel.schedule(
        f"$schedule->exec('{gate}')->name('t')->withoutOverlapping()->before($note('start'))",
        "$schedule->call($note('next'))",
    )
    ours = schedule.start("run", env=minute(0))
    ledger.wait_for("start")
    schedule("unlock", "t")
    assert "taken away" in ours.finish().logged("failed", "t")[0]["message"]
    assert ledger.events() == ["start", "next"]


def test_two_hosts_run_each_one_server_event_once_though_they_share_a_mutex(
    schedule, laravel, ledger, minute
):
    laravel.configure(CACHE_STORE="redis")
    laravel.schedule(
        "foreach (range(1, 20) as $n) $schedule->call($note(\"e$n\"))->name('t')->onOneServer()")
    for each in [schedule.start("run", env=minute(0)) for _ in range(2)]:
        each.finish()
    laravel.artisan("schedule:run", env=minute(0))
    assert sorted(ledger.events()) == sorted(f"e{n}" for n in range(1, 21))
