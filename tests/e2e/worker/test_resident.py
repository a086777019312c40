"""Resident handlers: the conversation on descriptor 3, and how many handlers there are."""

import json
import os
import signal

import pytest

from support import procfs
from support.paths import NO_OP_HANDLER
from support.queues import Counts
from support.waiting import eventually, throughout


def push(queue, count):
    queue.fill(count)
    return [str(number) for number in range(count)]


def id_of(job):
    return job["payload"]["uuid"]


def test_a_job_arrives_on_one_line_as_it_waited(app, queue, server, puppets):
    payload = b'{"uuid":"a","job":"send","data":{"n":1.0,"path":"a/b"},"attempts":0,"extra":[]}'
    queue.push_raw(payload)
    worker = app.worker(*puppets.handler)
    handler = puppets.next()

    line = handler.read_line()
    tag = json.loads(line)["tag"]
    assert line == b'{"tag":%d,"queue":"default","attempt":1,"payload":%s}' % (tag, payload)
    handler.say(f"done {tag} the result")

    assert worker.wait_for("success")[0]["id"] == "a"
    worker.signal(signal.SIGTERM)
    handler.retire()
    worker.finish()
    assert server.leftovers() == []


def test_error_uses_a_try_and_the_handler_stays(app, queue, puppets):
    queue.push("send")
    worker = app.worker("--tries=2", *puppets.handler)
    handler = puppets.next()

    first = handler.take()
    handler.answer(first, "error", "no route to host")
    second = handler.take()
    handler.answer(second, "error", "still no route")

    assert (second["attempt"], second["payload"]["attempts"]) == (2, 1)
    assert "lease" not in second["payload"]
    assert second["tag"] != first["tag"]
    worker.wait_for("failed")
    record = app.show(eventually(app.failed)[0]["id"])
    assert [each["cause"] for each in record["attempts"]] == ["no route to host", "still no route"]


def test_fail_leaves_no_more_tries(app, queue, puppets):
    queue.push("send")
    worker = app.worker("--tries=5", *puppets.handler)
    handler = puppets.next()

    handler.answer(handler.take(), "fail", "no such user")

    assert eventually(app.failed)[0]["reason"] == "no such user"
    assert worker.wait_for("failed")[0]["attempts"] == 1
    assert queue.is_empty()


def test_release_uses_no_try(app, queue, puppets):
    queue.push("send")
    worker = app.worker("--tries=1", *puppets.handler)
    handler = puppets.next()

    for answer in (["release", "0"], ["release", "0"], ["done"]):
        job = handler.take()
        assert job["attempt"] == 1
        handler.answer(job, *answer)

    worker.wait_for("success")
    assert worker.outcomes() == [("released", 1), ("released", 1), ("success", 1)]


def test_retry_uses_a_try(app, queue, puppets):
    job_id = queue.push("send")
    app.worker("--tries=2", *puppets.handler)
    handler = puppets.next()

    for attempt in (1, 2):
        job = handler.take()
        assert job["attempt"] == attempt
        handler.answer(job, "retry", "0")

    assert eventually(app.failed_ids) == {job_id}


@pytest.mark.parametrize("verb", ["release", "retry"])
def test_a_handlers_delay_wins_over_the_backoff(app, queue, server, puppets, verb):
    queue.push("send")
    app.worker("--tries=2", "--backoff=5", *puppets.handler)
    handler = puppets.next()
    before = server.now()

    handler.answer(handler.take(), verb, "600")

    [(_, due)] = eventually(queue.delayed)
    assert before - 0.002 <= due - 600 <= server.now() + 0.002


def test_progress_and_output_leave_the_job_running(app, queue, puppets):
    job_id = queue.push("send")
    worker = app.worker(*puppets.handler)
    handler = puppets.next()
    job = handler.take()

    handler.answer(job, "progress", "50 half way")
    handler.print(f"done {job['tag']}")

    [row] = worker.wait_for("output")
    assert (row["id"], row["message"]) == (job_id, f"done {job['tag']}")
    assert queue.counts() == Counts(reserved=1)
    handler.answer(job)
    worker.wait_for("success")
    assert worker.outcomes() == [("success", 1)]


@pytest.mark.parametrize("line", ["finished 1", "done", "done 999999", "release {tag} soon"])
def test_a_line_outside_the_protocol_is_reported_and_completes_nothing(app, queue, puppets, line):
    queue.push("send")
    worker = app.worker(*puppets.handler)
    handler = puppets.next()
    job = handler.take()
    line = line.format(tag=job["tag"])

    handler.say(line)

    eventually(lambda: any(line in row.get("message", "") for row in worker.rows[1:]))
    handler.answer(job, "progress", "50")  # Once this is logged, the line has had all its effect.
    worker.wait_for("progress")
    assert worker.outcomes() == []
    assert queue.counts() == Counts(reserved=1)

    handler.answer(job)
    worker.wait_for("success")
    assert worker.outcomes() == [("success", 1)]


def test_nothing_is_reserved_until_a_handler_is_ready(app, queue, puppets):
    queue.push("send")
    app.worker(*puppets.handler)
    handler = puppets.next(greeting="")

    throughout(0.5, lambda: queue.counts() == Counts(ready=1))

    handler.say("ready")
    assert handler.take()["attempt"] == 1


@pytest.mark.parametrize("greeting", ["ready 3", "ready 50"])
def test_a_handler_holds_as_many_jobs_as_it_and_the_worker_allow(app, queue, puppets, greeting):
    ids = push(queue, 5)
    worker = app.worker("--concurrency=3", *puppets.handler)
    handler = puppets.next(greeting)

    jobs = [handler.take() for _ in range(3)]
    throughout(0.3, lambda: queue.counts() == Counts(ready=2, reserved=3))
    handler.answer(jobs[2])
    jobs.append(handler.take())

    assert [id_of(job) for job in jobs] == ids[:4]
    assert worker.wait_for("success")[0]["id"] == ids[2]


def test_ready_zero_asks_for_no_more(app, queue, puppets):
    ids = push(queue, 2)
    worker = app.worker(*puppets.handler)
    first = puppets.next()
    job = first.take()

    first.say("ready 0")
    first.answer(job)
    first.retire()

    second = puppets.next()
    second.answer(second.take())
    worker.wait_for("success", 2)
    assert worker.succeeded() == ids


def test_a_job_that_was_never_read_uses_no_try(app, queue, puppets):
    read, unread = push(queue, 2)
    worker = app.worker("--tries=1", "--concurrency=2", *puppets.handler)
    first = puppets.next("ready 2")
    assert id_of(first.take()) == read
    eventually(first.has_input)

    first.exit(3)

    second = puppets.next("ready 2")
    job = second.take()
    assert (id_of(job), job["attempt"]) == (unread, 1)
    second.answer(job)
    worker.wait_for("success")
    [row] = app.failed()
    assert row["id"] == read and "exit status 3" in row["reason"]


def test_exiting_without_an_answer_is_no_success(app, queue, puppets):
    queue.push("send")
    app.worker(*puppets.handler)
    handler = puppets.next()
    handler.take()

    handler.exit(0)

    assert "exit" in eventually(app.failed)[0]["reason"]


def test_an_answer_just_before_exit_counts(app, queue):
    handler = app.script("once.sh", """
        echo ready >&3
        read -r line <&3 || exit
        tag=${line%%,*}
        echo "done ${tag#*:}" >&3
    """)
    ids = push(queue, 5)

    assert sorted(app.drain("--resident", "--", handler).succeeded()) == ids


def test_a_handler_that_cannot_boot_costs_no_job_a_try(app, queue, ledger):
    handler = app.script("broken.sh", "note boot; echo 'no database' >&2; exit 3")
    queue.push("send")
    worker = app.worker("--resident", "--", handler)

    ledger.wait_for("boot", 2)
    throughout(1, lambda: len(ledger.events()) < 20)

    assert [job["attempts"] for job in queue.ready()] == [0]
    assert "no database" in worker.stdout and "exit status 3" in worker.stdout


def test_a_timeout_among_several_jobs_lets_the_rest_finish(app, queue, puppets):
    stuck = queue.push("stuck", timeout=1)
    neighbour = queue.push("fine")
    worker = app.worker("--concurrency=2", *puppets.handler)
    handler = puppets.next("ready 3")
    jobs = {id_of(job): job for job in (handler.take(), handler.take())}

    throughout(2.5, lambda: procfs.is_alive(handler.pid) and queue.counts() == Counts(reserved=2))
    later = queue.push("later")
    handler.answer(jobs[neighbour])

    eventually(lambda: procfs.all_gone(handler.pid))
    replacement = puppets.next()
    job = replacement.take()
    assert (id_of(job), job["attempt"]) == (later, 1)
    [row] = eventually(app.failed)
    assert row["id"] == stuck and "timed out after 1s" in row["reason"]
    assert worker.succeeded() == [neighbour]


def test_jobs_that_died_together_are_retried_apart(app, queue, puppets):
    push(queue, 4)
    app.worker("--concurrency=4", "--tries=2", "--backoff=600", *puppets.handler)
    handler = puppets.next("ready 4")
    for _ in range(4):
        handler.take()

    os.kill(handler.pid, signal.SIGKILL)

    eventually(lambda: queue.counts() == Counts(delayed=4))
    due = [score for _, score in queue.delayed()]
    assert all(later - earlier > 0.01 for earlier, later in zip(due, due[1:]))


def test_handlers_start_for_a_backlog_up_to_the_concurrency(app, queue, puppets):
    app.worker("--concurrency=3", *puppets.handler)
    handlers = [puppets.next()]
    throughout(0.5, lambda: not puppets.another_started())

    ids = push(queue, 5)
    handlers += [puppets.next(), puppets.next()]

    assert sorted(id_of(handler.take()) for handler in handlers) == ids[:3]
    throughout(0.5, lambda: not puppets.another_started())
    assert queue.counts() == Counts(ready=2, reserved=3)


@pytest.mark.slow
@pytest.mark.parametrize("minimum", [0, 2])
def test_idle_handlers_retire_down_to_the_minimum(app, queue, ledger, gate, minimum):
    handler = app.script("handler.sh", f"""
        echo ready >&3
        while read -r line <&3; do
            note start; {gate}
            tag=${{line%%,*}}
            echo "done ${{tag#*:}}" >&3
        done
    """)
    push(queue, 3)
    worker = app.worker("--concurrency=3", f"--min-handlers={minimum}", "--resident", "--", handler)
    ledger.wait_for("start", 3)
    gate.open()

    def alive():
        return sum(procfs.is_alive(entry.pid) for entry in ledger.entries("start"))

    eventually(lambda: alive() == minimum, timeout=60)
    throughout(1, lambda: alive() == minimum)
    queue.push("later")
    worker.wait_for("success", 4)


def test_with_no_minimum_nothing_starts_before_there_is_work(app, queue, puppets):
    app.worker("--min-handlers=0", *puppets.handler)
    throughout(1, lambda: not puppets.another_started())

    job_id = queue.push("send")

    assert id_of(puppets.next().take()) == job_id


def test_a_large_job_reaches_a_resident_handler(app, queue):
    job_id = queue.push("big", data="x" * (10 << 20))

    assert app.drain(*NO_OP_HANDLER).succeeded() == [job_id]


def test_output_behind_a_failure_leaves_the_answers_after_it_whole(app, queue, gate, ledger):
    push(queue, 2)
    handler = app.script("handler", f"""
        echo 'ready 2' >&3; read -r first <&3; read -r second <&3; note start; {gate}
        for job in "$first" "$second"; do job=${{job%%,*}}; echo "fail ${{job#*:}} no" >&3; done
        printf '%0200d\\n' 0; note said
        cat <&3
    """)
    worker = app.worker("--concurrency=2", "--resident", "--", handler)
    ledger.wait_for("start")

    worker.signal(signal.SIGSTOP)  # So that it finds both answers and the output waiting.
    gate.open()
    ledger.wait_for("said")
    worker.signal(signal.SIGCONT)
    assert [row["message"] for row in worker.wait_for("failed", 2)] == ["no", "no"]
