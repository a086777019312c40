"""dispatch --replicas, which returns only once replicas have the job."""

import pytest

from support.queues import Counts, Queue
from support.waiting import eventually, throughout


@pytest.fixture
def replica(server, new_server):
    replica = new_server()
    replica.follow(server)
    return replica


@pytest.mark.parametrize("arguments, feed", [((), None), (("--lines",), b"1\n2\n")])
def test_the_id_is_printed_only_once_the_replica_has_the_job(app, queue, replica, arguments, feed):
    (app.folder / "input").write_bytes(feed or b"")
    replica.freeze()

    with (app.folder / "input").open() as lines:
        producer = app.start("dispatch", "--replicas=1", "send", *arguments, stdin=lines)
    eventually(queue.ready)
    throughout(0.3, lambda: producer.is_running() and not producer.stdout)
    replica.thaw()

    assert producer.finish().lines == [job["uuid"] for job in Queue(replica.client).ready()] != []


@pytest.mark.slow
def test_too_few_replicas_leave_the_job_in_doubt(app, queue, replica):
    result = app.dispatch("--replicas=2", "send", status=75)

    [job] = queue.ready()
    assert job["uuid"] in result.stderr and "only 1 of 2 replicas" in result.stderr
    assert result.stdout == ""


def test_a_connection_lost_while_waiting_repeats_nothing(app, queue, relay):
    relay.lose_reply_to("send")
    app.dispatch(f"--redis={relay.url}", "--replicas=1", "send", status=75)

    producer = app.start("dispatch", f"--redis={relay.url}", "--replicas=1", "send")
    eventually(lambda: queue.client.info("clients")["blocked_clients"])
    relay.drop()

    producer.finish(75)
    assert queue.counts() == Counts(ready=2)


def test_on_a_cluster_the_queues_own_replica_is_awaited(app, new_cluster):
    cluster = new_cluster(shards=2, replicated=True)
    first, second = cluster.nodes[:2]
    name = cluster.name_on(second)
    replica = cluster.replica(second)
    cluster.replica(first).stop()

    app.send("send", f"--redis={first.url}", f"--queue={name}", "--replicas=1")

    assert f"queues:{{{name}}}".encode() in replica.client.keys()


def test_a_proxy_cannot_wait_so_nothing_is_queued(app, server, queue, new_proxy):
    result = app.dispatch(f"--redis={new_proxy([server]).url}", "--replicas=1", "send", status=69)

    assert "proxy" in result.stderr
    assert queue.is_empty()
