"""The page's address, its history, and signing in and out."""

from selenium.webdriver import Keys

from support.browser import panel
from support.dashboard import Dashboard, fill_failed


def test_back_keeps_the_filter_the_selection_and_the_place(app, browser, server):
    fill_failed(server.client, ["no user %d", "disk full"], 160)
    browser.visit(Dashboard(app).link, "failed?text=user")
    browser.click("Show more", panel("Jobs"))
    browser.see_rows(80, panel("Jobs"))
    browser.control("send", row="no user 40")
    browser.find_all('[aria-label="Select f40"]')[0].click()
    browser.control("send", row="no user 38")
    place = browser.evaluate("scrollY")

    browser.click("send", row="no user 38")
    browser.see("no user 38", panel("Summary"))
    browser.click("Delete")
    browser.see("Delete 1 job? send on default f38 no user 38", "dialog")
    browser.driver.back()
    browser.see_rows(80, panel("Jobs"))
    assert not browser.find_all("dialog[open]")
    assert browser.evaluate("scrollY") == place > 0
    browser.see("Delete 1 selected")

    browser.driver.forward()
    browser.confirm("Delete")
    browser.see("Deleted 1 job")
    browser.driver.back()
    browser.see_rows(79, panel("Jobs"))
    browser.see("Delete 1 selected")


def test_an_odd_address_is_no_outage(app, browser, queue):
    queue.push("mail")
    browser.visit(Dashboard(app, "--queue=default").link, "overview?range=1h")
    browser.see("2 hours", ".tabs [aria-current]")

    browser.go("schedule?page=x")
    browser.see("Timetable")
    browser.go("queue?name=other")
    browser.see("leaves out other", "main")
    assert browser.text(".pulse") == "Live" and not browser.find_all("[role=alert]")


def test_signing_out_forgets_the_data_and_a_stale_link_keeps_a_good_token(app, browser, queue):
    queue.push("secret-job")
    dashboard = Dashboard(app)
    browser.visit(dashboard.link, "workers")
    browser.see("All workers")

    browser.open(f"{dashboard.url}#token=one-from-an-earlier-run")
    browser.see("All queues")
    browser.driver.refresh()
    browser.click("default")
    browser.see("secret-job")

    browser.click("Sign out")
    browser.see("enter its token")
    dashboard.process.stop()
    browser.find_all("[name=token]")[0].send_keys("any", Keys.ENTER)
    browser.see("does not answer", "[role=alert]")
    assert "secret-job" not in browser.text() and "redis" not in browser.text()
