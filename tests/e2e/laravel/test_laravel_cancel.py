"""`cancel` and `clear` leave a Laravel application's locks, batches and chains right."""

import json

import pytest

from support import procfs
from support.dashboard import Dashboard
from support.waiting import eventually

CALLBACKS = "".join(f"\n->{name}(static fn () => Story::tell('{name}'))"
                    for name in ("then", "catch", "finally"))


@pytest.fixture
def app(laravel):
    return laravel.as_home()


def ready_ids(laravel):
    payloads = laravel.queue.client.lrange("shop_database_queues:default", 0, -1)
    return [json.loads(payload)["uuid"] for payload in payloads]


def by_cancel(app, job_id):
    app.ctl("cancel", "--force", job_id)


def by_clear(app, _):
    app.ctl("clear", "--force")


def by_dashboard(app, job_id):
    Dashboard(app).post("cancel", queue="default", state="ready", id=job_id)


def callbacks(ledger):
    wanted = {"then", "catch", "finally", "JobProcessing", "JobProcessed"}
    return [event for event in ledger.events() if event in wanted]


@pytest.mark.parametrize("delete", [by_cancel, by_clear, by_dashboard])
def test_a_unique_job_can_be_dispatched_again(app, laravel, delete):
    laravel.evaluate("dispatch(new UniqueAct()); dispatch(new UniqueAct())")
    [job_id] = ready_ids(laravel)
    delete(app, job_id)
    laravel.evaluate("dispatch(new UniqueAct())")
    assert len(ready_ids(laravel)) == 1


@pytest.mark.parametrize("option, expected", [
    ("", ["catch", "finally"]), ("->allowFailures()", ["then", "finally"]),
])
def test_a_batch_finishes_without_a_cancelled_chain(app, laravel, ledger, option, expected):
    jobs = "[[new SecretAct(), new Act(), new Act()], new Act()]"
    laravel.evaluate(f"Bus::batch({jobs}){CALLBACKS}{option}->dispatch()")
    by_cancel(app, ready_ids(laravel)[0])
    app.drain()
    assert callbacks(ledger) == expected
    assert len(ledger.entries("php-done")) == 1
    assert laravel.rows("SELECT * FROM job_batches")[0]["finished_at"]


@pytest.mark.parametrize("option, expected", [
    ("", ["catch", "finally"]), ("->allowFailures()", ["finally"]),
])
def test_a_cleared_batch_finishes_in_one_step(app, laravel, ledger, option, expected):
    jobs = "array_map(fn () => new Act(), range(1, 2500))"
    laravel.evaluate(f"Bus::batch({jobs}){CALLBACKS}{option}->dispatch()")
    laravel.configure(TELL_EVENTS=1)
    by_clear(app, None)
    assert callbacks(ledger) == ["JobProcessing", *expected, "JobProcessed"]
    assert laravel.rows("SELECT * FROM job_batches")[0]["finished_at"]


@pytest.mark.parametrize("delete", [by_cancel, by_clear])
def test_a_running_job_goes_no_further_and_its_locks_are_freed(app, laravel, ledger, delete):
    head = r"new App\Jobs\StatefulAct(['script' => ['sleep:60'], 'overlapSeconds' => 0])"
    laravel.evaluate(f"Bus::chain([{head}, new Act()])->dispatch()")
    [job_id] = ready_ids(laravel)
    worker = app.worker()
    php = ledger.wait_for("php-start").pid
    delete(app, job_id)
    eventually(lambda: procfs.all_gone(php))
    worker.stop()
    assert ledger.events() == ["php-start"] and laravel.queue.is_empty()
    laravel.stateful(overlapSeconds=0)
    assert app.drain().outcomes() == [("success", 1)]


def test_a_job_in_a_stock_workers_hands_is_left_to_count_itself(app, laravel, ledger, gate):
    job = f"new Act(['script' => ['shell:{gate}']])"
    laravel.evaluate(f"Bus::batch([{job}]){CALLBACKS}->dispatch()")
    laravel.worker()
    ledger.wait_for("php-start")
    by_clear(app, None)
    gate.open()
    ledger.wait_for("finally")
    assert callbacks(ledger) == ["then", "finally"]


def test_only_php_objects_need_php(app, laravel, server):
    place = (f"--redis={server.url}", "--prefix=shop_database_", "--php=/bin/false")
    app.dispatch(*place[:2], "plain")
    app.ctl("clear", "--force", *place)
    laravel.act()
    refusal = app.ctl("clear", "--force", *place, status=78)
    assert "a unique lock or a batch may be left" in refusal.stderr
