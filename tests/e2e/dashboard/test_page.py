"""The dashboard's page in Chromium, against live workers."""

import json
from contextlib import closing

import pytest
from selenium.webdriver import Keys

from support.browser import Browser
from support.dashboard import Dashboard, fill_failed
from support.queues import Counts, Queue
from support.waiting import eventually

MARKUP = "<img><script>alert(\"it's &amp;\")</script>"


@pytest.fixture(scope="module")
def chromium():
    with closing(Browser()) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    chromium.emulate()
    yield chromium
    chromium.open("about:blank")
    assert chromium.faults() == []


def panel(title):
    return f'section[aria-label="{title}"]'


def confirm(browser, label):
    browser.click(label, "dialog")


def test_signing_in_and_steering_live_work(app, browser, queue, gate, server):
    app.job("quick", "true")
    app.job("held", f"echo 'progress 40 page two' >&3; {gate}")
    worker, dashboard = app.worker("--concurrency=2"), Dashboard(app)

    browser.open(f"{dashboard.url}#token=wrong")
    browser.see("does not accept that token")
    browser.find_all("[name=token]")[0].send_keys(dashboard.token, Keys.ENTER)
    app.send("quick")
    browser.see("done 1 ", ".chart")

    app.ctl("limit", "--rate=100/1m", "--concurrency=5")
    browser.see("max 100 per 1 min max 5 at once", "tbody .badge")
    browser.click("Pause", row="default")
    browser.see("paused", "tbody")
    unwanted = app.send("quick", "to=nobody")
    held = app.send("held")
    browser.click("default")
    browser.click("Cancel job", row=unwanted)
    confirm(browser, "Cancel job")
    eventually(lambda: queue.counts() == Counts(ready=1))
    browser.click("Resume")

    browser.see("Resumed default")
    browser.press("2")
    browser.see(f":{worker.pid}", panel("All workers"))
    browser.see("40% page two", panel("Running jobs"))
    browser.click("Cancel job", row=held)
    confirm(browser, "Cancel job")
    browser.see("No job is running")
    assert queue.is_empty() and len(worker.succeeded()) == 1

    browser.click("Take down")
    confirm(browser, "Take down")
    browser.click("Bring up")
    browser.see("Workers take jobs again")

    server.stop()
    browser.see("cannot reach Redis", "[role=alert]")
    server.start()
    eventually(lambda: not browser.find_all("[role=alert]"))


def test_failures_are_grouped_searched_retried_and_deleted(app, browser, queue, server):
    fill_failed(server.client, ["no user %d", "no user %d", "disk full"], 90)
    app.job("import", 'echo "row $JOB_ATTEMPT is bad"; exit 3')
    app.send("import", "big:=12345678901234567890")
    app.drain("--tries=2")
    browser.open(Dashboard(app).link)
    browser.see("Failed 91", "nav")
    browser.press("3")
    assert "token" not in browser.driver.current_url

    browser.see("no user * send on default 60", panel("By cause"))
    browser.click("Show more", panel("Jobs"))
    browser.see("f0 no user 0", panel("Jobs"))

    browser.press("/", "row 2 is", Keys.ENTER)
    eventually(lambda: len(browser.find_all(f"{panel('Jobs')} tbody tr")) == 1)
    browser.press(Keys.ESCAPE)
    assert browser.find_all("[type=search]")[0].get_property("value") == "row 2 is"
    browser.press("jj", Keys.ENTER)
    browser.see("row 1 is bad Attempt 2", panel("Attempts"))
    browser.see('"big": 12345678901234567890', panel("Payload"))
    browser.click("Retry")
    browser.see("Retried 1 job")

    browser.click("Retry", panel("By cause"), row="disk full")
    browser.see("Retry 30 jobs with this cause?", "dialog")
    confirm(browser, "Retry")
    eventually(lambda: "disk full" not in browser.text("main"))
    assert queue.counts() == Counts(ready=31)

    browser.press("jjxjx")
    browser.click("Delete 2 selected")
    confirm(browser, "Back")
    browser.click("Delete 2 selected")
    confirm(browser, "Delete 2 selected")
    browser.see("no user * send on default 58", panel("By cause"))
    assert {"f87", "f88"}.isdisjoint(app.failed_ids())

    browser.click("Delete all")
    confirm(browser, "Delete all")
    browser.see("There are no failed jobs")
    assert app.failed() == [] and queue.counts() == Counts(ready=31)


def test_a_search_of_a_large_store_says_how_far_it_has_come(app, browser, server):
    fill_failed(server.client, ["no user %d"], 30_000)
    dashboard = Dashboard(app)
    browser.open(dashboard.link)
    browser.see("30,000")
    browser.open(f"{dashboard.url}#failed?text=no+user+0")
    browser.see("No match so far. Read on This covers", panel("Jobs"))
    browser.click("Read on", panel("Jobs"))
    browser.see("f0 no user 0", panel("Jobs"))
    eventually(lambda: "This covers" not in browser.text(panel("Jobs")))


def test_markup_shows_as_text_in_every_view_and_fits_a_phone(app, browser, gate):
    handler = app.script("handler", f"""
        echo "$JOB_DATA_text"; echo "progress 5 $JOB_DATA_text" >&3
        [ -z "$JOB_DATA_hold" ] || {gate}
        echo "fail $JOB_DATA_text" >&3
    """)
    job = (MARKUP, f"--queue={MARKUP}", f"text={MARKUP}")
    app.send(*job)
    app.send(*job, "hold=1")
    app.dispatch(*job, "--batch", "--each", "n={}", feed=b"1\n")
    app.worker(f"--queue={MARKUP}", "--grace=0", "--", handler).wait_for("failed")
    task = {"every": "1s", "run": ["sh", "-c", 'echo "$0"; exit 1', MARKUP]}
    (app.folder / "queue.yaml").write_text(json.dumps({"schedule": {"nightly": task}}))
    app.start("queue-schedule", "work")
    browser.emulate(width=360, scheme="dark")
    browser.open(Dashboard(app).link)

    def check(selector, count):
        eventually(lambda: browser.text(selector).count(MARKUP) == count)
        assert browser.evaluate("document.images.length") == 1  # The logo.
        assert browser.evaluate("document.documentElement.scrollWidth") <= 360

    check(panel("All queues"), 1)
    browser.click(MARKUP)
    check(f"h1, {panel('Jobs')}", 2)
    browser.click("Payload")
    browser.see(json.dumps(MARKUP), "dialog")
    browser.press(Keys.ESCAPE, "2")
    check(panel("Running jobs"), 3)
    browser.press("3")
    check(panel("By cause"), 3)
    browser.click(MARKUP, panel("Jobs"))
    check(f"h1, {panel('Reason')}, {panel('Attempts')}", 5)
    browser.press("4")
    check(panel("Unfinished and recent"), 2)
    browser.press("5")
    browser.see("failed", panel("Latest runs"))
    browser.click("Pause", row="nightly")
    browser.see("paused", panel("Timetable"))
    browser.click("nightly")
    eventually(lambda: browser.find_all(f"{panel('History')} summary"))[0].click()
    browser.see(MARKUP, "details pre")

    browser.press("4")
    browser.click("Cancel batch")
    confirm(browser, "Cancel batch")
    browser.see("1 cancelled")


def test_failures_in_a_laravel_applications_own_store_are_pointed_to(laravel, browser):
    app = laravel.as_home()
    laravel.act("throw", count=2)
    app.drain()
    dashboard = Dashboard(app)
    browser.open(dashboard.link)
    browser.see("default")
    browser.open(f"{dashboard.url}#failed")
    browser.see("own store has 2 failed jobs. List and retry them with queue-ctl failed")


def test_many_queues_are_shown_and_read_a_part_at_a_time(app, browser, server):
    for number in range(58):
        Queue(server.client, f"q{number:03}").push("a")
    for number in range(58, 110):
        fill_failed(server.client, ["why"], 1, f"q{number:03}")
    server.client.zadd("queue-work:{q109}:failed", {"f0": server.now()})
    browser.open(Dashboard(app).link)

    browser.see("These are 100 of 110")
    browser.click("Show all")
    browser.see("q109", "tbody")
    browser.find_all("[type=search]")[0].send_keys("Q107", Keys.ENTER)
    eventually(lambda: len(browser.find_all("tbody tr")) == 1)
    assert "q107" in browser.text("tbody")

    browser.evaluate("location.hash = 'failed'")
    browser.see("This covers 50 of 52 jobs", panel("By cause"))
    assert "q109" in browser.text(f"{panel('Jobs')} tbody tr:first-child")
    browser.click("Read on", panel("By cause"))
    browser.see("44 rarer causes", panel("By cause"))
