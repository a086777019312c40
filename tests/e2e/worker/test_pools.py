"""The pools of queue.yaml: choosing them, scaling, reloading, systemd and PID 1."""

import json
import os
import signal
import time

import pytest

from support.paths import BIN, python_handler
from support.product import Worker
from support.queues import Counts, Queue
from support.supervisors import Systemd, contain
from support.waiting import eventually, throughout


def recorder(slots=1, seconds=0):
    command = [*python_handler("recorder"), str(slots), str(seconds), "0"]
    return {"resident": True, "handler": command}


def puppet_pool(puppets, **settings):
    return {"resident": True, "handler": puppets.handler[2:], **settings}


def reload(worker, expected="reloaded"):
    count = worker.stdout.count(expected)
    worker.signal(signal.SIGHUP)
    eventually(lambda: worker.stdout.count(expected) > count)


@pytest.fixture
def two_pools(app, server):
    """Pools whose jobs note the pool that ran them, and a job in each of three queues."""
    app.script("mail-jobs/send", "note mail $JOB_QUEUE")
    app.script("video.sh", "note video $JOB_QUEUE")
    app.pools(
        mail={"queue": ["mail", "default"], "jobs": "./mail-jobs", "weights": [2, 1]},
        video={"queue": "video", "handler": ["./video.sh"]},
    )
    for name in ("mail", "default", "video"):
        Queue(server.client, name).push("send")


@pytest.mark.parametrize("flags, mail, video", [
    ([], ["default", "mail"], ["video"]),
    (["--pool=video"], [], ["video"]),
    (["--pool=mail,video"], ["default", "mail"], ["video"]),
    (["--queue=default"], ["default"], []),
    (["--queue=video,mail"], ["mail"], ["video"]),
    (["--pool=mail", "--queue=mail"], ["mail"], []),
])
def test_flags_select_among_the_pools(app, ledger, two_pools, flags, mail, video):
    app.drain(*flags)

    assert (sorted(ledger.details("mail")), ledger.details("video")) == (mail, video)


@pytest.mark.parametrize("flags", [
    ["--pool=mial"], ["--pool=mail,absent"], ["--queue=absent"], ["--queue=mail,absent"],
    ["--pool=mail", "--queue=video"],
])
def test_a_selection_that_fits_no_pool_is_refused(app, ledger, two_pools, flags):
    assert "mail, video" in app.drain(*flags, status=78).stderr
    assert ledger.events() == []


def test_other_flags_override_the_selected_pools(app, queue):
    app.pools(main={"handler": "exit 1", "tries": 2})
    queue.push("send")

    assert app.drain("--tries=3").outcomes()[-1] == ("failed", 3)


def test_a_handler_on_the_command_line_replaces_only_those_asked_for(app, ledger, two_pools):
    app.script("other.sh", "note other $JOB_QUEUE")

    app.drain("--", "./other.sh")
    assert ledger.details("other") == ["default"]

    app.drain("--pool=mail", "--", "./other.sh")
    assert ledger.details("other") == ["default", "mail"]
    assert ledger.events() == ["other", "other"]


def test_paths_and_handlers_start_from_the_file(app, server, ledger):
    app.script("site/jobs/send", 'note found "$PWD"')
    app.script("site/run.sh", 'note named "$PWD"')
    app.pools("site", a={"queue": "a", "log": "pools.log"}, b={"queue": "b", "handler": "./run.sh"})
    for name in "ab":
        Queue(server.client, name).push("send")

    app.drain("--config=site/queue.yaml")

    assert ledger.details("found") == ledger.details("named") == [str(app.folder / "site")]
    assert (app.folder / "site/pools.log").read_text().count('"success"') == 2


@pytest.mark.parametrize("text, complaints", [
    ("  a:\n    handler: [sh]\n    trys: 3", ["queue.yaml:4", '"tries"']),
    ("  a:\n    tries: 1\n    tries: 2", ["queue.yaml:4", "tries"]),
    ("  a:\n    handler: [sh]\n    timeout: soon", ["queue.yaml:4", "soon"]),
    ("  a:\n    handler: [./absent]", ["queue.yaml:2", "absent"]),
    ("  a:\n    handler: [sh]\n    min-handlers: 2", ["queue.yaml:2", "concurrency"]),
    ("  a:\n    queue: a", ["queue.yaml:2", "handler: PROGRAM"]),
    ("  a:\n    prefix: x", ["queue.yaml:3", "top of the file"]),
    ("  a,b: {handler: [sh]}", ["queue.yaml:2", "comma"]),
    ("  - a", ["queue.yaml:1", "a list"]),
    ("  a: {handler: [sh], log: x}\n  b: {handler: [sh], log: y}", ["queue.yaml:3", "share a log"]),
])
def test_a_bad_pool_is_refused_with_its_line(app, text, complaints):
    (app.folder / "queue.yaml").write_text(f"pools:\n{text}\n")

    stderr = app.work(status=78).stderr

    assert all(complaint in stderr for complaint in complaints)


def test_a_pool_that_fails_stops_the_others(app, queue):
    app.pools(good={"handler": "true", "queue": "other"},
              bad={"handler": "exit 3", "resident": True, "drain": True})
    queue.push("send")

    assert "pool bad" in app.work(status=78).stderr
    assert queue.counts() == Counts(ready=1)


@pytest.mark.parametrize("slots", [1, 4])
def test_max_jobs_replaces_handlers_instead_of_exiting(app, queue, ledger, slots):
    app.pools(main={**recorder(slots), "concurrency": slots, "max-jobs": 3})
    queue.fill(9)

    app.drain()

    pids = [entry.pid for entry in ledger.entries("done")]
    assert sorted(ledger.ids("done")) == list("012345678")
    assert max(map(pids.count, pids)) == 3


def test_max_time_replaces_a_handler_after_its_job(app, queue, puppets):
    app.pools(main=puppet_pool(puppets, **{"max-time": "3s"}))
    queue.push("slow")
    worker = app.worker()
    old = puppets.next()
    job = old.take()

    new = puppets.next(greeting="")  # Its own time runs once it is ready.
    old.answer(job)
    old.retire()
    queue.push("next")

    new.say("ready")
    new.answer(new.take())
    worker.wait_for("success", 2)


@pytest.mark.slow
def test_a_burst_is_met_at_once_and_scaling_down_spares_the_busy(app, queue, puppets):
    app.pools(main=puppet_pool(puppets, concurrency=16, **{"min-handlers": 2}))
    worker = app.worker()
    handlers = [puppets.next(), puppets.next()]

    queue.fill(16)
    handlers += [puppets.next("") for _ in range(14)]  # All start before any is ready.
    for handler in handlers[2:]:
        handler.say("ready")
    jobs = [handler.take() for handler in handlers]
    for handler, job in reversed(list(zip(handlers[:-1], jobs))):
        handler.answer(job)  # The first two last, so that the one to be kept is among them.

    for handler in handlers[2:-1]:
        handler.retire()
    handlers[-1].answer(jobs[-1])
    worker.wait_for("success", 16)
    assert not puppets.another_started()


def test_hup_adds_changes_and_removes_pools_without_dropping_a_job(app, server, ledger, gate):
    app.script("old.sh", f"note start; {gate}; note old")
    app.script("new.sh", "note new")
    queues = {name: Queue(server.client, name) for name in ("changed", "removed", "added")}
    app.pools(changed={"queue": "changed", "handler": "./old.sh", "grace": 0},
              removed={"queue": "removed", "handler": "./old.sh", "grace": 0})
    for name, queue in queues.items():
        queue.push("a", uuid=f"{name}-1")
        queue.push("a", uuid=f"{name}-2")
    worker = app.worker()
    ledger.wait_for("start", 2)

    app.pools(changed={"queue": "changed", "handler": "./new.sh"},
              added={"queue": "added", "handler": "./new.sh"})
    reload(worker)

    ledger.wait_for("new", 2)
    throughout(0.3, lambda: ledger.ids("new") == ["added-1", "added-2"])  # Its one slot is taken.
    gate.open()
    worker.wait_for("success", 5)
    assert sorted(ledger.ids("old")) == ["changed-1", "removed-1"]
    assert ledger.ids("new")[2:] == ["changed-2"]
    eventually(lambda: sorted(row["name"] for row in app.workers()) == ["added", "changed"])
    assert queues["removed"].counts() == Counts(ready=1)


def test_many_reloads_under_load_run_each_job_once(app, queue, ledger):
    app.pools(main={**recorder(), "concurrency": 2})
    worker = app.worker()
    for number in range(8):
        queue.fill(200, first=200 * number)
        ledger.wait_for("done", 200 * number + 1)
        app.pools(main={**recorder(2), "concurrency": 2 + number // 2})
        reload(worker)

    eventually(queue.is_empty)
    worker.stop()
    assert sorted(map(int, ledger.ids("done"))) == list(range(1600))
    assert set(ledger.attempts("done")) == {1}


def test_hup_replaces_the_handlers_of_an_unchanged_pool(app, queue, puppets):
    app.pools(main=puppet_pool(puppets))
    queue.push("slow")
    worker = app.worker()
    old = puppets.next()
    job = old.take()

    reload(worker)

    puppets.next()
    old.answer(job)
    old.retire()
    worker.wait_for("success")


@pytest.mark.parametrize("text", [
    "pools: [", "pools: {main: {trys: 1}}", "pools: {main: {handler: [./absent]}}", "", None,
    "redis: nonsense://\npools: {main: {handler: [sh]}}",
])
def test_hup_keeps_the_old_pools_if_the_file_is_bad(app, server, queue, text):
    app.pools(main={"handler": "true"}, top={"redis": server.url})
    worker = app.worker(env={"REDIS_URL": None})
    eventually(app.workers)

    path = app.folder / "queue.yaml"
    path.unlink() if text is None else path.write_text(text)
    reload(worker, "go on as they were")

    queue.push("send")
    worker.wait_for("success")


def test_hup_moves_to_another_server_only_if_it_lets_us_in(app, server, new_server, queue):
    other = new_server(password="right")
    app.pools(main={"handler": "true"}, top={"redis": server.url})
    worker = app.worker(env={"REDIS_URL": None})
    eventually(app.workers)

    app.pools(main={"handler": "true"}, top={"redis": other.url.replace("right", "wrong")})
    reload(worker, "not applied")
    queue.push("send")
    worker.wait_for("success")

    app.pools(main={"handler": "true"}, top={"redis": other.url})
    reload(worker)
    Queue(other.client).push("send")
    worker.wait_for("success", 2)
    eventually(lambda: server.other_clients() == 0)


def test_a_replaced_pool_outlasts_an_outage_to_settle_its_job(app, queue, relay, ledger, gate):
    app.held_job("slow", gate)
    app.pools(old={"lease": "500ms"})
    queue.push("slow")
    worker = app.worker(f"--redis={relay.url}")
    ledger.wait_for("start")
    app.pools(new={"queue": "other"})
    reload(worker)

    relay.refuse()
    gate.open()
    ledger.wait_for("done")
    throughout(1, worker.is_running)
    relay.restore()

    worker.wait_for("success")
    assert queue.is_empty()


@pytest.mark.parametrize("is_abstract", [False, True])
def test_systemd_hears_of_each_stage_and_is_fed(app, queue, ledger, cleanup, is_abstract):
    systemd = cleanup(Systemd("@" * is_abstract + str(app.folder / "n")))
    app.job("send", 'note seen "$NOTIFY_SOCKET$WATCHDOG_USEC"')
    app.pools(main={})
    worker = app.worker(env=systemd.env)
    systemd.hear("READY=1")
    for _ in range(3):
        systemd.hear("WATCHDOG=1")
    queue.push("send")
    assert ledger.wait_for("seen").detail == ""

    app.pools(main={"trys": 1})
    before = time.monotonic()
    worker.signal(signal.SIGHUP)
    reloading = systemd.hear("RELOADING=1\nMONOTONIC_USEC=")
    assert before <= int(reloading.split("=")[-1]) / 1e6 + 1e-3
    assert "trys" in systemd.hear("READY=1")
    worker.signal(signal.SIGTERM)
    systemd.hear("STOPPING=1")
    worker.finish()


def test_as_pid_1_it_reaps_orphans_and_drains_on_term(app, runner, queue, ledger, gate):
    app.job("slow", f"note start; {gate}; note done")
    app.pools(main={})
    queue.push("slow")
    container = contain(runner, BIN / "queue-work", "--json", kind=Worker)
    ledger.wait_for("start")
    container.assert_reaps_orphans()
    probe = container.run(BIN / "queue-ctl", "health", "--live", "--json")
    assert json.loads(probe.stdout)["pid"] == container.init_inside

    os.kill(container.init, signal.SIGTERM)
    eventually(lambda: "stopping" in container.process.stdout)
    gate.open()
    assert len(container.process.finish().succeeded()) == 1
