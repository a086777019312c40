"""queue-ctl and the workers: seeing them, giving them commands, starting, stopping and probing."""

import os
import signal
import socket
import time
from contextlib import suppress

import pytest

from support import procfs
from support.paths import python_handler
from support.queues import Counts, Queue
from support.waiting import eventually, throughout, within

SLOW_BEATS = ("--sleep=600", "--lease=600")  # So that only being told makes a worker look.


def joined(app, count=1):
    return eventually(lambda: len(rows := app.workers()) == count and rows)


def test_workers_shows_each_with_its_jobs_and_their_progress(app, server, ledger, gate):
    app.job("slow", f"echo 'progress 40 half way' >&3; note start; {gate}")
    mail = Queue(server.client, "mail")
    job_id = mail.push("slow")
    busy = app.worker("--queue=mail,default", "--concurrency=3", "--name=postman")
    idle = app.worker("--queue=other")
    busy.wait_for("progress")

    rows = {row["pid"]: row for row in joined(app, 2)}

    [row] = eventually(lambda: [
        row for row in app.workers("--queue=mail") if any(job["note"] for job in row["jobs"])
    ])
    assert (row["pid"], row["host"], row["name"]) == (busy.pid, socket.gethostname(), "postman")
    assert (row["queues"], row["busy"], row["concurrency"]) == (["mail", "default"], 1, 3)
    [job] = row["jobs"]
    assert 0 <= job.pop("age") <= row["uptime"]
    assert job == {
        "id": job_id, "queue": "mail", "job": "slow", "attempt": 1, "progress": 40,
        "note": "half way",
    }
    assert (rows[idle.pid]["state"], rows[idle.pid]["jobs"]) == ("working", [])
    text = app.ctl("workers").stdout
    assert all(part in text for part in (str(busy.pid), "1/3", job_id, "40% half way"))

    idle.stop()
    assert [row["pid"] for row in app.workers()] == [busy.pid]


def test_a_worker_counts_once_for_each_queue_however_they_are_typed(app, queue):
    app.worker("--queue=mail, default,default", "--", "true")
    joined(app)

    assert app.ctl("status", "--queue=default", "--json").rows[0]["workers"] == 1


def test_a_workers_memory_counts_its_handlers(app, puppets):
    app.worker(*puppets.handler)
    handler = puppets.next()
    before = joined(app)[0]["memory"]

    handler.grow(80)

    eventually(lambda: 70 < (app.workers()[0]["memory"] - before) / 2 ** 20 < 120)


def test_a_workers_record_is_bounded_and_expires(app, queue, server, puppets):
    queue.fill(150, "n" * 5000)
    worker = app.worker("--concurrency=150", *puppets.handler)
    puppets.next("ready 150")
    [row] = eventually(lambda: [row for row in app.workers() if row["busy"] == 150])
    worker.kill()

    assert len(row["jobs"]) == 100 and len(row["jobs"][0]["job"]) == 256
    keys = server.client.keys("*{fleet}*")
    assert keys and all(server.client.ttl(key) > 0 for key in keys)


def test_a_worker_comes_back_into_view_after_redis_lost_everything(app, server):
    app.worker("--", "true")
    joined(app)

    server.client.flushall()

    within(5, app.workers)


@pytest.mark.slow
def test_an_idle_worker_causes_three_commands_a_second_at_most(app, server):
    app.worker("--", "true")
    joined(app)
    throughout(0.5, server.is_up)

    start, before = time.monotonic(), server.client.info("stats")["total_commands_processed"]
    throughout(8, server.is_up)
    commands = server.client.info("stats")["total_commands_processed"] - before - 1

    assert commands <= 3 * (time.monotonic() - start)
    assert app.workers()[0]["state"] == "working"


def test_down_holds_workers_by_the_time_it_returns(app, queue, ledger):
    handler = ["--resident", "--", *python_handler("recorder"), "1", "0.002", "0"]
    app.worker(*SLOW_BEATS, "--queue=other", "--", "true")
    app.worker(*SLOW_BEATS, *handler)
    joined(app, 2)
    queue.fill(5000)
    ledger.wait_for("done")

    assert app.ctl("down", "--json").rows == [{"workers": 2, "unanswered": 0}]

    done = len(ledger.ids("done"))
    Queue(queue.client, "other").push("send")
    throughout(0.5, lambda: len(ledger.ids("done")) <= done + 1)  # The one in hand may finish.
    assert Queue(queue.client, "other").counts() == Counts(ready=1)
    assert {row["state"] for row in app.workers()} == {"down"}
    assert "maintenance" in app.ctl("status").stdout

    app.ctl("up")
    within(0, Queue(queue.client, "other").is_empty)
    ledger.wait_for("done", done + 10)
    assert set(ledger.attempts("done")) == {1}


def test_a_worker_that_starts_in_maintenance_works_only_with_force(app, queue):
    app.ctl("down")
    queue.push("send")

    app.work("--stop-when-empty", "--", "true")
    held = app.worker("--", "true")
    joined(app)
    held.signal(signal.SIGCONT)
    throughout(0.3, lambda: queue.counts() == Counts(ready=1))

    assert len(app.work("--stop-when-empty", "--force", "--", "true").succeeded()) == 1


def test_commands_are_given_on_a_full_redis(app, server):
    app.worker("--", "true")
    joined(app)
    server.client.config_set("maxmemory", 1)

    assert app.ctl("down", "--json").rows == [{"workers": 1, "unanswered": 0}]


@pytest.mark.slow
def test_down_names_the_workers_that_do_not_answer_and_holds_them_too(app, queue, relay):
    frozen = app.worker("--", "true")
    cut_off = app.worker(f"--redis={relay.url}", "--", "true")
    joined(app, 2)
    frozen.signal(signal.SIGSTOP)
    relay.refuse()

    result = app.ctl("down", "--json")

    assert result.rows == [{"workers": 0, "unanswered": 2}]
    assert all(f":{each.pid} has not answered" in result.stderr for each in (frozen, cut_off))
    assert {row["state"] for row in app.workers()} == {"silent"}
    queue.fill(3)
    frozen.signal(signal.SIGCONT)
    relay.restore()
    within(2, lambda: {row["state"] for row in app.workers()} == {"down"})
    eventually(lambda: queue.counts() == Counts(ready=3))

    app.ctl("up")
    eventually(queue.is_empty)


def test_restart_replaces_handlers_between_jobs(app, queue, puppets):
    app.ctl("restart")  # A command from before a worker's time is not for it.
    queue.push("slow")
    worker = app.worker(*SLOW_BEATS, *puppets.handler)
    old = puppets.next()
    job = old.take()
    assert not puppets.another_started()

    app.ctl("restart")

    new = puppets.next()
    queue.push("next")
    old.answer(job)
    old.retire()
    new.answer(new.take())
    worker.wait_for("success", 2)


@pytest.mark.parametrize("is_resident", [False, True])
def test_cancel_kills_a_running_job_promptly_and_no_other(app, queue, ledger, gate, is_resident):
    loop = f"""
        echo ready >&3
        while read -r line <&3; do
            JOB_ID=$(echo "$line" | sed 's/.*"uuid":"//; s/".*//')
            note start; {gate}; note done; echo done 1 >&3
        done"""
    app.script("handler", loop if is_resident else f"note start; {gate}; note done")
    victim, spared = queue.push("slow"), queue.push("slow")
    flags = ["--resident"] if is_resident else []
    worker = app.worker(*SLOW_BEATS, "--concurrency=2", "--tries=3", *flags, "--", "./handler")
    ledger.wait_for("start", 2)
    [pid] = [entry.pid for entry in ledger.entries("start") if entry.id == victim]

    assert app.ctl("cancel", victim, "--force", "--json").rows == [{"cancelled": 1}]

    within(0, lambda: procfs.all_gone(pid))
    gate.open()
    worker.wait_for("success")
    assert ledger.ids("done") == [spared]
    assert queue.is_empty() and app.failed() == []


@pytest.mark.parametrize("kind", ["cluster", "proxy"])
def test_the_fleet_is_seen_and_steered_across_shards(
    app, new_cluster, new_proxy, new_server, ledger, gate, kind
):
    shards = new_cluster() if kind == "cluster" else new_proxy([new_server(), new_server()])
    app.use(shards.url)
    app.held_job("slow", gate)
    running, waiting = (app.send("slow", "--queue={mail}") for _ in range(2))
    app.worker("--queue={mail}", "--lease=600")
    pid = ledger.wait_for("start").pid

    eventually(lambda: [job["id"] for row in app.workers() for job in row["jobs"]] == [running])
    assert app.ctl("down", "--json").rows == [{"workers": 1, "unanswered": 0}]
    app.ctl("cancel", running, "--queue={mail}", "--force")

    within(1, lambda: procfs.all_gone(pid))
    assert [row["id"] for row in app.ctl("jobs", "--queue={mail}", "--json").rows] == [waiting]
    [row] = app.ctl("status", "--queue={mail}", "--json").rows
    assert (row["ready"], row["workers"]) == (1, 1)
    app.ctl("health")


@pytest.fixture
def start(app):
    """Runs `queue-ctl start`, and kills the workers that it reported after the test."""
    pids = set()

    def run_start(*flags, count=1):
        starts = [app.start("queue-ctl", "start", "--json", *flags) for _ in range(count)]
        rows = [row for process in starts for row in process.finish().rows]
        pids.update(row["pid"] for row in rows)
        return rows

    yield run_start
    for pid in pids & set(app.runner.live_pids()):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)


def test_start_runs_the_pools_once_however_often_it_is_called(app, queue, start):
    app.pools(a={"handler": "true"}, b={"handler": "true", "queue": "b"})

    rows = start(count=4)

    assert sorted(row["started"] for row in rows) == [False, False, False, True]
    [(pid, log)] = {(row["pid"], row["log"]) for row in rows}
    assert [row["pid"] for row in joined(app, 2)] == [pid, pid]
    assert log == str(app.folder / "queue-work.log") and log in app.ctl("start").stdout
    assert app.ctl("start", "--quiet").stdout == ""
    job_id = queue.push("send")
    eventually(lambda: job_id in (app.folder / "queue-work.log").read_text())

    os.kill(pid, signal.SIGKILL)
    eventually(lambda: procfs.all_gone(pid))
    assert [row["started"] for row in start()] == [True]


def test_start_adds_only_the_pools_that_are_missing(app, start):
    app.pools(a={"handler": "true"}, b={"handler": "true", "queue": "b", "log": "b.log"})
    start("--pool=a")

    first, second = start()

    assert (first["started"], second["started"]) == (False, True)
    assert second["log"] == str(app.folder / "b.log")
    assert {row["name"]: row["pid"] for row in joined(app, 2)} == {
        "a": first["pid"], "b": second["pid"]
    }


def test_start_runs_a_named_application_once(app, laravel, start):
    flag = f"--laravel={laravel.folder}"

    assert [row["started"] for _ in range(2) for row in start(flag)] == [True, False]

    app.pools(main={"handler": "true"})
    assert "laravel:" in app.ctl("start", flag, status=64).stderr


def test_start_keeps_the_password_out_of_sight(app, new_server, start):
    server = new_server(password="sesame")
    app.job("send")

    [row] = start(f"--redis={server.url}", "--prefix=p:")

    assert b"sesame" not in procfs.read(row["pid"], "cmdline")
    assert len(eventually(lambda: app.workers(f"--redis={server.url}", "--prefix=p:"))) == 1


def test_start_says_why_the_worker_did_not(app, new_server):
    app.pools(main={"trys": 1})
    assert '"tries"' in app.ctl("start", status=78).stderr

    app.pools(main={"handler": "true"})
    url = new_server(password="right").url.replace("right", "wrong")
    assert "password" in app.ctl("start", f"--redis={url}", status=69).stderr


def test_stop_drains_the_workers_of_its_configuration_only(app, queue, server, ledger, gate):
    app.held_job("slow", gate)
    app.pools(main={})
    app.pools("other", main={"queue": "other", "handler": "true"})
    queue.fill(2, "slow")
    ours, theirs = app.worker(), app.worker("--config=other/queue.yaml")
    ledger.wait_for("start")
    joined(app, 2)
    (app.folder / "queue.yaml").write_text("pools: [")

    app.ctl("stop", "--no-wait")
    assert str(ours.pid) in app.ctl("stop", "--timeout=100ms", status=1).stderr
    stopping = app.start("queue-ctl", "stop")
    eventually(lambda: "Waiting" in stopping.stdout)
    gate.open()

    stopping.finish()
    assert procfs.all_gone(ours.pid) and len(ours.finish().succeeded()) == 1
    assert queue.counts() == Counts(ready=1) and theirs.is_running()
    assert "No worker" in app.ctl("stop").stdout


def test_stop_finds_a_worker_after_its_release_link_has_moved(app):
    for release in ("one", "two"):
        app.pools(release, main={"handler": "true"})
    link = app.folder / "current"
    link.symlink_to("one")
    worker = app.worker(f"--config={link}/queue.yaml")
    joined(app)
    link.unlink()
    link.symlink_to("two")

    app.ctl("stop", f"--config={link}/queue.yaml")

    worker.finish()


@pytest.mark.parametrize("flags", [[], ["--live"]])
def test_only_a_frozen_worker_is_unhealthy(app, server, ledger, gate, flags):
    app.script("slow", f"note start; {gate}")
    workers = {}
    for name in ("frozen", "paused", "busy"):
        app.pools(name, **{name: {"queue": name, "handler": "../slow"}})
        workers[name] = app.worker(cwd=app.folder / name)
    Queue(server.client, "busy").push("slow")
    ledger.wait_for("start")
    joined(app, 3)

    workers["paused"].signal(signal.SIGUSR2)
    workers["frozen"].signal(signal.SIGSTOP)

    for name in ("paused", "busy"):
        [row] = app.ctl("health", "--json", *flags, cwd=app.folder / name).rows
        assert (row["pid"], row["healthy"]) == (workers[name].pid, True)
    app.ctl("health", *flags, f"--pid={workers['busy'].pid}")
    for which in ("--config=frozen/queue.yaml", f"--pid={workers['frozen'].pid}"):
        result = app.ctl("health", *flags, "--timeout=300ms", which, status=1)
        assert f"worker {workers['frozen'].pid}: it does not answer" in result.stderr
    assert "no worker" in app.ctl("health", *flags, status=1).stderr


def test_an_outage_fails_health_but_not_liveness(app, server):
    name = f"worker-{server.port}"
    app.worker(f"--name={name}", "--", "true")
    joined(app)
    app.ctl("health", f"--name={name}")

    server.stop()

    assert str(server.port) in app.ctl("health", status=1).stderr
    app.ctl("health", "--live")


def test_health_tells_of_a_worker_that_cannot_work(app, relay):
    relay.refuse()
    cut_off = app.worker(f"--redis={relay.url}", "--", "true")
    broken = app.worker("--resident", "--", "false")
    eventually(lambda: "retrying" in cut_off.stdout and broken.stdout.count("trying again") >= 3)

    problems = {row["pid"]: row["problem"] for row in app.ctl("health", "--json", status=1).rows}

    assert relay.address in problems[cut_off.pid]
    assert "failing to start" in problems[broken.pid]
    eventually(lambda: [row["state"] for row in app.workers()] == ["failing"])
    app.ctl("health", "--live")
