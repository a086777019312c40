"""The supervisors of config/horizon.php become the pools, whether or not Horizon is installed."""

import os
import signal

import pytest

from support.horizon import configure_horizon
from support.laravel import PREFIX
from support.queues import Queue
from support.waiting import eventually


def pools_of(app):
    """The queues and concurrency of each pool that takes jobs."""
    rows = app.workers("--redis=" + app.url, "--prefix=" + PREFIX)
    return {row["name"]: (",".join(row["queues"]), row["concurrency"])
            for row in rows if row["state"] == "working"}


@pytest.fixture
def app(laravel, server):
    app = laravel.as_home()
    app.url = server.url
    return app


def test_the_supervisors_of_this_environment_run(app, laravel):
    configure_horizon(laravel, {}, defaults={
        "web": {"connection": "redis", "queue": ["high", "default"], "tries": 2, "delay": 9},
        "reports": {"connection": "reports", "tries": 1},
        "off": {"connection": "sync", "queue": "ignored", "maxProcesses": 5},
    }, environments={
        "local": {"web": {"queue": "wrong"}},
        "prod*": {"web": {"processes": 2}, "off": {"maxProcesses": 0}},
        "*": {"web": {"queue": "wrong"}},
    })
    for name in ("high", "reports", "ignored", "wrong"):
        laravel.act("throw", "pass", queue=name)

    worker = app.drain()

    first, second = (row["message"] for row in worker.rows[:2])
    assert "config/horizon.php, for the environment production" in first
    assert "web: delay is no option" in second
    ended = worker.logged("success", "failed")
    assert {row["queue"]: (row["status"], row["attempts"]) for row in ended} == {
        "high": ("success", 2), "reports": ("failed", 1)}


def test_a_supervisors_limits_hold(app, laravel, ledger):
    configure_horizon(laravel, {"web": {
        "timeout": 2, "backoff": [1, 0], "maxJobs": 1, "nice": 2, "force": True, "memory": 512}})
    laravel.act("sleep:60", "throw", "throw", f"shell:nice > {laravel.folder}/nice")
    laravel.artisan("down")

    worker = app.drain()

    retries = worker.logged("released_after_exception")
    assert [row.get("delay", 0) for row in retries] == [1, 0, 0]
    assert "timed out after 2s" in retries[0]["message"]
    assert worker.outcomes()[-1] == ("success", 4), "Horizon's tries have no limit by default"
    assert len({entry.pid for entry in ledger.entries("php-start")}) == 4
    niceness = min(19, os.getpriority(os.PRIO_PROCESS, 0) + 2)
    assert int((laravel.folder / "nice").read_text()) == niceness


def test_balance_decides_what_a_busy_queue_may_take(app, laravel, ledger, gate):
    configure_horizon(laravel, {
        "web": {"queue": ["default", "high"], "balance": "auto", "maxProcesses": 3, "sleep": 600}})
    laravel.act(f"shell:{gate}", count=5)
    worker = app.worker()
    ledger.wait_for("php-start", 2)

    laravel.act(queue="high")

    assert worker.wait_for("success")[0]["queue"] == "high"
    assert len(ledger.entries("php-start")) == 3
    gate.open()


@pytest.mark.parametrize("options, description", [
    ({"balance": "auto", "maxProcesses": 1}, "2 at once, 1 kept for each queue"),
    ({"balance": "auto", "maxProcesses": 9, "minProcesses": 2}, "9 at once, 2 kept for each queue"),
    ({"balance": "simple", "processes": 7}, "7 at once, 3 kept for each queue"),
    ({"balance": False, "max_processes": 4}, "4 at once"),
])
def test_process_counts(app, laravel, options, description):
    configure_horizon(laravel, {"web": {"queue": ["a", "b"], **options}})
    app.ctl("down")  # So that no PHP is started for the slots.

    rows = app.work("--stop-when-empty").rows

    assert any(row["message"].endswith("; " + description) for row in rows), rows


@pytest.mark.parametrize("supervisor, others, complaint", [
    ({}, {"environments": {"local": {}}}, 'no environment "production", but: local'),
    ({"maxProcesses": 0}, {}, "no supervisor has any processes"),
    ({"minProcesses": 0}, {}, "web: minProcesses"),
    ({"tries": "many"}, {}, 'web: tries: "many"'),
    ({"queue": "a,,b"}, {}, "horizon.php: queue"),
    ({"connection": "sync"}, {}, "has the driver sync"),
])
def test_what_cannot_be_followed_is_refused(app, laravel, supervisor, others, complaint):
    configure_horizon(laravel, {"web": supervisor}, **others)
    problem = app.work("--stop-when-empty", status=78).stderr
    assert "config/horizon.php" in problem and complaint in problem


@pytest.mark.parametrize("flags, served", [
    (["--queue=other"], {"other"}),
    (["--pool=web", "--concurrency=1"], {"high"}),
    (["reports"], {"reports", "other"}),
    (["--environment=staging"], {"other"}),
])
def test_flags_choose_what_runs(app, laravel, flags, served):
    configure_horizon(laravel, {}, environments={
        "staging": {"web": {"connection": "redis", "queue": "other"}},
        "*": {"web": {"connection": "redis", "queue": "high,low", "balance": "auto"},
              "reports": {"connection": "reports", "queue": "reports,other"}},
    })
    for name in ("high", "reports", "other"):
        app.send("--redis=" + app.url, "--prefix=" + PREFIX, f"--queue={name}", "--", "true")

    worker = app.drain("--allow-commands", *flags)

    assert {row["queue"] for row in worker.logged("success")} == served


def test_hup_and_a_deploy_read_the_file_again(app, laravel):
    configure_horizon(laravel, {"web": {"queue": "a"}})
    worker = app.worker()
    eventually(lambda: pools_of(app) == {"web": ("a", 1)})

    configure_horizon(laravel, {"web": {"queue": "a,b", "maxProcesses": 2}})
    worker.signal(signal.SIGHUP)
    eventually(lambda: pools_of(app) == {"web": ("a,b", 2)})

    configure_horizon(laravel, {"web": {"timeout": "soon"}})
    worker.signal(signal.SIGHUP)
    eventually(lambda: "the pools go on as they were" in worker.stdout + worker.stderr)
    assert pools_of(app) == {"web": ("a,b", 2)}

    configure_horizon(laravel, {"mail": {"queue": "mail"}})
    laravel.artisan("queue:restart")
    eventually(lambda: pools_of(app) == {"mail": ("mail", 1)})
    laravel.act(queue="mail")
    worker.wait_for("success")
    assert Queue(laravel.queue.client, "mail", PREFIX).counts().ready == 0


def test_queue_ctl_starts_checks_and_stops_them(app, laravel):
    configure_horizon(laravel, {"web": {"queue": "a"}, "mail": {"queue": "mail"}})
    app.ctl("start", "--pool=web")
    app.ctl("health", "--name=mail", status=1)

    assert [row["started"] for row in app.ctl("start", "--json").rows] == [False, True]
    assert [row["started"] for row in app.ctl("start", "--json").rows] == [False, False]
    app.ctl("health", "--name=mail")

    app.ctl("stop")
    assert pools_of(app) == {}
