"""An application's own schedule under queue-schedule."""

import json

import pytest

from support import procfs
from support.schedule import seconds
from support.waiting import eventually, within

NOON = seconds("2030-06-03T12:00:00+00:00")


@pytest.fixture
def app(laravel):
    return laravel.as_home()


def test_each_event_keeps_its_own_timing_whatever_the_queue_driver(schedule, laravel):
    laravel.configure(QUEUE_CONNECTION="sync")
    laravel.schedule(
        "$schedule->command('env')->dailyAt('2:30')->timezone('America/New_York')",
        "$schedule->command('env')->hourlyAt(5)->timezone(new DateTimeZone('+02:00'))",
        "$schedule->command('env')->dailyAt('9:00')->timezone('-03:30')",
        "$schedule->call($note('a'))->weeklyOn(0, '8:00')",
        "$schedule->call($note('b'))->weeklyOn(0, '8:00')",
        "$schedule->job(new App\\Jobs\\Act())->cron('0 0 ? * MON#2')",
    )
    clock = schedule.clock().set(seconds("2030-03-10T05:10:00+00:00"))
    assert {name: row["next"] for name, row in schedule.listed(env=clock.env).items()} == {
        "env": "2030-03-10T03:00:00-04:00",  # 02:30 does not exist that night.
        "env at 5 * * * *": "2030-03-10T08:05:00+02:00",
        "env at 0 9 * * *": "2030-03-10T09:00:00-03:30",
        "closure at 0 8 * * 0": "2030-03-10T08:00:00+00:00",
        "closure at 0 8 * * 0 (2)": "2030-03-10T08:00:00+00:00",
        "App\\Jobs\\Act": "2030-03-11T00:00:00+00:00",
    }


def test_by_hand_an_event_runs_whatever_its_filters_and_the_file_adds_tasks(
    schedule, laravel, ledger
):
    laravel.schedule(
        "$schedule->call($note('a'))->yearly()->skip(true)",
        "$schedule->call($note('b'))->yearly()->skip(true)",
        "$schedule->call(fn () => throw new LogicException('no stock'))->name('count')",
    )
    schedule.write(own={"every": "1h", "job": "noop"})
    laravel.configure(REDIS_QUEUE="orders")
    schedule.test("closure at 0 0 1 1 * (2)")
    assert ledger.events() == ["b"]
    schedule.test("count", status=1)
    assert "LogicException: no stock" in schedule.history("count")[-1]["output"]
    schedule.test("own")
    assert laravel.queue.client.llen("shop_database_queues:orders") == 1


def test_maintenance_mode_holds_back_all_but_those_that_run_in_it(schedule, laravel, ledger):
    laravel.schedule(
        "$schedule->call($note('held'))->name('held')",
        "$schedule->call($note('ran'))->evenInMaintenanceMode()",
    )
    laravel.artisan("down")
    scheduler = schedule.start("run").finish()
    assert ledger.events() == ["ran"]
    assert "maintenance" in scheduler.logged("skipped", "held")[0]["message"]


def test_a_host_whose_filter_says_no_leaves_the_instant_to_another(schedule, laravel, ledger):
    laravel.schedule(
        "$schedule->call($note('ran'))->name('t')->onOneServer()->when(fn () => getenv('WILLING'))"
    )
    for willing in (0, 1, 1):
        clock = schedule.clock().set(NOON + 1)
        schedule.start("run", env=clock.env | {"WILLING": willing}).finish()
    assert ledger.events() == ["ran"]


def test_one_server_holds_beside_a_stock_scheduler(schedule, laravel, ledger):
    laravel.schedule("$schedule->call($note('ran'))->name('t')->onOneServer()")
    clock = schedule.clock().set(NOON + 1)
    laravel.artisan("schedule:run", env=clock.env)
    schedule.start("run", env=clock.env).finish()
    assert ledger.events() == ["ran"]


@pytest.mark.slow
def test_the_lock_lasts_as_long_as_its_task_and_dies_with_it(schedule, laravel, ledger, gate):
    command = json.dumps(f"echo $$ > child; {gate}").replace("$", "\\$")
    laravel.schedule(
        f"$schedule->exec({command})->name('t')->withoutOverlapping()->runInBackground()"
        "->before($note('start'))"
    )
    clock = schedule.clock().set(NOON + 1)
    first = schedule.start("run", env=clock.env)
    php = ledger.wait_for("start").pid
    child = laravel.folder / "child"
    child_pid = int(eventually(lambda: child.exists() and child.read_text()))

    def run_next_minute():
        return schedule.start("run", env=clock.move(60).env)

    [skip] = run_next_minute().finish().logged("skipped")
    assert skip["message"].endswith(f":{first.pid}")

    first.kill()
    within(7, lambda: not schedule.listed()["t"]["holder"])
    run_next_minute()
    ledger.wait_for("start", 2)
    assert procfs.all_gone(php, child_pid)


def test_a_change_to_the_timetable_is_picked_up_and_a_broken_one_is_not(schedule, laravel, ledger):
    laravel.schedule("$schedule->call($note('old'))->name('old')")
    clock = schedule.clock().set(NOON + 3)
    scheduler = schedule.work(env=clock.env)
    laravel.schedule("throw new LogicException('half deployed')")
    clock.set(NOON + 60)
    assert "half deployed" in scheduler.wait_for("failed", "old")["message"]
    laravel.schedule("$schedule->call($note('new'))->name('new')")
    clock.set(NOON + 120)
    scheduler.wait_for("done", "new")
    assert ledger.events() == ["new"]


def test_an_event_does_not_overlap_a_run_that_a_stock_scheduler_started(
    schedule, laravel, ledger, gate, runner
):
    laravel.schedule(
        f"$schedule->exec('{gate}')->name('t')->withoutOverlapping()->before($note('start'))"
    )

    def in_minute(minute):
        return schedule.clock().set(NOON + 60 * minute + 1).env

    stock = runner.start("php", "artisan", "schedule:run", env=in_minute(0))
    ledger.wait_for("start")
    ours = schedule.start("run", env=in_minute(1)).finish()
    assert len(ours.logged("skipped", "t")) == 1 and "schedule:clear-cache" in ours.stdout

    gate.open()
    stock.finish()
    assert len(schedule.start("run", env=in_minute(2)).finish().logged("done", "t")) == 1
    assert ledger.events() == ["start"] * 2


def test_the_application_hears_of_a_run_that_our_lock_skips(schedule, laravel, ledger, gate):
    laravel.schedule(
        f"$schedule->exec('{gate}')->name('t')->withoutOverlapping()->before($note('start'))",
        "app('events')->listen(Illuminate\\Console\\Events\\ScheduledTaskSkipped::class,"
        " $note('skip'))",
    )
    clock = schedule.clock().set(NOON + 1)
    first = schedule.start("run", env=clock.env)
    ledger.wait_for("start")
    second = schedule.start("run", env=schedule.clock().set(NOON + 61).env).finish()
    assert len(second.logged("skipped", "t")) == 1
    gate.open()
    first.finish()
    assert ledger.events() == ["start", "skip"]
