"""POST /v1/jobs."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.api import SPECIFICATION, TOKEN, Api
from support.queues import Counts, Queue
from support.waiting import TIMEOUT, eventually

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
ODD_DATA = b'{ "n": 1.10, "b": 123456789012345678901,\n "\\u0041": "\\u0000\xc3\xa9\\/", "n": 1e2 }'


def without_identity(payload):
    return {name: value for name, value in payload.items()
            if name not in ("uuid", "id", "createdAt")}


def test_a_job_is_the_one_that_dispatch_makes(app, api, queue):
    job_id = api.push("send", data={"to": "a"}, tries=3, backoff=[1, "5m"], timeout=1.5, delay="5m",
                      tag=["a,b", "c"], then=["x", "y"], catch="z", retry_until=4102444800)
    app.send("send", "to=a", "--tries=3", "--backoff=1,5m", "--timeout=1.5", "--delay=5m",
             "--tag=a,b", "--tag=c", "--then=x,y", "--catch=z", "--retry-until=4102444800",
             "--keep-result=1h")

    (ours, _), (theirs, _) = queue.delayed()
    assert ours.pop("byWildcard") is True
    assert ours["uuid"] == job_id and without_identity(ours) == without_identity(theirs)


def test_the_specification_names_every_option_of_a_job(app, api):
    section = re.search(r"Each job:\n(.*?)\n\n", app.dispatch("--help").stdout, re.S)[1]
    options = set(re.findall(r"(?m)^ {2,6}--([\w-]+)", section))

    assert set(SPECIFICATION["components"]["schemas"]["NewJob"]["properties"]) == (
        options | {"job", "data"})
    assert api.post({"job": "send", **dict.fromkeys(options)}).status == 201


def test_data_and_the_trace_reach_the_handler(app, api):
    app.job("echo", 'cat > data; echo "$TRACEPARENT"')
    job_id = api.post(b'{"job":"echo","data": %s }' % ODD_DATA, traceparent=TRACE).json()["id"]

    app.drain()

    assert (app.folder / "data").read_bytes() == ODD_DATA
    assert api.job(job_id)["result"] == TRACE


def test_an_array_keeps_each_jobs_own_options_and_its_order(api, server, queue):
    jobs = [{"job": "a", "delay": 60}, {"job": "b"}, {"job": "c", "queue": "mail"},
            {"job": "d", "unique_key": "k"}, {"job": "e", "delay": "1h"},
            {"job": "f", "unique_key": "k"}, {"job": "g"}]

    a, b, c, d, e, f, g = api.post(jobs).json()

    assert [job["uuid"] for job in queue.ready()] == [b["id"], d["id"], g["id"]]
    assert [(job["uuid"], round((due - server.now()) / 60)) for job, due in queue.delayed()] == [
        (a["id"], 1), (e["id"], 60)]
    assert [job["uuid"] for job in Queue(server.client, "mail").ready()] == [c["id"]]
    assert f == {"id": d["id"], "duplicate": True}
    assert api.post([]).json() == []


def test_a_long_array_of_costly_jobs_goes_in_several_calls_once_and_in_order(api, server, queue):
    jobs = [{"job": "a", "unique-key": f"{n % 999}"} for n in range(1000)]

    pushed = api.post(jobs, "k").json()

    assert len(server.client.keys("*:receipt:*")) == 2 and api.post(jobs, "k").json() == pushed
    assert [job["uuid"] for job in queue.ready()] == [job["id"] for job in pushed[:-1]]
    assert pushed[-1] == {**pushed[0], "duplicate": True}


def test_a_job_goes_to_the_front_or_takes_the_place_of_a_debounced_one(app, api, queue):
    theirs = app.send("a", "--unique-key=k", "--debounce=1h")
    ours = api.push("a", unique_key="k", debounce="1h", data=1)

    last, newer, first = api.post([
        {"job": "a"}, {"job": "a", "unique-key": "k", "debounce": "1h", "data": 2},
        {"job": "a", "front": True, "expires": "1h"}]).json()

    assert [job["uuid"] for job in queue.ready()] == [first["id"], last["id"]]
    assert {job["uuid"]: job["data"] for job, _ in queue.delayed()} == {theirs: {}, ours: 2}
    assert newer["id"] == ours and api.job(ours)["state"] == "delayed"


def test_a_bad_request_names_its_cause_and_pushes_nothing(api, server):
    for body, cause in [
        (b"", "JSON"), (b'{"job":"a"} x', "JSON"), (b'[{"job":"a"},', "JSON"), (b"7", "JSON"),
        (b'{"job":"a","data":"\xff"}', "JSON"), ({}, '"job" is missing'), ({"job": 5}, "string"),
        (b'{"job":"a","data":' + b"[" * 512 + b"]" * 512 + b"}", "JSON"),
        ({"job": ""}, "empty"), ({"job": "a", "dealy": 1}, '"dealy": a job has no such option'),
        ({"job": "a", "delay": "soon"}, '"delay"'), ({"job": "a", "delay": [1, 2]}, '"delay"'),
        ({"job": "a", "delay": 1, "at": 4102444800}, "not both"),
        ({"job": "a", "queue": "a:reserved"}, '"queue"'), ({"job": "a", "batch": "x"}, '"batch"'),
        ({"job": "a", "flow": {}}, '"flow"'), ({"job": "a", "then": [{}]}, '"then"'),
        ([{"job": "a"}, {"job": "a", "tries": -1}], 'index 1: "tries"'),
        ([{"job": "a"}] * 1001, "1000 jobs"),
        ([{"job": "a", "unique": True, "debounce": "1h"}] * 101, "100 debounced jobs"),
    ]:
        response = api.post(body)
        assert response.status == 400 and cause in response.json()["error"], body
    assert api.post({"job": "a"}, key="k" * 256).status == 400
    assert server.client.keys("*queues:*") == []


def test_a_body_past_the_limit_is_refused_before_it_is_read(api, queue):
    frame = b'{"job":"a","data":"%s"}'
    largest = frame % (b"x" * (2**20 - len(frame) + 2))
    assert api.post(largest).status == 201
    assert api.post(largest + b" ").status == api.post(largest * 8).status == 413

    with socket.create_connection(api.address, TIMEOUT) as client:
        client.sendall(f"POST /v1/jobs HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n"
                       "Content-Length: 99999999999\r\n\r\n".encode())
        head, body = client.makefile("rb").read().split(b"\r\n\r\n")
    assert head.startswith(b"HTTP/1.1 413") and "1048576 bytes" in json.loads(body)["error"]
    assert queue.counts() == Counts(ready=1)


@pytest.mark.parametrize("request_line, status", [
    ("PUT /v1/jobs HTTP/1.1", 405), ("GET /v1/queues HTTP/1.1", 404), ("nonsense", 400),
    ("POST /v1/jobs?queue=mail HTTP/1.1", 400),
])
def test_what_is_no_request_of_the_api_gets_json_too(api, request_line, status):
    with socket.create_connection(api.address, TIMEOUT) as client:
        client.sendall(f"{request_line}\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 0\r\n"
                       "Connection: close\r\n\r\n".encode())
        head, body = client.makefile("rb").read().split(b"\r\n\r\n")
    assert int(head.split()[1]) == status and json.loads(body)["error"]


def test_callers_share_calls_and_each_gets_its_own_id(api, server, queue):
    api.push("first")
    calls = server.client.info("commandstats")["cmdstat_rpush"]["calls"]
    clients = [api.begin("GET", "/v1/jobs/none") for _ in range(50)]
    for client in clients:
        client.getresponse().read()

    with api.frozen():
        for number, client in enumerate(clients):
            client.request("POST", "/v1/jobs", json.dumps({"job": "a", "data": number}).encode(),
                           {"Authorization": f"Bearer {TOKEN}"})
    ids = [api.finish(client, "POST").json()["id"] for client in clients]

    assert {job["uuid"]: job["data"] for job in queue.ready()[1:]} == dict(zip(ids, range(50)))
    assert server.client.info("commandstats")["cmdstat_rpush"]["calls"] - calls <= 10


def test_callers_with_keys_share_calls_even_with_their_own_repeats(api, server, queue):
    bodies = [{"job": "a", "data": number, **({"then": "b"} if number == 9 else {})}
              for number in range(20)]
    earlier = [api.post(body, str(body["data"])).json()["id"] for body in bodies[:10:3]]
    calls = server.client.info("commandstats")["cmdstat_rpush"]["calls"]
    clients = [api.begin("GET", "/v1/jobs/none") for _ in range(40)]
    for client in clients:
        client.getresponse().read()

    with api.frozen():
        for client, body in zip(clients, bodies * 2):
            client.request("POST", "/v1/jobs", json.dumps(body).encode(),
                           {"Authorization": f"Bearer {TOKEN}", "Idempotency-Key": body["data"]})
    ids = [api.finish(client, "POST").json()["id"] for client in clients]

    assert ids[:20] == ids[20:] and ids[:10:3] == earlier
    assert sorted((job["data"], job["uuid"]) for job in queue.ready()) == list(enumerate(ids[:20]))
    assert {api.job(each)["state"] for each in ids[:20]} == {"ready"}
    assert server.client.info("commandstats")["cmdstat_rpush"]["calls"] - calls <= 16


def test_a_repeated_key_gives_the_first_answer_even_after_the_job_has_run(app, api, queue):
    app.job("a")
    jobs = [{"job": "a", "unique": True}, {"job": "a", "queue": "b"}, {"job": "a", "unique": True}]
    with ThreadPoolExecutor(8) as callers:
        [answer] = {each.body for each in callers.map(lambda _: api.post(jobs, "k{1}"), range(8))}

    assert len(app.drain("--queue=default,b").succeeded()) == 2

    assert Api(app).post(jobs, "k{1}").body == answer and json.loads(answer)[2]["duplicate"]
    for other in (jobs[:2], {"job": "a", "queue": "elsewhere"}):
        assert api.post(other, "k{1}").status == 422
    assert queue.is_empty()


def test_a_key_is_remembered_for_the_stated_time(app, api, server):
    api.push("a", key="long")
    lives = [server.client.ttl(key) for key in server.client.keys("*6c6f6e67*")]
    assert len(lives) == 2 and all(86_000 < life <= 86_400 for life in lives)

    brief = Api(app, "--idempotency-time=50ms")
    first = brief.push("a", key="brief")
    eventually(lambda: brief.push("a", key="brief") != first)


def test_a_bad_request_does_not_use_up_its_key(api):
    assert api.post({"job": "a", "tries": "many"}, "k").status == 400
    assert api.post({"job": "a"}, "k").status == 201
