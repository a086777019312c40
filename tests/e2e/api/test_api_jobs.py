"""GET and DELETE /v1/jobs/ID."""

from support.api import Api
from support.queues import Counts
from support.waiting import eventually


def reaches(api, job_id, **wanted):
    return eventually(lambda: wanted.items() <= api.job(job_id).items())


def test_a_job_is_followed_to_its_result(app, api, gate):
    app.job("slow", f"echo 'progress 40 page 2' >&3; {gate}; printf 'one\\ntwo\\n'")
    job_id, later = api.push("slow"), api.push("slow", delay="1h")
    assert api.job(job_id, wait="20ms") == {"id": job_id, "queue": "default", "state": "ready"}
    assert api.job(later)["state"] == "delayed"

    app.worker()
    reaches(api, job_id, state="running", attempt=1, progress=40, note="page 2")
    waiter = api.begin("GET", f"/v1/jobs/{job_id}?wait=5m")
    gate.open()

    done = {"id": job_id, "queue": "default", "state": "done", "result": "one\ntwo"}
    assert api.finish(waiter, "GET").json() == api.job(job_id) == done
    assert api.ask("DELETE", job_id).json()["state"] == "done"


def test_a_failure_has_its_cause_and_a_retry_is_delayed(app, api):
    app.job("broken", "echo 'no such file'; exit 3")
    failing, retried = api.push("broken", queue="b"), api.push("broken", tries=2, backoff="1h")
    app.worker("--queue=default,b")

    job = api.job(failing, queue="b", wait="30s")
    assert job["state"] == "failed"
    assert (job["reason"], job["output"]) == ("exit status 3", "no such file")
    reaches(api, retried, state="delayed")


def test_a_job_that_expired_says_so(app, api):
    app.job("a")
    job_id = api.push("a", expires="1ms")
    app.worker()
    assert "expire" in api.job(job_id, wait="30s")["reason"]


def test_a_chain_goes_by_its_first_id(app, api, gate):
    app.job("first", "echo 20")
    app.job("second", f"echo 'progress 70' >&3; {gate}; echo $((JOB_RESULT + 1))")
    job_id = api.push("first", then="second")
    app.worker()

    reaches(api, job_id, state="running", progress=70)
    gate.open()
    assert api.job(job_id, wait="30s")["result"] == "21"


def test_a_result_goes_after_its_time(app, api):
    app.job("a")
    job_id = api.push("a", keep_result="50ms")
    app.drain()
    eventually(lambda: api.ask("GET", job_id).status == 404)


def test_bad_parameters_are_refused(api):
    job_id = api.push("a")
    for parameters in ({"wait": "soon"}, {"wait": "301"}, {"queue": ""}, {"wiat": "1s"}):
        response = api.ask("GET", job_id, **parameters)
        assert response.status == 400 and next(iter(parameters)) in response.json()["error"]


def test_the_cost_does_not_grow_with_the_queue(app, server, queue):
    api = Api(app, "--queue=default")
    queue.fill(20_000)
    job_id = api.push("a")
    api.job(job_id)  # To connect.
    queue.fill(20_000, first=20_000)
    before = server.client.info("stats")["total_commands_processed"]

    assert api.job(job_id)["state"] == "ready"
    assert server.client.info("stats")["total_commands_processed"] - before < 30

    assert api.ask("DELETE", job_id).status == 200 and queue.counts() == Counts(ready=40_000)


def test_cancelling_ends_a_job_wherever_it_is(app, api, queue, gate, ledger):
    app.held_job("held", gate)
    ids = [api.push("held"), api.push("held", then="held"), api.push("held", delay="1h")]
    worker = app.worker("--concurrency=1")
    reaches(api, ids[0], state="running")
    waiter = api.begin("GET", f"/v1/jobs/{ids[0]}?wait=5m")

    for job_id in ids[::-1] * 2:
        assert api.ask("DELETE", job_id).json()["state"] == "cancelled"

    assert api.finish(waiter, "GET").json()["state"] == "cancelled"
    worker.wait_for("lost")
    assert queue.is_empty()


def test_cancelling_finds_that_a_stock_worker_took_the_job(api, server, queue):
    job_id = api.push("a")
    server.client.lpop(queue.ready_key)

    assert api.ask("DELETE", job_id).status == 409 and api.job(job_id)["state"] == "lost"


def test_a_crowd_that_waits_holds_up_no_push_and_is_answered_at_the_stop(api, cleanup):
    job_id = api.push("a")
    crowd = [cleanup(api.begin("GET", f"/v1/jobs/{job_id}?wait=5m")) for _ in range(768)]
    eventually(lambda: api.ask("GET", job_id, wait="1ms").status == 503)

    api.push("a")
    assert api.job(job_id)["state"] == "ready"
    for gone in crowd[100:]:
        gone.close()
    eventually(lambda: api.ask("GET", job_id, wait="1ms").status == 200)

    api.process.stop()
    assert {api.finish(waiter, "GET").json()["state"] for waiter in crowd[:100]} == {"ready"}
