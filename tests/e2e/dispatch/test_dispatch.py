"""dispatch: one job from its arguments."""

import json
import time
import uuid

import pytest

from support.queues import Counts, Queue
from support.waiting import LONG

MAX_PAYLOAD = 64 << 20
YEAR_2099 = 4070908800


def test_a_job_is_written_in_laravels_format(app, queue, server):
    result = app.dispatch("send-invoice")

    [payload] = queue.ready()
    assert result.lines == [payload["uuid"]]
    assert result.stderr == ""
    assert uuid.UUID(payload["uuid"]).version == 4
    assert (payload["job"], payload["data"], payload["attempts"]) == ("send-invoice", {}, 0)
    assert payload["id"]
    assert [payload.get(name) for name in ("maxTries", "backoff", "timeout")] == [None] * 3
    assert server.client.lrange(queue.notify_key, 0, -1) == [b"1"]


def test_jobs_join_the_end_of_the_named_queue(app, server):
    ids = [app.send("--queue=snail:SendMessage", "send") for _ in range(3)]

    assert [job["uuid"] for job in Queue(server.client, "snail:SendMessage").ready()] == ids
    assert len(set(ids)) == 3


def test_pairs_hold_text_or_json(app, queue):
    app.send("send", "id:=42", "code=42", 'tags:=["a",null]', "url=a?b=c:=d", "empty=")

    assert queue.ready_data() == [
        {"id": 42, "code": "42", "tags": ["a", None], "url": "a?b=c:=d", "empty": ""}
    ]


def test_pairs_are_added_to_the_data(app, queue):
    app.send("send", '--data={"id":1}', "to=x")

    assert queue.ready_data() == [{"id": 1, "to": "x"}]


def test_data_comes_from_the_flag_a_file_or_stdin_as_written(app, queue):
    data = b'{"big":9007199254740993,"one":1.0,"list":[],"path":"a/b"}'
    (app.folder / "data.json").write_bytes(data + b"\n")
    (app.folder / "windows.json").write_bytes(b"\xef\xbb\xbf" + data + b"\r\n")

    app.send("report", b"--data=" + data)
    app.send("report", "--data=@data.json")
    app.send("report", "--data=@windows.json")
    app.send("report", "--data=-", feed=data)

    assert queue.ready_data() == [json.loads(data)] * 4
    assert all(b'"data":' + data in payload for payload in queue.ready_raw())


def test_a_jobs_own_settings_go_in_its_payload(app, queue):
    app.send(
        "report", "--tries=3", "--backoff=1,5,2m", "--timeout=1h", f"--retry-until={YEAR_2099}"
    )

    [payload] = queue.ready()
    assert (payload["maxTries"], payload["backoff"]) == (3, "1,5,120")
    assert (payload["timeout"], payload["retryUntil"]) == (3600, YEAR_2099)


@pytest.mark.parametrize(
    "delay, seconds", [("90", 90), ("2500ms", 2.5), ("5m", 300), ("2h", 7200), ("1d", 86400)]
)
def test_a_delayed_job_waits_in_the_delayed_set(app, queue, server, delay, seconds):
    before = server.now()
    app.send("report", f"--delay={delay}")
    after = server.now()

    [(payload, due)] = queue.delayed()
    assert before - 0.002 <= due - seconds <= after + 0.002
    assert "delay" not in payload
    assert queue.counts() == Counts(delayed=1)


@pytest.mark.parametrize(
    "instant", [YEAR_2099, "2099-01-01T00:00:00Z", "2099-01-01T01:00:00+01:00"]
)
def test_at_names_the_instant_when_a_job_is_due(app, queue, instant):
    app.send("report", f"--at={instant}")

    assert [due for _, due in queue.delayed()] == [YEAR_2099]


def test_a_terminal_is_told_the_queue(app, terminal):
    app.send("--queue=mail", "send", stderr=terminal.device)

    terminal.wait_for("mail")


def test_quiet_prints_nothing(app, queue, terminal):
    app.dispatch("--quiet", "send", **terminal.streams)

    assert terminal.text() == ""
    assert queue.counts() == Counts(ready=1)


@pytest.mark.parametrize("arguments, named", [
    ([], "job"),
    (["send", "--no-such-flag"], "no-such-flag"),
    (["send", "not-a-pair"], "not-a-pair"),
    (["send", "--delay=soon"], "soon"),
    (["send", "--delay=-1"], "delay"),
    (["send", "--tries=many"], "many"),
    (["send", "--backoff=1,,2"], "backoff"),
    (["send", "--at=someday"], "someday"),
    (["send", "--delay=1", f"--at={YEAR_2099}"], "--at"),
    (["send", "--lines", "--each"], "--each"),
    (["send", "--queue="], "queue"),
    (["send", "--queue=mail:delayed"], "delayed"),
    (["send", "--queue=mail:reserved"], "reserved"),
    (["send", "--queue=mail:notify"], "notify"),
])
def test_misuse_is_explained_and_queues_nothing(app, server, arguments, named):
    result = app.dispatch(*arguments, status=64)

    assert named in result.stderr
    assert result.stdout == ""
    assert server.leftovers() == []


@pytest.mark.parametrize("argument, cause", [
    (b'--data={"cut":', "JSON"),
    (b"--data={} {}", "JSON"),
    (b"id:=fortytwo", "JSON"),
    (b'--data="\xff"', "UTF-8"),
    (b"name=caf\xe9", "UTF-8"),
])
def test_bad_data_is_explained_and_queues_nothing(app, server, argument, cause):
    result = app.dispatch("send", argument, status=65)

    assert cause in result.stderr
    assert result.stdout == ""
    assert server.leftovers() == []


def test_a_missing_data_file_is_named(app, server):
    result = app.dispatch("send", "--data=@absent.json", status=65)

    assert "absent.json" in result.stderr
    assert server.leftovers() == []


def test_nesting_is_limited_and_what_is_accepted_runs(app, queue):
    def nested(depth):
        return "--data=" + "[" * depth + "]" * depth

    assert "512" in app.dispatch("deep", nested(513), status=65).stderr
    assert queue.is_empty()

    job_id = app.send("deep", nested(511))
    assert app.drain("--", "true").succeeded() == [job_id]


@pytest.mark.slow
def test_a_payload_may_come_close_to_the_size_limit(app, queue, ledger):
    size = MAX_PAYLOAD - 4096
    app.job("big", 'note done "$(wc -c)"')

    app.send("big", "--data=-", feed=b'"' + b"x" * (size - 2) + b'"', timeout=LONG)
    app.drain(timeout=LONG)

    assert ledger.details("done") == [str(size)]


@pytest.mark.slow
def test_the_time_that_a_large_job_takes_to_send_is_not_taken_for_silence(app, queue, relay):
    """Its last byte leaves within the 10 s that Redis has to answer, and the answer comes after."""
    app.send("small")  # So that Redis has the script, and the large job is sent once.
    relay.hold_up(b"needle", request_seconds=6, reply_seconds=6)

    data = b'"needle' + b"x" * (16 << 20) + b'"'
    app.send("big", "--data=-", f"--redis={relay.url}", feed=data, timeout=LONG)

    assert queue.counts() == Counts(ready=2)


def test_a_payload_past_the_size_limit_is_refused(app, server):
    data = b'"' + b"x" * (MAX_PAYLOAD - 10) + b'"'

    assert "64 MiB" in app.dispatch("big", "--data=-", feed=data, status=65).stderr
    assert server.leftovers() == []


@pytest.mark.parametrize("form", ["--data=-", "--lines", "--each"])
def test_endless_input_is_refused_at_the_size_limit(app, server, form):
    with open("/dev/zero", "rb") as endless:
        pair = ["text={}"] if form == "--each" else []
        result = app.dispatch("big", form, *pair, stdin=endless, status=65)

    assert "64 MiB" in result.stderr
    assert server.leftovers() == []


def test_a_key_of_the_wrong_type_is_left_alone(app, queue, server):
    server.client.set(queue.ready_key, "not a list")

    result = app.dispatch("send", status=69)

    assert result.stdout == ""
    assert server.leftovers() == [queue.ready_key.encode()]


def test_a_lost_reply_is_reported_as_unknown_and_not_repeated(app, queue, relay):
    relay.lose_reply_to("send-invoice")

    result = app.dispatch(f"--redis={relay.url}", "send-invoice", status=75)

    [payload] = queue.ready()
    assert payload["uuid"] in result.stderr
    assert result.stdout == ""


def test_a_delayed_job_runs_once_it_is_due_and_not_before(app, ledger):
    app.job("report", 'note done "$(date +%s.%N)"')
    sent = time.time()
    app.send("report", "--delay=1")

    app.drain()

    [ran] = ledger.details("done")
    assert float(ran) >= sent + 0.99
