"""A list of numbers may be as long as the list of queues beside it."""

from support.queues import Queue

NAMES = [f"q{number}" for number in range(2000)]


def test_each_of_2000_queues_takes_a_weight(app, server):
    app.job("noop")
    job_id = Queue(server.client, "q0").push("noop")

    worker = app.work(f"--queue={','.join(NAMES)}", f"--weights=9{',1' * 1999}", "--max-jobs=1")

    assert worker.succeeded() == [job_id]


def test_a_narrowed_pool_keeps_the_weights_of_its_last_queues(app, server, ledger):
    app.job("noop", 'note done "$JOB_QUEUE"')
    app.pools(wide={"queue": NAMES, "weights": [1] * 1999 + [3]})
    Queue(server.client, "q1998").fill(20)
    Queue(server.client, "q1999").fill(20, first=20)

    app.work("--queue=q1998,q1999", "--stop-when-empty")

    assert ledger.details("done")[:16].count("q1999") in (11, 12, 13)


def test_a_backoff_may_list_a_wait_for_each_of_many_tries(app, queue):
    waits = ",".join(map(str, range(300)))

    app.send("job", f"--backoff={waits}")

    assert queue.ready()[0]["backoff"] == waits
