"""The API through outages, and on other kinds of Redis."""

import os
import select

import pytest

from support.api import Api
from support.queues import Counts
from support.waiting import eventually


def has_reply(connection):
    poll = select.poll()
    poll.register(connection.sock, select.POLLIN)
    return poll.poll(0)


def test_a_lost_reply_is_an_unknown_outcome(app, relay, queue):
    api = Api(app, f"--redis={relay.url}")
    relay.lose_reply_to("in-doubt")

    response = api.post({"job": "in-doubt"})

    assert response.status == 504 and queue.counts() == Counts(ready=1)
    assert api.job(response.json()["jobs"][0]["id"])["state"] == "ready"


@pytest.mark.parametrize("lost, status", [("in-doubt", 504), ("queue-work:request:", 503)])
def test_a_retry_under_its_key_pushes_exactly_one_job(app, relay, lost, status):
    app.job("in-doubt")
    api = Api(app, f"--redis={relay.url}")
    relay.lose_reply_to(lost)

    assert api.post({"job": "in-doubt"}, "k").status == status
    ran = app.drain().succeeded()
    job_id = api.push("in-doubt", key="k")

    assert ran + app.drain().succeeded() == [job_id]


def test_it_starts_before_redis_and_a_wait_outlasts_an_outage(app, relay, queue):
    app.job("a", "echo 42")
    relay.refuse()
    api = Api(app, f"--redis={relay.url}")
    assert api.post({"job": "a"}).status == api.post({"job": "a"}, "k").status == 503
    relay.restore()
    job_id = api.push("a")
    waiter = api.begin("GET", f"/v1/jobs/{job_id}?wait=5m")
    assert api.job(job_id)["state"] == "ready"

    relay.refuse()
    eventually(lambda: api.ask("GET", job_id).status == api.ask("DELETE", job_id).status == 503)
    assert app.drain().succeeded() == [job_id]
    relay.restore()

    assert api.finish(waiter, "GET").json()["result"] == "42"


def test_while_redis_is_down_a_push_is_certainly_not_queued(api, server, queue):
    api.push("a")
    server.stop()
    eventually(lambda: "queued nothing" in api.post({"job": "a"}).json()["error"])

    server.start()
    job_id = eventually(lambda: api.post({"job": "a"}, "k").json().get("id"))
    assert queue.ready()[-1]["uuid"] == job_id


@pytest.mark.skipif(os.environ.get("REDIS_SETUP") == "proxy", reason="it calls a full shard broken")
def test_a_full_redis_takes_none_of_an_array_but_answers_a_repeat(api, server, queue):
    first = api.push("a", key="k")
    server.client.config_set("maxmemory", 1)

    response = api.post([{"job": "a"}, {"job": "a", "delay": 5}])

    assert response.status == 503 and "full" in response.json()["error"]
    assert api.push("a", key="k") == first and api.job(first)["state"] == "ready"
    server.client.config_set("maxmemory", 0)
    assert queue.counts() == Counts(ready=1)


def test_a_dashboard_request_that_hangs_holds_up_no_push(app, relay):
    api = Api(app, f"--redis={relay.url}", "--queue=default")
    api.dashboard.get("overview")
    relay.swallow()
    search = api.begin("GET", "/api/jobs?queue=default&text=x",
                       headers={"Authorization": f"Bearer {api.dashboard.token}"})

    api.push("a")

    assert not has_reply(search)
    assert search.getresponse().status == 503


def test_php_that_boots_for_the_dashboard_holds_up_no_push(app, laravel, gate):
    laravel.act("done")
    [job] = laravel.queue.ready()
    held = app.script("held-php", f"""
        if [ -e {app.folder}/hold ]; then touch {app.folder}/held; {gate}; fi
        exec php "$@"
    """)
    api = Api(laravel.as_home(), f"--php={held}", "--queue=default", accept="a")
    (app.folder / "hold").touch()
    cancel = api.begin("POST", "/api/cancel", f"queue=default&id={job['uuid']}".encode(),
                       {"Authorization": f"Bearer {api.dashboard.token}"})
    eventually((app.folder / "held").exists)

    api.push("a")

    gate.open()
    assert cancel.getresponse().status == 200


def test_a_wait_for_replicas_holds_up_no_other_push(app, new_server):
    primary, replica = new_server(), new_server()
    app.use(primary.url)
    api = Api(app)
    replicated = api.begin("POST", "/v1/jobs", b'{"job":"a","replicas":1}')
    eventually(lambda: primary.client.info("clients")["blocked_clients"])

    api.push("a")

    assert not has_reply(replicated)
    replica.follow(primary)
    assert api.finish(replicated, "POST").status in (201, 504)
    assert api.push("a", key="k", replicas=1) == api.push("a", key="k", replicas=1)


def test_it_works_on_a_cluster_and_says_which_jobs_a_lost_shard_did_not_take(app, new_cluster):
    cluster = new_cluster()
    app.use(cluster.url)
    app.job("a", 'echo "$JOB_QUEUE"')
    api = Api(app)
    names = [cluster.name_on(node) for node in cluster.primaries()]
    jobs = [{"job": "a", "queue": name, "unique": True} for name in names]
    jobs.append({"job": "a", "queue": f"{{{names[0]}}}", "delay": "1h"})

    pushed = api.post(jobs, "k").json()
    assert api.ask("DELETE", pushed[-1]["id"], queue=names[0]).status == 200
    cluster.move(names[0], cluster.owner(names[1]))
    app.drain(f"--queue={','.join(names)}")

    assert api.post(jobs, "k").json() == pushed and api.post(jobs[1:], "k").status == 422
    assert [api.job(job["id"], queue=name)["result"] for job, name in zip(pushed, names)] == names

    cluster.owner(names[2]).stop()
    eventually(lambda: api.post(jobs[2]).status == 503)
    response = api.post(jobs[1:3])
    queued, refused = response.json()["jobs"]
    assert refused is None and api.job(queued["id"], queue=names[1])["state"] == "ready"


def test_a_unique_job_is_found_under_its_queues_other_spelling(app, new_cluster):
    cluster = new_cluster(shards=1)
    app.use(cluster.url, prefix="{shop}:")
    api = Api(app)
    job_id = api.push("a", unique=True)
    cluster.nodes[0].client.rename("{shop}:queues:default", "{shop}:queues:{default}")

    assert api.push("a", unique=True) == job_id
    assert api.ask("DELETE", job_id).status == 200
