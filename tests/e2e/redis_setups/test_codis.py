"""Codis, which moves keys between its groups while they are in use, and routes by the first."""

import pytest

from support.codis import Codis
from support.queues import Counts, Queue
from support.waiting import eventually

MAIL = "--queue={mail}"


@pytest.fixture
def codis(app, new_server, cleanup):
    codis = cleanup(Codis([new_server(), new_server()]))
    app.use(codis.url)
    return codis


@pytest.mark.parametrize("first_producer", ["dispatch", "another"])
def test_jobs_that_are_accepted_while_their_slot_moves_are_kept(app, codis, first_producer):
    old, new = (Queue(group.client, "{mail}") for group in codis.groups)
    if first_producer == "dispatch":
        app.send("send", MAIL, "--delay=1h")
    else:
        old.fill(1, due=2_000_000_000)

    codis.begin_move("{mail}", codis.groups[1])
    during = app.send("send", MAIL, "--delay=1h")
    codis.finish_moves()
    after = app.send("send", MAIL, "--delay=1h")

    assert new.counts() == Counts(delayed=3)
    assert {during, after} < {job["uuid"] for job, _ in new.delayed()}


def test_a_job_that_fails_while_its_slot_moves_keeps_its_record(app, codis, ledger, gate):
    app.job("broken", f"note start; {gate}; exit 1")
    job_id = app.send("broken", MAIL)
    worker = app.worker(MAIL)
    ledger.wait_for("start")

    codis.begin_move("{mail}", codis.groups[1])
    gate.open()
    eventually(lambda: worker.outcomes())
    codis.finish_moves()

    assert worker.outcomes() == [("failed", 1)]
    assert app.failed_ids() == {job_id}
    assert Queue(codis.groups[1].client, "{mail}").is_empty()


def test_a_worker_follows_queues_that_a_second_group_parts(app, codis):
    worker = app.worker("--queue={mail},{sms}", "--sleep=100ms", "--", "true")
    app.send("send", MAIL)
    worker.wait_for("success")

    codis.begin_move("{sms}", codis.groups[1])
    codis.finish_moves()
    job_id = app.send("send", "--queue={sms}")

    assert worker.wait_for("success", 2)[1]["id"] == job_id


def test_a_second_group_does_not_part_the_keys_of_a_queue_in_silence(app, codis):
    first, second = codis.groups
    job_id = app.send("send", "--queue=mail", "--delay=1h")
    worker = app.worker("--queue=mail", "--sleep=100ms", "--", "true")
    app.send("send", "--queue=mail")
    worker.wait_for("success")

    codis.begin_move("queues:mail:delayed", second)
    codis.finish_moves()
    Queue(second.client, "mail").make_due()

    eventually(lambda: "move the slots back" in worker.stdout)
    assert app.dispatch("send", "--queue=mail", "--delay=1h", status=69).stdout == ""

    codis.begin_move("queues:mail:delayed", first)
    codis.finish_moves()
    assert worker.wait_for("success", 2)[1]["id"] == job_id
