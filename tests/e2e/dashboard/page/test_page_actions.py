"""An action on the page names what it acts on, happens once, and reports what really happened."""

import signal

import pytest

from support.browser import panel
from support.dashboard import Dashboard, fill_failed
from support.queues import Counts
from support.relay import Relay
from support.waiting import TIMEOUT, eventually, throughout


def double_click(browser, label, meanwhile):
    """The second half comes late, when the page has already changed under the pointer."""
    point = browser.middle(browser.control(label))
    browser.click_at(point)
    meanwhile()
    browser.click_at(point, count=2)


def test_a_double_click_acts_once(app, browser, queue, ledger):
    app.job("broken", "note start; exit 1")
    job = app.send("broken")
    worker = app.worker()
    worker.wait_for("failed")
    dashboard = Dashboard(app)
    browser.visit(dashboard.link, f"job?id={job}")

    def fail_again():
        worker.wait_for("failed", 2)
        browser.control("Retry")

    double_click(browser, "Retry", fail_again)
    throughout(0.5, lambda: len(ledger.ids("start")) == 2)

    browser.go("queue?name=default")
    double_click(browser, "Pause", lambda: browser.control("Resume"))
    throughout(0.5, lambda: dashboard.queue()["is_paused"])


def test_a_list_holds_still_under_the_pointer(app, browser, queue, server):
    ids = [queue.push("mail", data={"to": name}) for name in ("ann", "bob", "cid")]
    browser.visit(Dashboard(app).link, "queue?name=default")
    button = browser.control("Cancel job", row="bob")
    point = browser.middle(button)
    browser.point_at(point)

    app.work("--once", "--", "true")  # Takes the row above, and brings up the charts.
    app.ctl("down")
    browser.see("Throughput")
    browser.see("Down for maintenance")
    browser.see("ann", "tr.gone")
    assert browser.middle(button) == pytest.approx(point, abs=1)

    browser.click_at(point)
    browser.see(f'Cancel mail? Id {ids[1]} Queue default Data {{"to":"bob"}}', "dialog")
    browser.click("Cancel job", "dialog")
    browser.see_rows(1)
    assert queue.ready_data() == [{"to": "cid"}]
    app.ctl("up")


def test_a_lost_answer_is_called_unknown_until_the_page_has_found_out(
    app, browser, queue, server, cleanup
):
    fill_failed(server.client, ["why"], 10)
    app.dispatch("resize", "--batch", "--each", "n={}", feed=b"1\n2\n")
    dashboard = Dashboard(app)
    relay = cleanup(Relay(dashboard.address[1]))
    browser.open(f"http://{relay.address}/#token={dashboard.token}")

    for view, label, press, is_done, outcome in (
        ("overview", "Pause", browser.click, lambda: dashboard.queue()["is_paused"],
         "Paused default"),
        ("failed", "Delete all", browser.confirm, lambda: not app.failed(),
         "none of those jobs is left"),
        ("batches", "Cancel batch", browser.confirm, queue.is_empty, "Cancelled the batch"),
    ):
        browser.go(view)
        browser.control(label)
        relay.reply_delay = TIMEOUT
        press(label)
        eventually(is_done)
        relay.refuse()
        browser.see(f"{label}: the outcome is unknown", "#toast")
        relay.reply_delay = 0
        relay.restore()
        browser.see(outcome, "#toast")
        assert "unknown" not in browser.text("#toast")


def test_a_pause_that_redis_never_answered_is_found_out(app, browser, queue, relay):
    queue.push("mail")
    app.use(relay.url)
    browser.open(Dashboard(app).link)
    browser.control("Pause")
    relay.lose_reply_to("'paused', '1'", then_refuse=True)  # From the text of the script.
    browser.click("Pause")

    browser.see("Pause: the outcome is unknown", "#toast")
    relay.restore()
    browser.see("Paused default", "#toast")
    browser.see("default paused", "tbody")


@pytest.mark.slow
def test_a_cancelled_job_that_runs_on_is_not_called_stopped(app, browser, queue, puppets, gate):
    app.held_job("held", gate)
    app.dispatch("shared", "--each", "n={}", feed=b"1\n2\n")
    app.send("held", "--queue=other")
    frozen = app.worker("--queue=other", "--grace=0", "--lease=600")
    app.worker("--concurrency=2", "--grace=0", *puppets.handler)
    puppets.next("ready 2")
    browser.visit(Dashboard(app).link, "workers")
    browser.see_rows(3, panel("Running jobs"))

    frozen.signal(signal.SIGSTOP)
    try:
        browser.confirm("Cancel job", row="held")
        browser.confirm("Cancel job", row="shared")
        browser.see("Deleted held, but its worker has not answered", "#toast")
        browser.see("Deleted shared, but it still runs", "#toast")
    finally:
        frozen.signal(signal.SIGCONT)
    eventually(lambda: queue.counts() == Counts(reserved=1))


def test_a_cancelled_batch_counts_only_the_jobs_that_ran(app, browser):
    app.dispatch("resize", "--batch", "--each", "n={}", feed=b"1\n" * 20)
    app.work("--max-jobs=3", "--", "true")
    browser.visit(Dashboard(app).link, "batches")

    browser.confirm("Cancel batch")
    browser.see("3 of 20 17 cancelled", "tbody")
