"""Finding a job in any state, and its page."""

import json
import threading
from contextlib import contextmanager

from support.browser import panel
from support.dashboard import Dashboard
from support.page import found_states
from support.waiting import eventually


@contextmanager
def draining(queue, most):
    """Takes jobs from the front as workers would, but never more than `most`."""
    has_ended = threading.Event()

    def take():
        for _ in range(most // 20):
            queue.client.ltrim(queue.ready_key, 20, -1)
            has_ended.wait(0.005)

    thread = threading.Thread(target=take)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def test_search_and_cancel_find_a_job_on_a_draining_queue(app, browser, queue):
    queue.fill(30_000)
    wanted = queue.push("invoice", data={"customer": "Needle Ltd"})
    queue.fill(5_000, first=30_000)
    browser.visit(Dashboard(app).link, "queue?name=default")
    browser.see_rows(50)

    with draining(queue, 15_000):
        browser.search("needle")
        browser.see(wanted, "tbody")
    with draining(queue, 14_000):  # It is now far from where it was listed.
        browser.confirm("Cancel job")
        browser.see("Cancelled invoice before it ran", "#toast")
    assert queue.counts().ready == 6_000 and wanted not in {job["uuid"] for job in queue.ready()}


def test_one_box_searches_values_in_every_state_and_any_case(app, browser, queue, gate):
    app.job("mail", "true")
    app.job("broken", "false")
    app.held_job("held", gate)
    ids = {"done": app.send("mail", "--tag=Émile"), "failed": app.send("broken", "to=Émile")}
    app.send("broken", "--timeout=60", "to=Zoë")
    app.drain()
    ids["running"] = app.send("held", "to=Émile")
    app.worker("--concurrency=1", "--grace=0")
    eventually(lambda: queue.counts().reserved)
    ids["ready"] = app.send("mail", "to=Émile")
    ids["delayed"] = app.send("mail", "--delay=1h", "to=Émile")
    browser.visit(Dashboard(app).link, "workers")

    browser.search("émile")
    browser.see_rows(5)
    assert found_states(browser) == {job: state for state, job in ids.items()}
    browser.see("The history of done jobs reaches back")

    for key in ("host", "timeout"):
        browser.go(f"failed?text={key}")
        browser.see("No job matches", panel("Jobs"))
        assert "Delete" not in browser.text("main")
        browser.go(f"search?text={ids['ready']}")
        browser.see_rows(1)


def test_a_jobs_page_follows_it_from_delayed_to_done(app, browser, queue, gate):
    app.job("report", f"echo 'progress 40 page two' >&3; {gate}")
    job = app.send("report", "--delay=1h", "--tag=customer:17", "month=May")
    browser.visit(Dashboard(app).link, f"job?id={job}")
    browser.see("report delayed", "h1")
    browser.see('"month": "May"', panel("Payload"))

    queue.make_due()
    app.worker()
    browser.see("40% page two", panel("Summary"))
    gate.open()
    browser.see("report done", "h1")
    browser.click("default")
    browser.click("Done", panel("Jobs"))
    browser.see(f"report {job} customer:17 1", "tbody")
    browser.see("The history of done jobs reaches back")

    browser.go("job?id=nothing")
    browser.see("No job has the id nothing")
    browser.see("reaches back")


def test_a_job_deep_in_a_queue_is_shown_whole_though_it_keeps_its_result(app, browser, queue):
    queue.fill(1000)
    job = app.send("report", "--keep-result=1h", "month=May")
    queue.fill(1000, first=1000)
    browser.visit(Dashboard(app).link, f"job?id={job}")

    browser.see("report ready", "h1")
    browser.see('"month": "May"', panel("Payload"))


def test_an_unknown_id_is_answered_before_workers_have_had_their_say(app, browser, queue):
    app.worker("--", "true")
    eventually(app.workers)
    browser.visit(Dashboard(app).link, "overview")
    browser.evaluate("""new MutationObserver(() => window.said += document.body.innerText)
        .observe(document.body, {subtree: true, childList: true, characterData: true})""")

    browser.go("job?id=nothing")

    browser.see("No job has the id nothing. It may")
    assert "unless it has only just ended" in browser.evaluate("window.said")


def test_a_large_payload_is_marked_as_cut_and_downloads_whole(app, browser, queue, tmp_path):
    queue.push("small", data={"text": "x" * 10_000 + "END"})
    queue.push("large", data={"text": "x" * 200_000})
    browser.driver.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    browser.visit(Dashboard(app).link, "queue?name=default")

    browser.click("small")
    browser.see("xEND", panel("Payload"))
    browser.driver.back()
    browser.click("large")
    browser.see("the rest is in the download", panel("Payload"))
    browser.find_all(f"{panel('Payload')} button")[0].click()
    large = queue.ready_raw()[1]
    file = tmp_path / f"{json.loads(large)['uuid']}.json"
    eventually(lambda: file.exists() and file.read_bytes() == large)


def test_cuts_in_output_and_attempts_are_marked_and_the_error_is_in_sight(app, browser):
    app.job("import", "seq 5000; echo 'OSError: disk full'; exit 1")
    job = app.send("import", "--tries=30", "--backoff=0")
    app.drain()
    browser.visit(Dashboard(app).link, f"job?id={job}")

    browser.see("OSError: disk full", panel("Summary"))
    browser.see("attempts not kept", panel("Attempts"))
    browser.see("The start of the output was not kept", panel("Attempts"))
    frame, text = (browser.box(browser.find_all(part)[-1]) for part in (".output", ".output pre"))
    assert text["height"] > frame["height"] and abs(text["bottom"] - frame["bottom"]) < 1
