"""PHP jobs that end inside an open database transaction."""

import pytest


@pytest.fixture(params=["sqlite", "postgres"])
def app(laravel, request):
    if request.param == "postgres":
        laravel.use_postgres(request.getfixturevalue("postgres").new_database())
    return laravel.as_home()


def notes(laravel):
    return sorted(row["label"] for row in laravel.rows("SELECT label FROM notes"))


def test_each_failure_has_its_record_and_later_writes_are_kept(app, laravel):
    failures = ["begin,write:lost,throw", "begin,begin,bad-query", "begin-in-sql,write:lost,throw",
                "begin,fail,roll-back", "begin,write:lost,crash"]
    for steps in failures:
        laravel.stateful(steps)
        laravel.stateful("write:next")
    app.drain()
    assert len(laravel.failed_jobs()) == len(failures)
    assert notes(laravel) == ["next"] * len(failures)


def test_what_failed_writes_is_kept_after_an_exception_or_a_timeout(app, laravel):
    laravel.stateful("begin,write:lost,throw", whenFailed="write:hook")
    laravel.stateful("begin,write:lost,sleep:30", whenFailed="write:hook", timeout=2)
    app.drain()
    assert len(laravel.failed_jobs()) == 2
    assert notes(laravel) == ["hook", "hook"]


def test_a_job_that_fails_itself_can_still_commit(app, laravel):
    laravel.stateful("begin,write:kept,fail,commit")
    laravel.stateful("begin,write:lost")
    laravel.stateful("write:next")
    worker = app.drain()
    assert len(laravel.failed_jobs()) == 1
    assert notes(laravel) == ["kept", "next"]
    assert "left a database transaction open" in worker.stdout + worker.stderr


def test_the_rollback_does_not_bring_back_a_lock_in_the_database(app, laravel, ledger):
    laravel.configure(CACHE_STORE="database")
    laravel.stateful("begin,write:lost,bad-query", "write:kept", overlapSeconds=600, tries=2)
    app.drain()
    assert notes(laravel) == ["kept"]
    assert laravel.rows("SELECT * FROM cache_locks") == []
