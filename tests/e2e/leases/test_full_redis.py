"""What workers write to a Redis that is over its maxmemory."""

import json
import random

import pytest

from support.queues import Counts
from support.waiting import eventually

LOUD = "head -c 3000 /dev/zero | tr '\\0' x; echo"
COUNT = 200
RECORDS = "queue-work:{default}:records"


@pytest.fixture
def fill_up(server):
    """Makes the server full, and returns a function that gives the bytes of its keys."""
    def start():
        server.client.config_set("maxmemory", 1)
        return lambda: sum(server.client.memory_usage(key, samples=0) or 0
                           for key in server.client.keys("*default*"))
    return start


def test_a_failure_keeps_its_payload_and_a_short_reason(app, queue, fill_up):
    app.job("loud", f"{LOUD}; exit 3")
    ids = [queue.push("loud", data={"n": n}) for n in range(COUNT)]
    stored_bytes = fill_up()

    app.drain("--quiet", "--concurrency=4")

    assert stored_bytes() < COUNT * 250
    assert app.failed_ids("--limit=0") == set(ids)
    record = app.show(ids[7])
    assert record["reason"] == "exit status 3 [details dropped: Redis was full]"
    assert b'"data":{"n":7}' in app.failed_payload(ids[7])
    assert "Redis was full" in app.ctl("show", ids[7]).stdout


def test_packed_payloads_come_back_byte_for_byte(app, queue, fill_up):
    app.job("bad", "exit 3")
    chance = random.Random(7)
    texts = {job_id: job_id * 3 + "".join(chance.choices('a1,."\\%é\0 ', k=size))
             for job_id, size in [("1", 0), ("a", 9), ("%d.", 90), ("2,", 400), ("large", 3000)]}
    payloads = {
        job_id: json.dumps({"uuid": job_id, "job": "bad", "data": text, "attempts": 0},
                           separators=(",", ":"), ensure_ascii=False).encode()
        for job_id, text in texts.items()}
    queue.push_raw(*payloads.values())
    fill_up()

    app.drain("--quiet")

    for job_id, payload in payloads.items():
        assert app.failed_payload(job_id).strip() == payload[:-2] + b"1}"


def test_packed_records_leave_one_by_one_and_free_their_memory(app, queue, server, fill_up):
    app.job("bad", "exit 3")
    ids = [queue.push("bad", data=f"secret{n}x") for n in range(COUNT)]
    stored_bytes = fill_up()
    app.drain("--quiet", "--concurrency=4")
    before = stored_bytes()

    app.ctl("forget", "--force", *ids[::2])

    assert stored_bytes() < before * 0.7
    packs = b"".join(server.client.hvals(RECORDS))
    assert b"101x" in packs and b"100x" not in packs
    assert app.failed_ids("--limit=0") == set(ids[1::2])

    server.client.config_set("maxmemory", 0)
    app.ctl("retry", "--all")

    assert sorted(queue.ready_data()) == sorted(f"secret{n}x" for n in range(1, COUNT, 2))
    assert not server.client.exists(RECORDS)


@pytest.mark.slow
def test_a_late_success_removes_a_packed_record(app, queue, server, ledger, gate, relay, fill_up):
    app.job("slow", f"note start; {gate}; note done")
    job_id = queue.push("slow")
    worker = app.worker(f"--redis={relay.url}", "--lease=1")
    ledger.wait_for("start")
    relay.refuse()
    fill_up()
    app.drain("--lease=1")
    assert "Redis was full" in app.show(job_id)["reason"]

    gate.open()
    ledger.wait_for("done")
    relay.restore()

    eventually(lambda: not server.client.exists(RECORDS))
    assert worker.stop().succeeded() == [job_id] and not app.failed_ids()


def test_a_packed_record_passes_to_laravel(laravel):
    app = laravel.as_home()
    laravel.sql("ALTER TABLE failed_jobs RENAME TO away")
    laravel.act("throw")
    client = laravel.queue.client
    client.config_set("maxmemory", 1)
    app.drain()
    laravel.sql("ALTER TABLE away RENAME TO failed_jobs")
    [record] = app.failed()
    assert "Redis was full" in record["reason"]
    client.delete("shop_database_queue-work:{default}:handover")

    app.drain()

    assert [row["uuid"] for row in laravel.failed_jobs()] == [record["id"]]


def test_doctor_names_the_jobs_that_fill_it(app, queue, fill_up):
    def advice():
        rows = app.ctl("doctor", "--json", status=1).rows
        [row] = (row for row in rows if row["check"] == "memory")
        return f"{row['problem']}: {row['remedy']}"

    app.job("bad", "exit 3")
    queue.fill(3, "bad")
    fill_up()
    assert "3 unfinished and 0 failed jobs: raise maxmemory, or add workers" in advice()
    app.drain("--quiet")
    assert "0 unfinished and 3 failed jobs: raise maxmemory, or delete failed" in advice()
    app.ctl("forget", "--all", "--force")
    assert "other large keys" in advice()


def test_the_advice_names_failed_jobs_too(app, new_server):
    server = new_server(flags=["--maxmemory", "1"])
    advice = app.dispatch(f"--redis={server.url}", "job", status=69).stderr
    assert "the failed ones" in advice and "queue-ctl forget" in advice


def test_a_retry_keeps_no_history_but_counts_its_exceptions(app, queue, server, fill_up):
    app.job("loud", f"{LOUD}; exit 3")
    job_id = queue.push("loud", maxExceptions=2)
    for _ in range(COUNT):
        queue.push("loud")
    stored_bytes = fill_up()

    app.work("--quiet", "--tries=9", "--backoff=1h", f"--max-jobs={COUNT + 1}", "--concurrency=4")

    assert queue.counts() == Counts(delayed=COUNT + 1)
    assert stored_bytes() < COUNT * 400
    [history] = server.client.keys("*:history:*")
    assert history.endswith(job_id.encode()) and server.client.ttl(history) > 0


@pytest.mark.parametrize("status", [0, 1])
def test_a_long_result_is_dropped_and_says_so(app, fill_up, status):
    app.job("loud", f"{LOUD}; exit {status}")
    app.job("quiet", "echo brief")
    loud, quiet = (app.send(name, "--keep-result=1h") for name in ("loud", "quiet"))
    fill_up()

    app.drain("--quiet")

    waiter = app.ctl("wait", loud, status=status)
    said = waiter.stdout + waiter.stderr
    assert "[dropped: Redis was full]" in said and "xxx" not in said
    assert app.ctl("wait", quiet).lines == ["brief"]
