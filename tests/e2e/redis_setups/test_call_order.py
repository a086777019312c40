"""A call that Redis turns away is sent again before those that followed it."""

import pytest

from support.queues import Queue


@pytest.mark.parametrize("setup", ["new server", "flushed", "proxy"])
def test_a_retry_is_queued_before_its_worker_looks_for_the_next_job(
    app, new_server, new_proxy, ledger, gate, setup
):
    server = new_server()
    app.use(new_proxy([server]).url if setup == "proxy" else server.url)
    app.job("broken", "exit 1")
    app.job("flaky", f'note start flaky; {gate}; [ "$JOB_ATTEMPT" = 2 ]')
    app.job("other", "note start other")
    if setup == "flushed":
        app.send("broken", "--queue=high", "--tries=1")
    app.send("flaky", "--queue=high", "--tries=2", "--backoff=0")
    app.send("other", "--queue=low")
    worker = app.worker("--queue=high,low", "--concurrency=1")
    ledger.wait_for("start")
    if setup == "flushed":
        server.client.script_flush()
        app.drain("--queue=idle")  # It brings back the script that reserves, and not the other.

    gate.open()
    worker.wait_for("success", 2)

    assert ledger.details("start") == ["flaky", "flaky", "other"]
    assert Queue(server.client, "high").is_empty()
