"""--debounce."""

import random

import pytest

from support.laravel import RECORD
from support.waiting import eventually

KEY = "--unique-key=k"


def push(app, number, *flags, wait="1ms"):
    return app.send("a", f"n={number}", KEY, f"--debounce={wait}", *flags)


def outputs(*workers):
    return [row["message"] for worker in workers for row in worker.logged("output")]


def has_blocked_job(server):
    waiting = server.client.hget("queue-work:{default}:flows", "d:k")
    return waiting and waiting.endswith(b" blocked")


def make_ready(queue):
    for payload in queue.client.zrange(queue.delayed_key, 0, -1):
        queue.client.zrem(queue.delayed_key, payload)
        queue.push_raw(payload)


def test_the_newest_data_wins_and_the_start_moves_back(app, queue, server):
    app.job("a", 'echo "$JOB_DATA_n"')
    first = push(app, 1, wait="1h")
    [(_, first_due)] = queue.delayed()

    assert push(app, 2, wait="1h") == first

    [(job, due)] = queue.delayed()
    assert (job["data"], job["uuid"], job["id"]) == ({"n": "2"}, first, first)
    assert due > first_due
    assert app.send("a", KEY) == first
    queue.make_due()
    assert push(app, 3) and outputs(app.drain()) == ["3"]
    assert server.leftovers() == []


def test_a_job_that_is_ready_behind_others_is_replaced_too(app, queue, server):
    app.job("a", 'echo "$JOB_DATA_n"')
    for number in range(3):
        push(app, number)
        make_ready(queue)
    queue.client.lmove(queue.ready_key, queue.ready_key)  # The oldest now comes after the newest.

    assert outputs(app.drain("--concurrency=1")) == ["2"]
    assert app.failed() == [] and server.leftovers() == []


def test_a_replaced_job_does_not_fail_by_its_expiry(app, queue, server):
    app.job("a")
    for number in range(2):
        last = push(app, number, "--expires=2ms")
        make_ready(queue)
    eventually(lambda: server.now() > queue.ready()[-1]["startBy"] + 0.001)

    assert [row["id"] for row in app.drain().logged("failed", "success")] == [last]
    assert app.failed_ids() == {last}


@pytest.mark.parametrize("ending", ["true", "false"])
def test_pushes_during_the_run_give_one_more_run_after_it(app, server, gate, ledger, ending):
    app.job("a", f'note start; echo "start $JOB_DATA_n"; {gate}; echo end; {ending}')
    first = push(app, 1)
    worker = app.worker("--concurrency=4")
    ledger.wait_for("start")

    for number in (2, 3, 4):
        assert push(app, number) != first
        eventually(lambda: has_blocked_job(server))
    gate.open()

    worker.wait_for("success" if ending == "true" else "failed", 2)
    assert outputs(worker) == ["start 1", "end", "start 4", "end"]
    assert [attempt for _, attempt in worker.outcomes()] == [1, 1]


def test_the_end_of_a_run_makes_the_blocked_job_due(app, queue, server, gate, ledger):
    app.held_job("a", gate)
    first = push(app, 1)
    worker = app.worker("--concurrency=2")
    ledger.wait_for("start")
    push(app, 2)
    eventually(lambda: has_blocked_job(server))
    app.ctl("pause")

    app.ctl("cancel", "--force", first)

    now = server.client.time()[0] + 1
    assert queue.counts().reserved == 0 and all(due <= now for _, due in queue.delayed())
    assert worker.succeeded() == []


@pytest.mark.parametrize("tries", [1, 2])
def test_nothing_is_lost_with_a_worker(app, server, gate, ledger, tries):
    app.job("a", f'note start; {gate}; echo "$JOB_DATA_n"')
    first = push(app, 1, f"--tries={tries}")
    doomed = app.worker("--lease=1s")
    ledger.wait_for("start")
    push(app, 2)

    doomed.popen.kill()
    doomed.popen.wait()
    gate.open()

    assert outputs(app.drain("--lease=1s", "--concurrency=2")) == ["1", "2"][-tries:]
    assert app.failed_ids() == ({first} if tries == 1 else set())


def test_a_blocked_job_holds_up_no_ordered_group(app, queue, gate, ledger):
    app.job("a", f'note start; {gate}; echo "a $JOB_DATA_n"')
    app.job("b", 'echo "b $JOB_DATA_n"')
    app.ctl("limit", "--queue=default", "--by=group", "--ordered")
    push(app, 1, "--then=b")
    worker = app.worker("--concurrency=2")
    ledger.wait_for("start")
    push(app, 2, "--then=b")
    eventually(lambda: queue.delayed() and queue.delayed()[0][1] >= 2 ** 52)

    gate.open()

    worker.wait_for("success", 4)
    assert outputs(worker) == ["a 1", "b 1", "a 2", "b 2"]


def test_the_next_run_waits_for_the_whole_chain(app, queue, server):
    app.job("a", 'echo "a $JOB_DATA_n"')
    app.job("b", 'echo "b $JOB_DATA_n"')
    push(app, 1, "--then=b")
    make_ready(queue)
    app.work("--once")
    push(app, 2, "--then=b")
    make_ready(queue)
    queue.client.lmove(queue.ready_key, queue.ready_key)

    assert outputs(app.drain("--concurrency=1")) == ["b 1", "a 2", "b 2"]
    assert server.leftovers() == []


def test_a_run_that_left_unreported_holds_up_no_other(app, queue):
    app.job("a", 'echo "$JOB_DATA_n"')
    app.send("a", KEY)
    push(app, 2)
    queue.client.lpop(queue.ready_key)

    assert outputs(app.drain()) == ["2"]


def test_a_waiter_gets_the_result_of_the_job_that_replaced_its_own(app, queue):
    app.job("a", 'echo "$JOB_DATA_n"')
    waiter = app.start("dispatch", "a", "n=1", KEY, "--debounce=1h", "--wait")
    eventually(queue.delayed)
    push(app, 2)

    app.drain()

    assert waiter.finish().lines == ["2"]


def test_lines_are_debounced_by_their_own_keys(app, queue):
    feed = "".join(f"{folder}/{name}\n" for folder in range(3) for name in range(150)).encode()
    flags = ("--each", "--unique-key={/}", "--debounce=1h")

    ids = app.dispatch("a", "path={}", *flags, feed=feed).lines

    assert [job["data"]["path"] for job, _ in queue.delayed()] == [f"2/{n}" for n in range(150)]
    assert ids == ids[:150] * 3


def test_a_scheduled_job_replaces_the_one_that_waits(schedule, queue):
    schedule.write(t={"cron": "@yearly", "job": "a", "unique": True, "debounce": "1h"})
    schedule.test("t")
    [(_, first_due)] = queue.delayed()

    schedule.test("t")

    [(_, due)] = queue.delayed()
    assert due > first_due


@pytest.mark.parametrize("flags", [
    ["--debounce=1s"], [KEY, "--debounce=0"], [KEY, "--debounce=1s", "--delay=1s"],
    ["--unique", "--debounce=1s", "--each", "--batch", "x={}"],
])
def test_what_cannot_be_debounced_is_refused(app, queue, flags):
    assert "debounce" in app.dispatch("a", *flags, feed=b"1\n", status=64).stderr
    assert queue.is_empty()


@pytest.mark.parametrize("flags", [[], ["--group=g"]])
def test_racing_pushes_never_overlap_and_the_last_one_runs(app, queue, server, flags):
    app.job("a", 'mkdir lock || exit; sleep 0.02; echo "$JOB_DATA_n" >> ran; rmdir lock')
    workers = [app.worker("--concurrency=3") for _ in range(2)]
    draw = random.Random(1)

    for number in range(80):
        push(app, number, *flags, wait=f"{draw.randint(1, 15)}ms")

    eventually(queue.is_empty)
    ran = [int(line) for line in (app.folder / "ran").read_text().split()]
    assert ran == sorted(set(ran)) and ran[-1] == 79
    assert not any(worker.logged("failed") for worker in workers)
    assert not server.client.exists("queue-work:{default}:flows")


def test_a_stock_worker_runs_the_newest_job(laravel):
    app = laravel.as_home()
    flags = (KEY, "--debounce=1h", "--expires=2h", "--backoff=1s..1m", "--tag=t", "--group=g")
    for number in (1, 2):
        app.send(RECORD, f"n:={number}", *flags)
    assert [job["data"] for job, _ in laravel.queue.delayed()] == [{"n": 2}]
    laravel.queue.make_due()

    laravel.drain()

    assert laravel.queue.is_empty() and laravel.failed_jobs() == []
