"""--front, --expires and a range for --backoff."""

import json

import pytest


def expire(queue):
    """Puts the deadline of each ready job that has one in the past."""
    for index, job in enumerate(queue.ready()):
        job["startBy"] = min(job["startBy"], 1)
        queue.client.lset(queue.ready_key, index, json.dumps(job))


@pytest.mark.parametrize("flags", [[], ["--unique"]])
def test_front_goes_ahead_of_the_jobs_that_wait(app, queue, flags):
    waiting = app.send("a")

    lines = app.dispatch("a", "x={}", "--each", "--front", *flags, feed=b"1\n2\n3\n").lines
    last = app.send("a", "--front", *flags)

    assert [job["uuid"] for job in queue.ready()] == [last, *lines, waiting]


def test_a_job_that_has_not_started_in_time_fails_and_can_be_retried(app, queue):
    app.job("a")
    late, timely = app.send("a", "--expires=1ms", "--tries=5"), app.send("a", "--expires=1h")
    job = queue.ready()[1]
    assert job["startBy"] - job["createdAt"] == pytest.approx(3600)

    worker = app.drain()

    assert worker.succeeded() == [timely] and app.failed_ids() == {late}
    assert "expired: it had not started by" in worker.logged("failed")[0]["message"]
    app.ctl("retry", late)
    assert app.drain().succeeded() == [late]


@pytest.mark.parametrize("ending", ["exit 1", "echo release 0 >&3"])
def test_a_job_that_started_once_does_not_expire(app, queue, ending):
    app.job("a", ending)
    job_id = app.send("a", "--expires=1h", "--tries=2")
    app.work("--once")
    expire(queue)
    app.job("a")

    assert app.drain().succeeded() == [job_id]


def test_an_expired_job_is_not_handed_to_laravel(laravel):
    app = laravel.as_home()
    app.send(r"App\Jobs\Record@handle", "--expires=1ms")

    assert app.drain().succeeded() == []
    assert "expired" in laravel.failed_jobs()[0]["exception"]
    laravel.artisan("queue:retry", "all")
    assert len(app.drain().succeeded()) == 1


def test_a_range_is_spelt_out_for_other_workers(app, queue):
    app.send("a", "--backoff=500ms..5s")

    assert queue.ready()[0]["backoff"] == "0.5,1,2,4,5"


def assert_jittered(worker, count, shortest, longest):
    rows = worker.wait_for("released_after_exception", count)
    delays = {row["delay"] for row in rows}
    assert len(delays) > 1 and shortest <= min(delays) and max(delays) <= longest


@pytest.mark.parametrize(
    "attempts, shortest, longest", [(0, 60, 90), (2, 240, 360), (70, 400, 600)]
)
@pytest.mark.parametrize("is_own", [True, False])
def test_a_range_doubles_with_jitter(app, queue, is_own, attempts, shortest, longest):
    app.job("a", "exit 1")
    app.send("a", *["--backoff=1m..10m"] * is_own)
    job = json.loads(queue.client.lpop(queue.ready_key))
    for number in range(5):
        queue.push(**job | {"uuid": str(number), "attempts": attempts})

    worker = app.worker("--tries=99", "--backoff=1" if is_own else "--backoff=1m..10m")

    assert_jittered(worker, 5, shortest, longest)


def test_a_php_job_has_the_workers_jitter(laravel):
    laravel.act("throw", count=5)

    assert_jittered(laravel.as_home().worker("--tries=2", "--backoff=1m..10m"), 5, 60, 90)


def test_a_scheduled_job_takes_them_all(schedule, queue):
    queue.push("other")
    options = {"front": True, "expires": "1h", "backoff": "1s..4s"}
    schedule.write(t={"cron": "@yearly", "job": "a", **options})

    schedule.test("t")

    job = queue.ready()[0]
    assert (job["backoff"], job["jitter"]) == ("1,2,4", True) and job["startBy"] > job["createdAt"]


@pytest.mark.parametrize("flags", [
    "--front --delay=1s", "--expires=0", "--expires=1m --delay=1m", "--expires=1m --at=4070908800",
    "--backoff=0..1s", "--backoff=2s..1s", "--backoff=1s..", "--backoff=1,2..4",
])
def test_what_makes_no_sense_is_refused(app, queue, flags):
    assert flags.split("=")[0].split()[0] in app.dispatch("a", *flags.split(), status=64).stderr
    assert queue.is_empty()


@pytest.mark.parametrize("limit", ["--rate=1/1h", "--by=job --group-rate=1/1h"])
@pytest.mark.parametrize("size", [1, 100_000])
def test_expired_jobs_use_none_of_a_rate(app, queue, limit, size):
    app.job("a")
    app.ctl("limit", "--queue=default", *limit.split())
    app.dispatch("a", "x={}", "--each", "--expires=1ms", feed=(b"x" * size + b"\n") * 3)
    timely = app.send("a")
    app.send("a")

    worker = app.worker()

    assert worker.wait_for("success")[0]["id"] == timely
    assert len(worker.logged("failed")) == 3
    worker.stop()
    assert sum(queue.counts()) == 1
