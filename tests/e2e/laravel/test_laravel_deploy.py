"""A deploy by symlink is followed, however the program came to its working directory."""

import os
import shutil
import signal

import pytest

from support import procfs
from support.laravel import PREFIX
from support.releases import Releases, alone, folders_in, under_supervisor, under_systemd
from support.waiting import eventually

HIDDEN = "www/shop"  # No folder above the releases has this link.


@pytest.fixture(autouse=True)
def app(laravel):
    return laravel.as_home()


def run_a_job(laravel, ledger):
    """Returns the folder in which it ran."""
    count = len(ledger.entries("php-done")) + 1
    laravel.act()
    ledger.wait_for("php-done", count)
    return folders_in(ledger.details("php-start"))[-1]


@pytest.mark.parametrize("start, link, starts", [
    (under_supervisor, "srv/current", 1),
    (under_systemd, "srv/current", 1),
    (alone, "srv/current", 1),
    (alone, "srv/live", 1),
    (under_supervisor, "srv/live", 2),
    (under_systemd, HIDDEN, 2),
])
def test_no_job_runs_in_the_old_release_after_a_restart(
    runner, laravel, ledger, start, link, starts
):
    releases = Releases(laravel, link)
    monitor = start(runner, releases.link, "queue-work")
    assert run_a_job(laravel, ledger) == releases.first

    second = releases.deploy()
    laravel.artisan("queue:restart")
    assert run_a_job(laravel, ledger) == second
    shutil.rmtree(releases.first)
    assert run_a_job(laravel, ledger) == second
    assert ledger.attempts("php-start") == [1, 1, 1]
    assert monitor.stdout.count("jobs run in the Laravel application") == starts


def test_a_running_job_ends_before_the_exit_and_no_other_starts(runner, laravel, ledger, gate):
    releases = Releases(laravel, HIDDEN)
    monitor = under_systemd(runner, releases.link, "queue-work", "--concurrency=2")
    laravel.act(f"shell:{gate}")
    ledger.wait_for("php-start")

    second = releases.deploy()
    laravel.artisan("queue:restart")
    laravel.act()  # Its PHP boots after the restart, and must still know that it is too late.
    eventually(lambda: "queue:restart was run" in monitor.stdout)
    gate.open()
    ledger.wait_for("php-done", 2)
    assert folders_in(ledger.details("php-start")) == [releases.first, second]
    assert ledger.attempts("php-done") == [1, 1]
    assert "the service exited with status 0" in monitor.stdout


@pytest.mark.parametrize("start, is_named", [(alone, False), (under_systemd, True)])
def test_a_worker_stays_where_the_code_cannot_have_moved(runner, laravel, ledger, start, is_named):
    flags = [f"--laravel={laravel.folder}"] if is_named else []
    worker = start(runner, laravel.folder, "queue-work", *flags)
    run_a_job(laravel, ledger)
    laravel.artisan("queue:restart")
    run_a_job(laravel, ledger)
    assert len({entry.pid for entry in ledger.entries("php-start")}) == 2
    assert worker.stdout.count("jobs run in the Laravel application") == 1


def test_a_link_that_anyone_could_have_made_is_not_followed(runner, laravel, ledger):
    releases = Releases(laravel)
    releases.link.parent.chmod(0o1777)
    alone(runner, releases.first, "queue-work")
    run_a_job(laravel, ledger)
    releases.deploy()
    laravel.artisan("queue:restart")
    assert run_a_job(laravel, ledger) == releases.first


def test_php_leaves_a_pruned_release_even_with_no_restart(runner, laravel, ledger):
    releases = Releases(laravel)
    alone(runner, releases.link, "queue-work")
    run_a_job(laravel, ledger)
    [old] = ledger.entries("php-start")
    second = releases.deploy()
    shutil.rmtree(releases.first)
    eventually(lambda: old.pid not in runner.live_pids())
    assert run_a_job(laravel, ledger) == second


def test_a_reload_reads_the_pools_of_the_new_release(app, runner, laravel, ledger):
    app.pools(shop={"queue": "default"})
    releases = Releases(laravel)
    worker = alone(runner, releases.link, "queue-work")
    run_a_job(laravel, ledger)
    app.pools(shop={"queue": "mail"})
    second = releases.deploy()
    worker.signal(signal.SIGHUP)
    laravel.act(queue="mail")
    ledger.wait_for("php-done", 2)
    assert folders_in(ledger.details("php-start")) == [releases.first, second]


@pytest.mark.slow
@pytest.mark.parametrize("start, link", [
    (under_supervisor, "srv/current"), (under_systemd, HIDDEN),
])
def test_the_scheduler_follows_too(app, runner, laravel, server, start, link):
    laravel.schedule()
    releases = Releases(laravel, link)
    monitor = start(runner, releases.link, "queue-schedule", "work")
    eventually(lambda: "scheduling 0 tasks" in monitor.stdout)

    laravel.schedule("$schedule->call($note('event'))->name('added')->yearly()")
    releases.deploy()
    laravel.artisan("queue:restart")
    [pid] = procfs.children(monitor.popen.pid)
    os.kill(pid, signal.SIGHUP)  # It would build the schedule again only at the next minute.
    elsewhere = (f"--redis={server.url}", f"--prefix={PREFIX}")
    eventually(lambda: "added" in app.run("queue-schedule", "list", *elsewhere, cwd="/").stdout)


@pytest.mark.slow
def test_programs_whose_release_is_pruned_say_so_and_exit(runner, laravel, ledger):
    laravel.schedule()
    releases = Releases(laravel, HIDDEN)
    worker = alone(runner, releases.link, "queue-work")
    scheduler = alone(runner, releases.link, "queue-schedule", "work")
    run_a_job(laravel, ledger)
    eventually(lambda: "scheduling" in scheduler.stdout)
    releases.deploy()
    shutil.rmtree(releases.first)
    for program in (worker, scheduler):
        assert f"{releases.first} has been removed" in program.finish(78).stderr
