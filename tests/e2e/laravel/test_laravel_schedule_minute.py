"""One PHP builds the schedule for a minute and runs it, and no event harms another."""

import os
import signal

import pytest

from support import procfs
from support.schedule import seconds
from support.waiting import eventually

NOON = seconds("2030-06-03T12:00:00+00:00")
COUNT_BUILDS = "file_put_contents('builds', 'x', FILE_APPEND)"
EACH_TENANT = "foreach (str_split(file_get_contents('tenants')) as $tenant)"


@pytest.fixture
def app(laravel):
    return laravel.as_home()


@pytest.fixture
def run_at(schedule):
    """Starts `queue-schedule run` in the minute that begins then."""
    return lambda moment, *flags: schedule.start(
        "run", *flags, env=schedule.clock().set(moment + 1).env)


def outcomes(scheduler):
    return [(row["task"], row["status"]) for row in scheduler.rows
            if row.get("status") not in (None, "started", "output")]


def test_an_event_whose_argument_changes_with_each_build_runs(run_at, laravel, ledger):
    laravel.schedule("$schedule->exec('./note ran', [hrtime(true)])->dailyAt('12:00')")
    run_at(NOON).finish()
    assert ledger.events() == ["ran"]


@pytest.mark.parametrize("then", ["", "exit(3);"], ids=["goes on", "exits"])
def test_events_made_from_data_that_changes_meanwhile_run_once_each(run_at, laravel, ledger, then):
    (laravel.folder / "tenants").write_text("bcdef")
    laravel.schedule(
        f"{EACH_TENANT} $schedule->call(function () use ($tenant, $note) {{ $note($tenant)();"
        f" if ($tenant === 'c') {{ file_put_contents('tenants', 'abcdef'); {then} }} }})"
    )
    run_at(NOON).finish()
    assert ledger.events() == list("bcdef")


def test_one_php_builds_the_schedule_once_and_runs_all_in_order(schedule, laravel, ledger):
    laravel.schedule(COUNT_BUILDS, "foreach (range(1, 40) as $n) $schedule->call($note(\"e$n\"))")
    clock = schedule.clock().set(NOON + 1)
    scheduler = schedule.work(env=clock.env)
    (laravel.folder / "builds").write_text("")
    clock.set(NOON + 60)
    first, last = ledger.wait_for("e1"), ledger.wait_for("e40")
    scheduler.stop()
    assert first.pid == last.pid
    assert ledger.events() == [f"e{n}" for n in range(1, 41)]
    assert (laravel.folder / "builds").read_text() == "x"


@pytest.mark.parametrize("moment", ["06-02T12:00", "06-03T11:30", "06-03T20:00", "06-03T11:00"])
def test_unusual_expressions_and_zones_are_due_when_stock_says(
    run_at, schedule, laravel, ledger, moment
):
    laravel.schedule(
        "$schedule->call($note('days'))->cron('0 * * * 7-4')",
        "$schedule->call($note('pst'))->dailyAt('12:00')->timezone('PST')",
        "$schedule->call($note('cet'))->dailyAt('12:00')->timezone('CET')",
        "$schedule->call($note('step'))->cron('*/90 * * * *')",
    )
    moment = seconds(f"2030-{moment}:00+00:00")
    laravel.artisan("schedule:run", env=schedule.clock().set(moment + 1).env)
    stock = ledger.events()
    run_at(moment).finish()
    assert stock and ledger.events() == stock * 2


def test_the_next_run_that_is_shown_follows_laravels_reading(schedule, laravel):
    laravel.schedule("$schedule->call($note('a'))->name('step')->cron('*/90 * * * *')",
                     "$schedule->call($note('a'))->name('cet')->dailyAt('15:00')->timezone('CET')")
    listed = schedule.listed(env=schedule.clock().set(NOON).env)
    assert listed["step"]["next"] == "2030-06-03T12:30:00+00:00"
    assert listed["cet"]["next"] == "2030-06-03T15:00:00+01:00"


@pytest.mark.parametrize("bad", [
    "->cron('61 * * * *')", "->timezone('Mars/Olympus')", "->when(fn () => throw new Error('no'))",
    "->before(fn () => throw new Error('no'))", "->before(fn () => exit(3))",
    "->when(fn () => posix_kill(getmypid(), 9))", "->before(fn () => str_repeat('x', 1 << 40))",
])
def test_a_bad_event_stops_only_itself(run_at, laravel, ledger, bad):
    laravel.schedule("$schedule->call($note('a'))->name('a')",
                     f"$schedule->call($note('bad'))->name('bad'){bad}",
                     "$schedule->call($note('b'))->name('b')")
    scheduler = run_at(NOON).finish()
    assert outcomes(scheduler) == [("a", "done"), ("bad", "failed"), ("b", "done")]
    assert ledger.events() == ["a", "b"]


def test_a_crash_harms_no_other_event_without_pcntl(run_at, laravel, ledger):
    php = laravel.folder / "php"
    php.write_text('#!/bin/sh\nexec php -d disable_functions=pcntl_fork,pcntl_exec "$@"\n')
    php.chmod(0o755)
    laravel.schedule("$schedule->call(fn () => posix_kill(getmypid(), 9))",
                     "$schedule->call($note(function_exists('pcntl_fork') ? 'with' : 'without'))")
    run_at(NOON, f"--php={php}").finish()
    assert ledger.events() == ["without"]


def test_a_slow_event_holds_up_neither_the_next_minute_nor_loses_those_after_it(
    schedule, laravel, ledger, gate
):
    laravel.schedule(f"$schedule->exec('{gate}')->withoutOverlapping()->before($note('slow'))",
                     "$schedule->call($note('daily'))->dailyAt('12:00')",
                     "$schedule->call($note('often'))")
    clock = schedule.clock().set(NOON - 30)
    schedule.work(env=clock.env)
    clock.set(NOON)
    ledger.wait_for("slow")
    clock.set(NOON + 60)
    ledger.wait_for("often")
    gate.open()
    ledger.wait_for("often", 2)
    assert ledger.events() == ["slow", "often", "daily", "often"]


def test_events_wait_for_a_foreground_task_of_the_file(run_at, schedule, laravel, ledger):
    laravel.schedule("$schedule->call($note('event'))")
    schedule.write(first={"cron": "* * * * *", "background": False,
                          "run": "sleep 0.5; ./note task"})
    run_at(NOON).finish()
    assert ledger.events() == ["task", "event"]


@pytest.mark.parametrize("how", ["", "->runInBackground()"])
def test_a_failed_command_keeps_its_output_out_of_the_log_but_in_the_history(
    run_at, schedule, laravel, how
):
    laravel.schedule(
        f"$schedule->exec('ls no-such-file')->name('plain'){how}",
        f"$schedule->command('no-such-verb')->name('artisan'){how}",
        f"$schedule->exec('ls not-there')->name('filed')->sendOutputTo(base_path('out')){how}",
    )
    scheduler = run_at(NOON).finish()
    assert not scheduler.logged("output")
    for name, text in [("plain", "no-such-file"), ("filed", "not-there")]:
        last = schedule.history(name)[-1]
        assert (last["status"], last["reason"]) == ("failed", "exit status 2")
        assert text in last["output"]
    assert '"no-such-verb" is not defined' in schedule.history("artisan")[-1]["output"]


@pytest.mark.parametrize("statement, reason", [
    ("->when(false)", "a filter said no: when(), skip(), between() or unlessBetween()"),
    ("; touch(storage_path('framework/down'))", "the application is in maintenance mode"),
])
def test_a_skip_names_its_one_reason(run_at, laravel, statement, reason):
    laravel.schedule(f"$schedule->call($note('ran')){statement}")
    assert [row["message"] for row in run_at(NOON).finish().logged("skipped")] == [reason]


@pytest.mark.parametrize("then", ["", "exit(0);"], ids=["goes on", "exits"])
def test_detached_work_finishes_and_holds_up_no_event(run_at, laravel, ledger, gate, then):
    laravel.schedule(
        f"$schedule->call(function () {{ exec('({gate}; ./note late) > /dev/null 2>&1 &');"
        f" {then} }})",
        "$schedule->call($note('next'))",
    )
    scheduler = run_at(NOON)
    php = ledger.wait_for("next").pid
    eventually(lambda: procfs.all_gone(php))
    gate.open()
    scheduler.finish()
    assert ledger.events() == ["next", "late"]


@pytest.mark.parametrize("signals", [[signal.SIGKILL], [signal.SIGTERM, signal.SIGINT]])
def test_detached_work_ends_with_a_scheduler_that_must_stop(run_at, laravel, ledger, gate, signals):
    laravel.schedule(
        f"$schedule->call(fn () => exec('({gate}) > /dev/null 2>&1 & echo $! > child'))",
        "$schedule->call($note('next'))",
    )
    scheduler = run_at(NOON)
    php = ledger.wait_for("next").pid
    child = int((laravel.folder / "child").read_text())
    eventually(lambda: procfs.all_gone(php))
    os.kill(child, 0)
    for each in signals:
        os.kill(scheduler.pid, each)
    eventually(lambda: procfs.all_gone(child) and not scheduler.is_running())


def test_a_background_command_lets_others_go_on_and_gets_its_hooks(run_at, laravel, ledger, gate):
    laravel.schedule(
        f"$schedule->exec('{gate}')->runInBackground()->onSuccess($note('success'))",
        "$schedule->call($note('next'))",
    )
    scheduler = run_at(NOON)
    ledger.wait_for("next")
    gate.open()
    scheduler.finish()
    assert ledger.events() == ["next", "success"]


@pytest.mark.parametrize("at, due", [
    ("2030-03-10T07:00", ["gap", "hourly"]), ("2030-03-10T07:30", []),
    ("2030-11-03T05:00", ["twice", "hourly"]), ("2030-11-03T06:00", ["hourly"]),
])
def test_a_fixed_time_runs_once_when_the_clocks_change(run_at, laravel, ledger, at, due):
    laravel.schedule(*(
        f"$schedule->call($note('{name}'))->cron('{cron}')->timezone('America/New_York')"
        for name, cron in [("gap", "30 2 * * *"), ("twice", "0 1 * * *"), ("hourly", "0 * * * *")]
    ))
    run_at(seconds(f"{at}:00+00:00")).finish()
    assert ledger.events() == due


def test_a_restart_across_the_minute_runs_its_events_once(schedule, laravel, ledger):
    laravel.schedule("$schedule->call($note('ran'))->name('t')->dailyAt('12:00')")
    scheduler = schedule.work(env=schedule.clock().set(NOON - 30).env)
    eventually(lambda: laravel.queue.client.keys("*:state:t*"))
    scheduler.stop()
    scheduler = schedule.work(env=schedule.clock().set(NOON + 2).env)
    scheduler.wait_for("done", "t")
    scheduler.stop()
    schedule.work(env=schedule.clock().set(NOON + 10).env).stop()
    assert ledger.events() == ["ran"]
