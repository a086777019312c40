"""dispatch --wait and queue-ctl wait, for one job or chain."""

import fcntl
import re
import signal
import termios

import pytest

from support.paths import BIN
from support.waiting import eventually, within

KEPT = 64 << 10


def flow_keys(server):
    return [key for key in server.leftovers() if re.search(rb":flows$|:expiries$|:results:", key)]


@pytest.mark.parametrize("printed", [r"two\nlines\n", "no newline", r"\377\000\r\n", ""])
def test_the_result_is_the_handlers_stdout_byte_for_byte(app, printed):
    app.job("say", f"echo noise >&2; printf '{printed}'")
    app.worker()

    waiter = app.dispatch("--wait", "say")

    assert waiter.stdout_bytes == printed.encode().decode("unicode_escape").encode("latin-1")
    assert waiter.stderr == ""


def test_a_resident_handlers_result_is_its_done_text(app, puppets):
    app.worker(*puppets.handler)
    waiter = app.start("dispatch", "--wait", "sum")
    handler = puppets.next()

    handler.answer(handler.take(), "done", "it is 42")

    assert waiter.finish().stdout == "it is 42\n"


@pytest.mark.parametrize("size, mark", [(KEPT, ""), (KEPT + 1, "\n[cut at 64 KiB]\n")])
def test_a_result_is_marked_only_if_it_was_cut(app, size, mark):
    app.job("long", f"head -c {size} /dev/zero | tr '\\0' x")
    app.worker("--quiet")

    assert app.dispatch("--wait", "long").stdout == "x" * KEPT + mark


def test_a_failure_gives_its_cause_and_last_output_after_the_last_try(app, ledger):
    app.job("bad", "note start; echo partial; echo 'no such user' >&2; exit 7")
    app.worker()

    waiter = app.dispatch("--wait", "--tries=2", "bad", status=1)

    assert ledger.attempts("start") == [1, 2]
    assert waiter.stdout == ""
    assert "no such user\n" in waiter.stderr
    assert f"bad failed: exit status 7; `queue-ctl retry {ledger.ids('start')[0]}`" in waiter.stderr


def test_a_chain_is_waited_for_to_its_end(app):
    app.job("first", "echo 20")
    app.job("double", 'echo $((JOB_RESULT * 2))')
    app.job("bad", "exit 9")
    app.worker()

    assert app.dispatch("--wait", "first", "--then=double,double").stdout == "80\n"
    waiter = app.dispatch("--wait", "first", "n=1", "--then=bad,double", status=1)
    [step] = app.failed_ids()
    assert f'bad {{"n":"1"}} failed: exit status 9; `queue-ctl retry {step}`' in waiter.stderr


def test_after_a_timeout_or_ctrl_c_the_job_goes_on_and_can_be_waited_for(app, queue):
    app.job("say", "echo late")
    timed_out = app.dispatch("--wait", "--wait-timeout=50ms", "say", status=75)
    interrupted = app.start("dispatch", "--wait", "say")
    eventually(lambda: queue.counts().ready == 2)
    interrupted.signal(signal.SIGINT)
    interrupted.finish(130)
    ids = [job["uuid"] for job in queue.ready()]

    app.drain()

    for waiter, job_id in zip((timed_out, interrupted), ids):
        assert f"queue-ctl wait {job_id}\n" in waiter.stderr
        assert app.ctl("wait", job_id).stdout == "late\n"


def test_ctrl_c_before_the_push_is_confirmed_still_names_the_job(app, queue, relay):
    relay.reply_delay = 0.3
    waiter = app.start("dispatch", "--wait", "say", f"--redis={relay.url}")
    [job] = eventually(queue.ready)

    waiter.signal(signal.SIGINT)

    assert f"queue-ctl wait {job['uuid']}" in waiter.finish(130).stderr


def test_ctrl_c_on_a_terminal_ends_the_script_that_waits(app, terminal):
    script = f"{BIN}/dispatch --wait say; touch went-on"
    shell = app.runner.start("bash", "-c", script, **terminal.streams,
                             preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    terminal.wait_for("1 job queued")

    terminal.type("\x03")

    shell.finish(-signal.SIGINT)
    assert not (app.folder / "went-on").exists()
    terminal.wait_for("interrupted; the work goes on")


def test_a_waiter_is_told_why_its_job_does_not_start(app, terminal):
    def timed_out():
        return app.dispatch("--wait", "--wait-timeout=1ms", "say", status=75).stderr

    app.start("dispatch", "--wait", "--queue=typo", "say", stderr=terminal.device)
    assert "no worker serves queue default: start `queue-work --queue=default`" in timed_out()
    app.ctl("down")
    app.job("say")
    app.worker()
    eventually(lambda: "no worker of queue default is working" in timed_out())
    app.ctl("pause")
    assert "`queue-ctl resume --queue=default`" in timed_out()
    terminal.wait_for("still waiting: no worker serves queue typo")


def test_a_kept_result_can_be_read_for_as_long_as_was_asked(app, server):
    app.job("say", "echo kept")
    job_id = app.send("say", "--keep-result=1h", "--queue=other")
    waiter = app.start("queue-ctl", "wait", job_id)
    app.worker("--queue=other")

    assert waiter.finish().stdout == "kept\n"
    eventually(lambda: len(flow_keys(server)) == 1)
    assert [3500 < server.client.ttl(key) <= 3600 for key in flow_keys(server)] == [True]


def test_a_kept_result_expires_with_all_its_keys(app, server):
    app.job("say")
    job_id = app.send("say", "--keep-result=200ms")
    assert flow_keys(server)

    app.drain()

    within(0.2, lambda: not flow_keys(server))
    assert "--keep-result" in app.ctl("wait", job_id, status=1).stderr


def test_expired_results_are_removed_from_a_queue_that_stays_in_use(app, server):
    app.job("say")
    app.send("say", "--keep-result=1h", "--delay=1h")
    app.dispatch("say", "--lines", "--keep-result=1ms", feed=b"{}\n" * 5)
    app.work("--stop-when-empty")

    app.send("say", "--keep-result=1h")

    assert server.client.hlen("queue-work:{default}:flows") == 2
    assert server.client.zcard("queue-work:{default}:expiries") == 2


def test_a_result_that_was_only_waited_for_goes_soon_after_it_is_read(app, server):
    app.job("say")
    app.worker()

    app.dispatch("--wait", "say")

    assert [0 < server.client.ttl(key) <= 60 for key in flow_keys(server)] == [True]


def test_a_retried_job_can_be_waited_for_again(app):
    app.job("say", "cat mended")
    job_id = app.send("say", "--keep-result=1h")
    app.drain()
    app.ctl("wait", job_id, status=1)
    (app.folder / "mended").write_text("now\n")

    app.ctl("retry", job_id)

    app.ctl("wait", job_id, "--wait-timeout=20ms", status=75)
    app.drain()
    assert app.ctl("wait", job_id).stdout == "now\n"


@pytest.mark.parametrize("verb", ["cancel", "clear"])
def test_a_waiter_is_told_that_its_job_was_removed(app, queue, verb):
    waiter = app.start("dispatch", "--wait", "say")
    [job] = eventually(queue.ready)

    app.ctl(verb, "--force", *[job["uuid"]] * (verb == "cancel"))

    assert "was cancelled" in waiter.finish(1).stderr


def test_a_waiter_sits_out_an_outage(app, server, relay, queue):
    app.job("say", "echo back")
    waiter = app.start("dispatch", "--wait", "say", f"--redis={relay.url}")
    eventually(queue.ready)
    calls = server.script_calls()
    eventually(lambda: server.script_calls() > calls)  # So it has had the reply to its push.
    relay.refuse()
    eventually(lambda: "still waiting" in waiter.stderr or not waiter.is_running())
    app.drain()

    relay.restore()

    assert waiter.finish().stdout == "back\n"


@pytest.mark.slow
def test_a_waiter_gives_up_on_a_vanished_job_but_not_on_one_deep_in_the_queue(app, queue):
    gone = app.start("dispatch", "--wait", "say")
    eventually(queue.ready)
    queue.fill(2500)
    deep = app.start("dispatch", "--wait", "--wait-timeout=3s", "say")
    eventually(lambda: queue.counts().ready == 2502)
    queue.fill(2500, first=2500)

    queue.client.lpop(queue.ready_key)

    assert "left its queue without a result" in gone.finish(75).stderr
    assert "not finished after 3s" in deep.finish(75).stderr
