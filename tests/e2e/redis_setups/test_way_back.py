"""A lease holder gets back to Redis before anyone may take it for dead."""

import pytest

from support.waiting import within


@pytest.mark.parametrize("fault", ["freeze", "stop"])
def test_a_holder_finds_the_primary_again_while_no_sentinel_answers(
    app, new_sentinels, ledger, gate, fault
):
    setup = new_sentinels()
    app.use(setup.url)
    primary, queue = setup.primary(), setup.queue()
    app.held_job("slow", gate)
    app.send("slow")
    worker = app.worker("--lease=3")
    ledger.wait_for("start")

    for sentinel in setup.sentinels:
        getattr(sentinel, fault)()
    primary.drop_clients()
    [(_, lease_end)] = queue.reserved()

    within(3, lambda: queue.reserved()[0][1] > lease_end)
    gate.open()
    worker.wait_for("success")
    assert ledger.attempts("start") == [1]
