"""The schedule on the page."""

from support.browser import panel
from support.dashboard import Dashboard


def test_pausing_labels_only_what_stops_and_keeps_the_last_failure(app, browser, schedule):
    schedule.write(
        backup={"every": "1s", "run": ["sh", "-c", "echo no space left; exit 1"]},
        watchdog={"every": "1h", "run": ["true"], "even_when_paused": True},
    )
    scheduler = schedule.work()
    scheduler.wait_for("failed")
    browser.visit(Dashboard(app).link, "schedule")

    browser.click("Pause all")
    browser.see("backup paused", panel("Timetable"))
    assert "watchdog paused" not in browser.text(panel("Timetable"))
    browser.click("Resume all")
    browser.see_no("paused", "h1")

    browser.click("backup")
    browser.see("Next run", panel("Task"))
    assert "Next run –" not in browser.text(panel("Task"))
    browser.click("Pause")
    browser.see("backup paused", "h1")
    scheduler.wait_for("skipped", count=len(scheduler.logged("skipped")) + 2)
    browser.see("skipped", f"{panel('History')} tbody tr:first-child")
    assert "skipped" not in browser.text(f"{panel('History')} tbody tr:nth-child(2)")
    browser.click("exit status 1", panel("Task"))
    browser.see("no space left", panel("Task"))


def test_it_warns_when_no_scheduler_lives(app, browser, schedule, server):
    schedule.write(backup={"every": "1s", "run": ["true"]})
    scheduler = schedule.work()
    scheduler.wait_for("done")
    browser.visit(Dashboard(app).link, "schedule")
    browser.see("backup", panel("Timetable"))
    assert not browser.find_all("[role=alert]")

    scheduler.stop()
    server.client.zincrby("queue-work:schedule:{tasks}:tasks", -80, "backup")  # Its last report.
    browser.see("No scheduler is running", "[role=alert]")
    browser.click("Queues")
    browser.see("All queues")
    browser.see("No scheduler is running", "[role=alert]")
