"""What the routes say of running jobs, workers and schedulers is what is really so."""

import signal

import pytest

from support.dashboard import Dashboard
from support.waiting import eventually

TASKS_KEY = "queue-work:schedule:{tasks}:tasks"


@pytest.fixture
def dashboard(app, server):
    return Dashboard(app)


def listed_ids(dashboard):
    workers = dashboard.get("workers")["workers"]
    return [job["id"] for worker in workers for job in worker["presence"]["jobs"]]


def cancel_running(dashboard, job_id):
    """Gives a function that tells whether it has stopped."""
    reply = dashboard.post("cancel", queue="default", state="reserved", id=job_id)
    assert reply.pop("result") == "stopping"
    return lambda: dashboard.get("stopping", id=job_id, **reply)["state"]


def test_a_cancelled_job_is_not_called_stopped_while_its_worker_is_frozen(app, dashboard, gate):
    app.held_job("held", gate)
    first, second = app.send("held"), app.send("held")
    worker = app.worker("--concurrency=2", "--lease=600")
    eventually(lambda: len(listed_ids(dashboard)) == 2)
    worker.signal(signal.SIGSTOP)

    state = cancel_running(dashboard, first)

    assert "may still run" in app.ctl("cancel", "--force", second).stderr
    assert state() == "unknown"
    worker.signal(signal.SIGCONT)
    eventually(lambda: state() == "stopped")


def test_a_cancelled_job_runs_on_in_a_handler_that_has_others(app, dashboard):
    cancelled, _ = app.send("a"), app.send("a")
    app.worker("--concurrency=2", "--grace=0", "--resident", "--", "sh", "-c",
               "echo ready 2 >&3; cat <&3 >/dev/null")
    eventually(lambda: len(listed_ids(dashboard)) == 2)

    state = cancel_running(dashboard, cancelled)

    eventually(lambda: state() == "running")


def test_a_worker_lists_its_oldest_jobs(app, dashboard):
    app.worker("--queue=new,old", "--concurrency=200", "--grace=0", "--resident", "--", "sh", "-c",
               "echo ready 200 >&3; cat <&3 >/dev/null")
    oldest = app.send("a", "--queue=old")
    eventually(lambda: listed_ids(dashboard))

    app.dispatch("a", "--queue=new", "--each", "n={}", feed=b"1\n" * 120)

    eventually(lambda: len(listed_ids(dashboard)) == 100)
    assert listed_ids(dashboard)[0] == oldest


def test_idle_workers_and_dead_ones_jobs_are_counted_apart(app, dashboard, gate, queue):
    app.held_job("held", gate)
    app.send("held")
    for _ in range(2):
        app.worker("--queue=default,idle", "--lease=600")

    eventually(lambda: dashboard.queue("idle")["workers"] == 2)
    eventually(lambda: dashboard.queue()["busy_workers"] == 1)
    assert (dashboard.queue("idle")["busy_workers"], dashboard.queue()["lapsed"]) == (0, 0)
    assert dashboard.get("overview")["busy_workers"] == 1

    queue.client.zadd("queues:left:reserved", {'{"uuid":"1","job":"a","attempts":1}': 1})
    assert dashboard.queue("left")["lapsed"] == 1


def test_a_scheduler_that_has_stopped_publishing_is_missing(dashboard, schedule, server):
    assert dashboard.get("overview")["scheduler"] == "none"
    schedule.write(tick={"cron": "0 0 1 1 *", "run": "true"})
    scheduler = schedule.work()
    eventually(lambda: dashboard.get("tasks")["scheduler"] == "alive")
    scheduler.stop()

    server.client.zincrby(TASKS_KEY, -80, "tick")

    assert dashboard.get("overview")["scheduler"] == "missing"


def test_a_pause_spares_exempt_tasks_and_the_last_failure(dashboard, schedule):
    schedule.write(broken={"every": "1s", "run": "seq 2000; false"},
                   exempt={"cron": "0 0 1 1 *", "run": "true", "even_when_paused": True})
    scheduler = schedule.work()
    scheduler.wait_for("failed", "broken")

    assert dashboard.post("pause-task") == {"is_paused": True}
    scheduler.wait_for("skipped", "broken", count=3)

    runs = dashboard.get("runs", task="broken")["items"]
    assert [run["status"] for run in runs].count("skipped") == 1
    [broken], [exempt] = (
        dashboard.get("tasks", task=name)["items"] for name in ("broken", "exempt"))
    assert broken["is_paused"] and not exempt["is_paused"]
    assert broken["last_failure"]["is_output_cut"]
