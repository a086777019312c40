"""Payloads from any producer: odd ones run, unreadable ones are kept, and data never changes."""

import json

import pytest

from support import procfs
from support.paths import NO_OP_HANDLER
from support.queues import Counts
from support.waiting import eventually

UNREADABLE = [
    b"",
    b'{"uuid":"cut","job":"good","data":{"a":',
    b"42",
    b"[]",
    b'{"attempts":"a"}',
    b'{"id":"x"}',
    b"[" * 2000 + b"]" * 2000,
    b'{"job":"good","data":{},"attempts":"a"}',
    b'{"job":"good","data":[,"attempts":0}',
    b'{"job":"good","data":{},"attempts":0} trailing',
    b'\xff\x00\xfe not JSON, "attempts":0}',
    b'{"job":"a","attempts":999999999999999999}',  # One more would be too long a number.
]
FRAGILE_DATA = (
    '{"big":9007199254740993,"one":1.0,"list":[],"map":{},"path":"a/b","attempts":7}'
)
DATA = '{"attempts":7,"lease":"mine"}'
ODD = {
    "no attempts": '{"uuid":"a","job":"odd","data":%s}',
    "attempts first": '{"attempts":0,"uuid":"a","job":"odd","data":%s}',
    "spaces": ' { "uuid" : "a" , "job" : "odd" , "data" : %s , "attempts" : 0 } ',
    "attempts between objects":
        '{"uuid":"a","job":"odd","data":%s,"attempts":0,"context":{"x":1,"attempts":9}}',
    "attempts inside a string":
        '{"uuid":"a","job":"odd","data":%s,"attempts":0,"note":",\\"attempts\\":5}"}',
    "escaped names": '{"uuid":"a","j\\u006fb":"odd","data":%s,"\\u0061ttempts":0}',
    "pretty-printed":
        '{\r\n  "uuid": "a",\r\n  "job": "odd",\r\n  "data": %s,\r\n  "attempts": 0\r\n}\r\n',
}


@pytest.mark.parametrize("way", [("--", "true"), ("--concurrency=50", *NO_OP_HANDLER)])
def test_unreadable_payloads_are_kept_byte_for_byte_and_hold_nothing_up(app, queue, way):
    good = []
    for payload in UNREADABLE:
        queue.push_raw(payload)
        good.append(queue.push("good"))

    worker = app.drain("--tries=3", *way)

    assert sorted(worker.succeeded()) == sorted(good)
    failed = app.failed()
    assert sorted(app.failed_payload(row["id"]) for row in failed) == sorted(UNREADABLE)
    assert all(row["reason"].startswith("unreadable payload: ") for row in failed)
    assert queue.is_empty()


def test_identical_unreadable_payloads_are_all_kept(app, queue):
    queue.push_raw(*[b"not JSON"] * 3)

    app.drain("--concurrency=3", "--", "true")

    assert [app.failed_payload(job_id) for job_id in app.failed_ids()] == [b"not JSON"] * 3


@pytest.mark.parametrize("shape", ODD)
def test_an_odd_payload_counts_its_attempts_and_keeps_the_rest(app, queue, ledger, shape):
    payload = ODD[shape] % DATA
    app.job("odd", 'note start "$(cat)"; exit 1')
    queue.push_raw(payload)

    app.drain("--tries=3")

    assert ledger.attempts("start") == [1, 2, 3]
    assert ledger.details("start") == [DATA] * 3
    app.ctl("retry", "a")
    assert [{"attempts": 0, **job} for job in queue.ready()] == [
        {"attempts": 0, **json.loads(payload)}
    ]


@pytest.mark.parametrize("shape", ODD)
def test_an_odd_payload_is_reserved_as_laravel_expects(app, queue, puppets, shape):
    payload = json.loads(ODD[shape] % DATA)
    queue.push_raw(ODD[shape] % DATA)
    app.worker(*puppets.handler)

    job = puppets.next().take()

    assert {"attempts": 0, **job["payload"]} == {"attempts": 0, **payload}
    [(reserved, _)] = queue.reserved()
    assert reserved.pop("lease")
    assert reserved == {**payload, "attempts": 1}


def test_data_is_the_same_after_a_retry_a_lost_worker_and_a_retry_by_hand(app, ledger, gate):
    app.job("exact", f"""
        note start "$(cat)"
        [ -e mended ] && exit
        [ "$JOB_ATTEMPT" = 2 ] && {gate}
        exit 1
    """)
    job_id = app.send("exact", f"--data={FRAGILE_DATA}", "--tries=3")
    victim = app.worker("--lease=2")
    ledger.wait_for("start", 2)
    victim.kill()
    app.drain()

    (app.folder / "mended").touch()
    app.ctl("retry", job_id)
    app.drain()

    assert ledger.attempts("start") == [1, 2, 3, 1]
    assert ledger.details("start") == [FRAGILE_DATA] * 4


@pytest.mark.parametrize("data", ['""', '"text"', "null", "[1, 2]", "1e400"])
def test_data_may_be_any_json(app, queue, ledger, data):
    app.job("any", 'note done "$(cat)"')
    queue.push_raw('{"job":"any","data":%s,"attempts":0}' % data)

    app.drain()

    assert ledger.details("done") == [data]


def test_the_id_is_the_uuid_else_the_id_else_made_up(app, queue, ledger):
    app.job("any", 'note start; [ "$JOB_ATTEMPT" = 2 ]')
    queue.push_raw(
        '{"id":"second","uuid":"first","job":"any","data":{},"attempts":0}',
        '{"id":"second","job":"any","data":{},"attempts":0}',
        '{"job":"any","data":{},"attempts":0}',
    )

    app.drain("--tries=2")

    first, second, made = ledger.ids("start")[:3]
    assert (first, second) == ("first", "second")
    assert made
    assert sorted(ledger.ids("start")) == sorted([first, second, made] * 2)


def test_identical_payloads_wait_out_their_backoff_apart(app, queue, ledger):
    app.job("twin", '[ "$JOB_ATTEMPT" = 2 ] && note done')
    queue.push_raw(*['{"uuid":"twin","job":"twin","data":{},"attempts":0}'] * 2)

    app.work("--stop-when-empty", "--concurrency=2", "--tries=2", "--backoff=600")
    assert queue.counts() == Counts(delayed=2)

    queue.make_due()
    app.drain("--tries=2")
    assert ledger.ids("done") == ["twin", "twin"]


def test_identical_payloads_both_complete_when_one_worker_is_killed(app, queue, ledger, gate):
    app.held_job("twin", gate)
    queue.push_raw(*['{"uuid":"twin","job":"twin","data":{},"attempts":0}'] * 2)
    victim, _ = (app.worker("--tries=2", "--lease=2") for _ in range(2))
    ledger.wait_for("start", 2)
    assert queue.counts() == Counts(reserved=2)

    victim.kill()
    eventually(lambda: any(procfs.all_gone(entry.pid) for entry in ledger.entries("start")))
    gate.open()

    ledger.wait_for("done", 2)
    eventually(queue.is_empty)
    assert ledger.attempts("done") == [1, 2]
