"""An application's PHP jobs under queue-work: limits, lost processes, and artisan's controls."""

import json
import os
import shutil
import signal

import pytest

from support import procfs
from support.gate import Gate
from support.queues import Counts
from support.waiting import eventually, throughout, within

RESERVED = "shop_database_queues:default:reserved"


@pytest.fixture
def app(laravel):
    return laravel.as_home()


def the_failure(laravel, ledger):
    """The one record, once PHP has it and we have let go of ours. `failed()` saw the same cause."""
    [row] = eventually(laravel.failed_jobs)
    eventually(lambda: not laravel.queue.client.keys("*:failed"))
    [cause] = ledger.details("php-failed")
    assert row["exception"].startswith(json.loads(cause))
    return json.loads(cause)


@pytest.mark.slow
def test_a_job_longer_than_lease_and_retry_after_runs_once_beside_a_stock_worker(
    app, laravel, ledger, gate
):
    laravel.configure(QUEUE_RETRY_AFTER=1)
    laravel.act(f"shell:{gate}")
    workers = [app.worker("--lease=4", "--tries=3") for _ in range(2)]
    ledger.wait_for("php-start")
    laravel.worker("--tries=3")
    throughout(8, lambda: ledger.events() == ["php-start"])
    gate.open()
    eventually(laravel.queue.is_empty)
    assert ledger.events() == ["php-start", "php-done"]
    assert sum(len(worker.stop().succeeded()) for worker in workers) == 1


@pytest.mark.slow
def test_a_killed_worker_takes_php_along_and_another_takes_up_the_job(app, laravel, ledger, gate):
    laravel.act(f"shell:echo $$ > child; {gate}", "pass")
    first = app.worker("--lease=3", "--tries=2")
    php = ledger.wait_for("php-start").pid
    child = laravel.folder / "child"
    child_pid = int(eventually(lambda: child.exists() and child.read_text()))
    app.worker("--tries=2")
    first.kill()
    eventually(lambda: ledger.attempts("php-done") == [2])
    assert procfs.all_gone(php, child_pid)


@pytest.mark.slow
def test_a_lost_worker_is_the_recorded_cause(app, laravel, ledger, gate):
    laravel.act(f"shell:{gate}")
    first = app.worker("--lease=1")
    ledger.wait_for("php-start")
    first.kill()
    app.drain()
    assert f":{first.pid} was lost during attempt 1" in the_failure(laravel, ledger)


@pytest.mark.slow
def test_a_job_deaf_to_signals_is_killed_with_its_children_at_its_timeout(
    app, laravel, ledger, gate
):
    laravel.act(f"deafen,shell:trap '' TERM; setsid sh -c 'echo $$ > child; exec {gate}'")
    laravel.act()
    app.worker("--timeout=3")
    php = ledger.wait_for("php-start").pid
    within(3 + 3, lambda: ledger.entries("php-done"))
    assert procfs.all_gone(php, int((laravel.folder / "child").read_text()))
    assert the_failure(laravel, ledger).endswith("Act failed: timed out after 3s")


def test_a_job_that_timed_out_comes_back_without_waiting_for_retry_after(app, laravel, ledger):
    laravel.act("sleep:30", "pass")
    worker = app.drain("--timeout=3", "--tries=2")
    assert worker.outcomes() == [("released_after_exception", 1), ("success", 2)]
    assert worker.logged("released_after_exception")[0]["message"] == "timed out after 3s"


@pytest.mark.parametrize("steps, cause", [
    ("limit:-1,allocate:1024", "MB, over the limit of 160 MB"),
    ("limit:40M,allocate:1024", "PHP fatal error: Allowed memory size of 41943040 bytes"),
    ("crash", "killed by signal 9"),
])
def test_the_end_of_php_is_recorded_with_its_cause_and_the_next_job_runs(
    app, laravel, ledger, steps, cause
):
    laravel.act(steps)
    laravel.act()
    app.drain("--memory-kill=160")
    assert len(laravel.failed_jobs()) == 1
    assert cause in the_failure(laravel, ledger)
    assert len(ledger.entries("php-done")) == 1


@pytest.mark.parametrize("steps, outcomes", [
    ("delete,crash", [("success", 1)]),
    ("fail,crash", [("failed", 1)]),
    ("release,crash", [("released", 1), ("success", 2)]),
])
def test_what_a_job_decided_stands_if_php_dies_afterwards(app, laravel, steps, outcomes):
    laravel.act(steps, "pass")
    assert app.drain("--tries=3").outcomes() == outcomes
    assert len(laravel.failed_jobs()) == outcomes.count(("failed", 1))


def test_a_job_is_gone_from_redis_when_its_delete_returns(app, laravel, ledger, gate, server):
    laravel.act(f"delete,shell:redis-cli -p {server.port} zcard {RESERVED} > reserved; {gate}")
    laravel.act()
    worker = app.worker("--lease=500ms", "--tries=3")
    reserved = laravel.folder / "reserved"
    assert eventually(lambda: reserved.exists() and reserved.read_text()) == "0\n"

    # It keeps its slot, and neither a renewal nor a reconnection stops it or brings it back.
    server.client.execute_command("CLIENT", "KILL", "TYPE", "normal")
    throughout(0.7, lambda: laravel.queue.counts() == Counts(ready=1))
    gate.open()
    worker.wait_for("success", 2)
    assert worker.outcomes() == [("success", 1)] * 2
    assert ledger.events() == ["php-start", "php-done"] * 2


@pytest.mark.parametrize("step, failures", [("delete", 0), ("fail", 1)])
def test_a_job_that_ended_itself_does_not_return_if_the_worker_dies(
    app, laravel, ledger, gate, step, failures
):
    laravel.act(f"{step},shell:{gate}")
    worker = app.worker("--tries=3")
    eventually(laravel.queue.is_empty)
    worker.kill()
    assert ledger.attempts("php-start") == [1] and not ledger.entries("php-done")
    assert len(laravel.failed_jobs()) == failures


def test_of_two_jobs_that_delete_themselves_the_one_taken_away_is_stopped(
    app, laravel, ledger, gate, server, cleanup
):
    last_gate = cleanup(Gate(app.folder / "last-gate"))
    laravel.act(f"shell:{gate},delete,shell:{last_gate}", count=2)
    worker = app.worker("--concurrency=2", "--lease=600")
    ledger.wait_for("php-start", 2)
    pids = [entry.pid for entry in ledger.entries("php-start")]
    eventually(lambda: all(map(procfs.children, pids)))
    shells = [shell for pid in pids for shell in procfs.children(pid)]
    worker.signal(signal.SIGSTOP)
    os.waitpid(worker.pid, os.WUNTRACED)
    server.client.zremrangebyrank(RESERVED, 0, 0)
    gate.open()
    # So that the worker reads both deletions at once.
    eventually(lambda: not any(map(procfs.status, shells))
               and all(procfs.status(pid)["State"].startswith("S") for pid in pids))

    worker.signal(signal.SIGCONT)

    eventually(lambda: not all(map(procfs.is_alive, pids)))
    last_gate.open()
    worker.wait_for("success")
    assert len(worker.stop().succeeded()) == len(ledger.entries("php-done")) == 1


@pytest.mark.slow
def test_a_job_does_not_time_out_waiting_for_its_deletion(app, laravel, ledger, gate, server):
    laravel.act(f"shell:{gate},delete", timeout=5)
    worker = app.worker()
    ledger.wait_for("php-start")
    server.freeze()
    gate.open()

    ledger.wait_for("php-done")

    server.thaw()
    worker.wait_for("success")


def test_a_job_that_released_itself_is_held_until_it_ends(app, laravel, ledger, gate):
    laravel.act(f"release,shell:touch released; {gate}", "pass")
    worker = app.worker("--tries=2", "--concurrency=2")
    eventually((laravel.folder / "released").exists)
    throughout(0.3, lambda: laravel.queue.counts() == Counts(reserved=1))
    gate.open()
    worker.wait_for("success")
    assert ledger.events() == ["php-start", "php-done"] * 2


def test_delay_is_the_old_name_of_backoff(app, laravel):
    laravel.act("throw")
    worker = app.work("--once", "--tries=2", "--delay=600")
    assert [row["delay"] for row in worker.logged("released_after_exception")] == [600]


def test_stop_when_empty_for_works_what_waits_and_then_exits(app, laravel):
    laravel.act(count=2)
    assert app.work("--stop-when-empty-for=10ms").outcomes() == [("success", 1)] * 2

    laravel.act()
    patient = app.worker("--stop-when-empty-for=1h")
    patient.wait_for("success")
    throughout(0.3, patient.is_running)


@pytest.mark.parametrize("steps", ["fail:no stock", "crash"])
def test_a_failure_is_recorded_even_if_its_hook_kills_php(app, laravel, ledger, steps):
    laravel.act(steps, whenFailed="crash")
    app.drain()
    laravel.queue.client.eval(
        "for _, id in ipairs(redis.call('HKEYS', KEYS[1])) do redis.call('HSET', KEYS[1], id,"
        " (string.gsub(redis.call('HGET', KEYS[1], id), '%d+$', '0'))) end",
        1, "shop_database_queue-work:{default}:handover",
    )  # As if the claim had run out.
    app.drain()
    [row] = laravel.failed_jobs()
    assert ("no stock" if "fail" in steps else "signal 9") in row["exception"]
    assert len(ledger.entries("php-failed")) == 1


def test_we_hold_a_failure_while_the_applications_store_refuses_it(app, laravel, ledger):
    laravel.sql("ALTER TABLE failed_jobs RENAME TO away")
    laravel.act("throw")
    app.drain()
    laravel.sql("ALTER TABLE away RENAME TO failed_jobs")
    [row] = app.failed()
    assert row["reason"] == "not logged yet: RuntimeException: it went wrong"

    laravel.queue.client.delete("shop_database_queue-work:{default}:handover")
    app.drain()
    assert [row["id"]] == [each["uuid"] for each in laravel.failed_jobs()]
    assert app.failed_ids() == {row["id"]} and len(app.failed()) == 1
    assert len(ledger.entries("php-failed")) == 1


def test_what_is_no_php_job_stays_in_our_store(app, laravel):
    laravel.queue.push_raw("{cut off")
    app.send("--", "false")
    laravel.queue.push_raw(json.dumps({"job": "NoSuchClass", "data": [], "attempts": 0}))
    app.drain("--allow-commands")
    assert [json.loads(row["payload"])["job"] for row in laravel.failed_jobs()] == ["NoSuchClass"]
    assert len(app.failed()) == 3


@pytest.mark.parametrize("store", ["file", "database", "redis"])
def test_no_job_runs_on_old_code_after_a_restart(app, laravel, ledger, store):
    laravel.configure(CACHE_STORE=store)
    current = laravel.folder.with_name("current")
    current.symlink_to(laravel.folder)
    laravel.act()
    worker = app.worker(f"--laravel={current}", "--sleep=20")
    worker.wait_for("success")

    release = shutil.copytree(laravel.folder, laravel.folder.with_name("next"))
    current.with_name("new").symlink_to(release)
    os.replace(current.with_name("new"), current)
    laravel.artisan("queue:restart")
    laravel.act()
    assert worker.wait_for("success", 2)[1]["attempts"] == 1
    assert [json.loads(each) for each in ledger.details("php-start")] == [
        str(laravel.folder), str(release)
    ]


@pytest.mark.parametrize("step", ["artisan:queue:restart", "quit"])
def test_a_job_can_end_its_own_process(app, laravel, ledger, step):
    laravel.act(step)
    laravel.act()
    assert app.drain().outcomes() == [("success", 1)] * 2
    assert len({entry.pid for entry in ledger.entries("php-start")}) == 2


def test_nothing_is_taken_in_maintenance_mode_without_force(app, laravel, ledger):
    worker = app.worker("--sleep=100ms")
    laravel.act()
    worker.wait_for("success")
    laravel.artisan("down")
    laravel.act(count=3)
    app.work("--stop-when-empty")
    throughout(0.5, lambda: len(ledger.entries("php-start")) == 1)
    eventually(lambda: laravel.queue.counts() == Counts(ready=3))
    app.work("--force", "--once")
    assert len(ledger.entries("php-done")) == 2
    laravel.artisan("up")
    assert [row["attempts"] for row in worker.wait_for("success", 3)] == [1, 1, 1]


def test_a_looping_listener_holds_jobs_back(app, laravel, ledger):
    hold = laravel.folder / "hold"
    laravel.configure(HOLD_FILE=hold)
    laravel.act(f"shell:touch {hold}")
    laravel.act()
    worker = app.worker("--sleep=100ms")
    worker.wait_for("success")
    throughout(0.5, lambda: laravel.queue.counts() == Counts(ready=1))
    hold.unlink()
    worker.wait_for("success", 2)
    assert worker.outcomes() == [("success", 1)] * 2


def test_a_broken_deploy_costs_no_try_and_shows_its_error(app, laravel, ledger):
    laravel.act()
    worker = app.worker()
    worker.wait_for("success")
    laravel.act(delay=0, queue="later")
    broken = laravel.folder / "config" / "broken.php"
    broken.write_text("<?php throw new LogicException('no such setting');")
    worker.signal(signal.SIGHUP)
    eventually(lambda: "LogicException: no such setting" in worker.stdout)
    laravel.queue.push_raw(laravel.queue.client.lpop("shop_database_queues:later"))
    assert "no such setting" in app.work(status=78).stderr
    broken.unlink()
    assert worker.wait_for("success", 2)[1]["attempts"] == 1


def test_the_next_job_writes_to_the_new_log_after_a_rotation(app, laravel):
    log = laravel.folder / "storage/logs/laravel.log"
    worker = app.worker()
    laravel.act("log:first")
    worker.wait_for("success")
    rotated = log.rename(log.with_suffix(".1"))
    laravel.act("log:second")
    worker.wait_for("success", 2)
    assert "first" in rotated.read_text() and "second" not in rotated.read_text()
    assert "second" in log.read_text()


def test_term_lets_the_job_finish_and_concurrency_is_processes(app, laravel, ledger, gate):
    laravel.act(f"shell:{gate}", count=3)
    worker = app.worker("--concurrency=2")
    ledger.wait_for("php-start", 2)
    assert laravel.queue.counts() == Counts(ready=1, reserved=2)
    worker.signal(signal.SIGTERM)
    eventually(lambda: "stopping" in worker.stdout)
    gate.open()
    assert worker.finish().outcomes() == [("success", 1)] * 2
    assert len({entry.pid for entry in ledger.entries("php-done")}) == 2


def test_a_string_job_that_never_deletes_itself_comes_back_after_retry_after(app, laravel):
    laravel.push(r"App\Jobs\Record@forget", {})
    [row] = app.work("--stop-when-empty").logged("released")
    assert row["delay"] == 90
    assert laravel.queue.counts() == Counts(delayed=1)
