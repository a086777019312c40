"""Failed jobs on the page."""

from selenium.webdriver import Keys

from support.browser import panel
from support.dashboard import Dashboard, fill_failed
from support.queues import Counts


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
    browser.see_rows(1, panel("Jobs"))
    browser.press(Keys.ESCAPE)
    assert browser.find_all("main [type=search]")[0].get_property("value") == "row 2 is"
    browser.press("jj", Keys.ENTER)
    browser.see("row 1 is bad Attempt 2", panel("Attempts"))
    browser.see('"big": 12345678901234567890', panel("Payload"))
    browser.click("Retry")
    browser.see("import ready", "h1")
    browser.press("3")

    browser.click("Retry", panel("By cause"), row="disk full")
    browser.see("Retry 30 jobs with this cause?", "dialog")
    browser.click("Retry", "dialog")
    browser.see_no("disk full", "main")
    assert queue.counts() == Counts(ready=31)

    browser.press("jjxjx")
    browser.click("Delete 2 selected")
    browser.click("Back", "dialog")
    browser.confirm("Delete 2 selected")
    browser.see("no user * send on default 58", panel("By cause"))
    assert {"f87", "f88"}.isdisjoint(app.failed_ids())

    browser.confirm("Delete all")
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
    browser.see_no("This covers", panel("Jobs"))


def test_causes_that_were_read_to_the_end_are_so_again_after_an_action(app, browser, server):
    fill_failed(server.client, ["no user %d"], 30_000)
    for number, reason in ((0, "oldest"), (1, "unwanted")):
        server.client.hset("queue-work:{default}:records", f"s:f{number}",
                           f'{{"job":"send","reason":"{reason}"}}')
    browser.visit(Dashboard(app).link, "failed")
    browser.click("Read on", panel("By cause"))
    browser.see("oldest", panel("By cause"))
    browser.see_no("This covers", panel("By cause"))

    browser.confirm("Delete", panel("By cause"), row="unwanted")

    browser.see_no("unwanted", panel("By cause"))
    browser.see("oldest", panel("By cause"))


def test_causes_keep_errors_and_codes_apart(app, browser, queue):
    errors = ["KeyError: 'name'", "ZeroDivisionError: division by zero", "SMTP 421 try later",
              "SMTP 550 try later", "S3 upload failed", "EC2 upload failed", "第3行的格式不对"]
    app.job("import", 'printf "Traceback (most recent call last):\\n%s\\n" "$JOB_DATA_e"; exit 1')
    app.dispatch("import", "--each", "e={}", feed="\n".join(errors).encode())
    app.drain()
    browser.visit(Dashboard(app).link, "failed")

    browser.see_rows(len(errors), panel("By cause"))
    browser.see("行的格式不对", panel("By cause"))
    browser.click("Delete", panel("By cause"), row="SMTP 421")
    browser.see("SMTP 421", "dialog")
    browser.click("Delete", "dialog")
    browser.see("Deleted 1 job")
    browser.see_rows(len(errors) - 1, panel("Jobs"))
    assert "SMTP 550" in browser.text(panel("Jobs")) and len(app.failed()) == len(errors) - 1


def test_the_hint_of_new_failures_does_not_claim_that_they_match(app, browser, server):
    fill_failed(server.client, ["disk full"], 2)
    browser.visit(Dashboard(app).link, "failed?text=disk")
    browser.see_rows(2, panel("Jobs"))
    app.send("other")
    app.drain("--", "false")

    browser.see("Refresh", ".heading")
    assert "new" not in browser.text(".heading")
    browser.go("failed")
    browser.see_rows(3, panel("Jobs"))
    app.send("other")
    app.drain("--", "false")
    browser.click("Show 1 new")
    browser.see_rows(4, panel("Jobs"))
