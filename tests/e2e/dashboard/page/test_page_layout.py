"""The page on a laptop and on a phone."""

from support.browser import panel
from support.dashboard import Dashboard, fill_failed

SMALL_TARGETS = """
[...document.querySelectorAll("a, button, select, summary, label, [type=search]")]
  .filter((e) => e.offsetWidth && Math.min(e.offsetWidth, e.offsetHeight) < 44)
  .map((e) => e.outerHTML)
"""


def test_long_names_leave_the_buttons_on_the_screen(app, browser, gate):
    job, queue = "App\\Jobs\\" + "SynchronizeEverything" * 8, "tenant_" * 18
    app.send(job, f"--queue={queue}", "text=" + "x" * 300)
    app.dispatch(job, f"--queue={queue}", "--batch", "--each", "n={}", feed=b"1\n")
    app.worker(f"--queue={queue}", "--concurrency=1", "--grace=0", "--", "sh", "-c", str(gate))
    browser.open(Dashboard(app).link)

    for view, title, label in (
        ("overview", "Queues", "Pause"), ("workers", "Workers", "Cancel job"),
        (f"queue?name={queue}&state=reserved", queue, "Cancel job"),
        ("batches", "Batches", "Cancel batch"), ("search?text=sync", "Search", "Cancel job"),
    ):
        browser.go(view)
        browser.see(title, "h1")
        assert browser.box(browser.control(label, "tbody"))["right"] < 1280
        assert browser.evaluate("document.documentElement.scrollWidth") <= 1280


def test_a_phone_keeps_what_matters_in_sight_and_within_a_fingers_reach(app, browser, server):
    fill_failed(server.client, ["no user %d"], 30)
    app.send("mail")
    app.drain("--", "true")
    dashboard = Dashboard(app)
    browser.emulate(width=360, height=700, is_phone=True)
    browser.open(dashboard.link)

    browser.see("done 1 ", ".chart")
    assert browser.evaluate(SMALL_TARGETS.strip()) == []
    chart = browser.find_all(".chart svg")[0]
    browser.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", chart)
    browser.tap(browser.middle(chart))
    browser.see("done 0 ", ".chart")

    browser.go("failed")
    browser.control("send", row="no user 15")
    browser.tap(browser.middle(browser.find_all('[aria-label="Select f15"]')[0]))
    browser.see("Delete 1 selected")
    assert browser.is_in_sight(browser.find_all(".selection .danger")[0])
    assert browser.evaluate(SMALL_TARGETS.strip()) == []

    dashboard.process.stop()
    browser.see("does not answer", "[role=alert]")
    assert browser.evaluate("scrollY") > 700
    assert browser.is_in_sight(browser.find_all("[role=alert]")[0])


def test_a_read_only_page_offers_no_change(app, browser, server):
    fill_failed(server.client, ["why"], 2)
    browser.visit(Dashboard(app, "--read-only").link, "failed")

    browser.see_rows(2, panel("Jobs"))
    assert not any(part.is_displayed() for part in browser.find_all("[type=checkbox], main button"))
