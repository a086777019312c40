"""The page's main views, against live workers."""

import json
import re

from selenium.webdriver import Keys

from support.browser import panel
from support.dashboard import Dashboard, fill_failed
from support.page import tour
from support.queues import Counts, Queue
from support.waiting import eventually

MARKUP = "<img><script>alert(\"it's &amp;\")</script>"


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
    browser.confirm("Cancel job", row=unwanted)
    eventually(lambda: queue.counts() == Counts(ready=1))
    browser.click("Resume")

    browser.see("Resumed default")
    browser.press("2")
    browser.see(f":{worker.pid}", panel("All workers"))
    browser.see("40% page two", panel("Running jobs"))
    browser.confirm("Cancel job", row=held)
    browser.see("Stopped and deleted held", "#toast")
    browser.see("No job is running")
    assert queue.is_empty() and len(worker.succeeded()) == 1

    browser.confirm("Take down")
    browser.click("Bring up")
    browser.see("Workers take jobs again")

    server.stop()
    browser.see("cannot reach Redis", "[role=alert]")
    server.start()
    eventually(lambda: not browser.find_all("[role=alert]"))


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
    browser.click(MARKUP, panel("Jobs"))
    browser.see(json.dumps(MARKUP), panel("Payload"))
    browser.click("Cancel job")
    browser.see(f"Cancel {MARKUP}?", "dialog")
    browser.press(Keys.ESCAPE, "6")
    check(panel("Figures"), 2)
    browser.press("2")
    check(panel("Running jobs"), 3)
    browser.press("3")
    check(panel("By cause"), 3)
    browser.click(MARKUP, panel("Jobs"))
    check(f"h1, {panel('Summary')}, {panel('Attempts')}", 5)
    browser.press("4")
    check(panel("Unfinished and recent"), 2)
    browser.press("5")
    browser.see("failed", panel("Latest runs"))
    browser.click("Pause", row="nightly")
    browser.see("paused", panel("Timetable"))
    browser.click("nightly")
    browser.click("exit status 1", panel("History"))
    browser.see(MARKUP, "details pre")

    browser.press("4")
    browser.confirm("Cancel batch")
    browser.see("1 cancelled")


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
    browser.search("Q107")
    browser.see_rows(1)
    assert "q107" in browser.text("tbody")

    browser.go("failed")
    browser.see("This covers 50 of 52 jobs", panel("By cause"))
    assert "q109" in browser.text(f"{panel('Jobs')} tbody tr:first-child")
    browser.click("Read on", panel("By cause"))
    browser.see("44 rarer causes", panel("By cause"))


def test_the_main_views_on_a_cluster(app, browser, new_cluster):
    cluster = new_cluster()
    app.use(cluster.url)
    first, second = (cluster.name_on(node) for node in cluster.primaries()[:2])
    app.job("mail", "true")
    app.job("import", "echo 'KeyError: sku'; exit 1")
    done = app.send("mail", f"--queue={first}", "--tag=customer:17")
    failed = app.send("import", f"--queue={second}", "--tag=customer:17")
    app.drain(f"--queue={first},{second}")
    waiting = app.send("mail", f"--queue={second}", "--tag=customer:17")
    app.dispatch("resize", f"--queue={first}", "--batch", "--each", "n={}", feed=b"1\n2\n")

    browser.open(Dashboard(app).link)
    browser.see_rows(2)
    tour(browser, "customer:17", done=done, failed=failed, waiting=waiting, error="KeyError: sku",
         name="mail", batch="resize")
    assert [job["uuid"] for job in cluster.queue(second).ready()] == [failed]


def test_an_idle_queue_and_a_workers_oldest_jobs_are_listed(app, browser, puppets):
    app.worker("--queue=default,idle", "--concurrency=120", "--grace=0", *puppets.handler)
    oldest = app.send("first")
    handler = puppets.next("ready 120")
    handler.take()
    app.dispatch("later", "--each", "n={}", feed=b"1\n" * 119)
    browser.open(Dashboard(app).link)

    browser.see("idle", panel("All queues"))
    browser.go("workers")
    browser.see("These are the oldest 100 of 120")
    assert oldest in browser.text(panel("Running jobs"))


def test_a_killed_workers_jobs_do_not_count_as_running(app, browser, queue, gate, server):
    app.held_job("held", gate)
    app.worker("--queue=idle")
    worker = app.worker("--concurrency=2")
    app.dispatch("held", "--each", "n={}", feed=b"1\n2\n")
    browser.open(Dashboard(app).link)
    browser.see("Running 2 on 1 worker ", ".tiles")

    worker.kill()
    for heartbeat in server.client.keys("queue-work:{fleet}:worker:*"):
        if json.loads(server.client.get(heartbeat))["pid"] == worker.pid:
            server.client.delete(heartbeat)  # As in a minute, when its leases have ended too.
    for payload in server.client.zrange(queue.reserved_key, 0, -1):
        server.client.zadd(queue.reserved_key, {payload: 1})
    browser.see("Running 0 2 more lost their worker", ".tiles")
    browser.see("default no worker", panel("All queues"))
    browser.click("default")
    browser.click("Running 0")
    browser.see("2 of these lost their worker")
    browser.click("held", panel("Jobs"))
    browser.see("held no worker", "h1")


def test_job_names_have_figures_and_charts(app, browser, queue):
    app.job("quick", "true")
    app.job("broken", "false")
    app.dispatch("quick", "--each", "n={}", feed=b"1\n2\n3\n")
    app.send("broken")
    app.drain()
    browser.visit(Dashboard(app).link, "names")

    browser.see("quick default 3 0", "tbody tr:first-child")
    assert len(browser.find_all(".sparkline")) == 2
    browser.click("Failing")
    browser.see("broken default 1 1", "tbody tr:first-child")
    browser.click("quick")
    browser.see("Throughput done 3", ".chart")
    assert re.search(r"Run time median [\d.]+ m?s 95% [\d.]+ m?s", browser.text(".chart"))
    browser.click("Its jobs")
    browser.see_rows(3)


def test_a_queues_groups_are_listed_largest_first_and_paused(app, browser):
    app.job("deliver", "true")
    app.ctl("limit", "--queue=default", "--by=group")
    for group, count in (("--group=small", 1), ("--group=acme", 3), ("--tries=1", 2)):
        app.dispatch("deliver", group, "--each", "n={}", feed=b"1\n" * count)
    app.ctl("groups")
    browser.visit(Dashboard(app).link, "queue?name=default")
    browser.see("acme 3 0", f"{panel('Groups')} tbody tr:first-child")
    assert browser.text(f"{panel('Groups')} td.main") == "acme (no value) small"

    for group in ("acme", "(no value)"):
        browser.click("Pause", panel("Groups"), row=group)
        browser.see(f"{group} paused", panel("Groups"))
    worker = app.worker()
    worker.wait_for("success")
    browser.see_rows(2, panel("Groups"))
    assert len(worker.succeeded()) == 1

    browser.click("Resume", panel("Groups"), row="acme")
    worker.wait_for("success", 4)
    browser.see_rows(1, panel("Groups"))
    browser.see("(no value) paused 2", panel("Groups"))
    worker.stop()
    browser.go("search?queue=default&group=acme")
    browser.see("Group: acme")
    browser.see_rows(3)
