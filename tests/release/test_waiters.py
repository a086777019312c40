"""A release's waiter reads only the flows' hash, from which today's workers move results."""

import signal

import pytest

from support.waiting import eventually, throughout


@pytest.mark.parametrize("flags", [(), ("--once",)])
def test_a_waiter_gets_a_kept_result(app, old, new, server, gate, flags):
    app.job("slow", f"{gate}; echo answer")
    waiter = old.start("dispatch", "--wait", "--keep-result=1h", "slow")
    new.worker(*flags)
    eventually(lambda: server.client.exists("queues:default:reserved"))
    throughout(2, waiter.is_running)  # Its polls grow rare.

    gate.open()

    assert waiter.finish().stdout == "answer\n"


def test_a_slow_waiter_gets_the_kept_results_of_its_batch(app, old, new, server):
    app.job("echo", "echo answer")
    (app.folder / "lines").write_text("1\n2\n3\n")
    with open(app.folder / "lines") as lines:
        waiter = old.start("dispatch", "--wait", "--batch", "--each", "--keep-result=1h", "echo",
                           "n={}", stdin=lines)
    eventually(lambda: server.client.llen("queues:default") == 3)
    waiter.signal(signal.SIGSTOP)
    new.drain()

    waiter.signal(signal.SIGCONT)

    assert waiter.finish().lines[1:] == ["answer"] * 3
