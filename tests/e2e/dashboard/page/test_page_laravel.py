"""A Laravel application's failed jobs, batches and tasks on the page."""

from support.browser import panel
from support.dashboard import Dashboard


def test_its_failed_jobs_are_listed_grouped_searched_retried_and_deleted(laravel, browser):
    app = laravel.as_home()
    laravel.act("throw", count=2)
    laravel.act("fail:SMTP 550")
    app.drain()
    browser.open(Dashboard(app).link)
    browser.see("Failed 3", "nav")
    browser.go("failed")

    browser.see("RuntimeException: it went", panel("By cause"))
    browser.see_rows(2, panel("By cause"))
    browser.search("smtp")
    browser.see_rows(1, panel("Jobs"))
    browser.click("App\\Jobs\\Act", panel("Jobs"))
    browser.see("app/Jobs/Act.php", panel("Stack trace"))
    browser.click("Retry")
    browser.see("ready", "h1")

    browser.go("failed")
    browser.confirm("Delete", panel("By cause"), row="it went")
    browser.see("Deleted 2 jobs")
    browser.see("There are no failed jobs")
    assert laravel.failed_jobs() == [] and laravel.queue.counts().ready == 1


def test_its_batches_are_shown_and_a_store_that_is_away_is_not_called_empty(laravel, browser):
    app = laravel.as_home()
    laravel.evaluate("Bus::batch([new Act(), new Act()])->name('Import')->dispatch()")
    laravel.sql("ALTER TABLE failed_jobs RENAME TO elsewhere")
    browser.visit(Dashboard(app).link, "batches")

    browser.see("Import running", panel("Laravel's batches"))
    assert "There are no batches" not in browser.text()
    browser.go("failed")
    browser.see("Laravel's failed jobs cannot be read", "[role=alert]")
    assert "There are no failed jobs" not in browser.text()


def test_a_failing_command_shows_its_output(laravel, browser):
    app = laravel.as_home()
    laravel.schedule("$schedule->command('nonsense')->everyMinute()")
    app.run("queue-schedule", "run")
    browser.visit(Dashboard(app).link, "schedule")

    browser.see("failed", panel("Latest runs"))
    browser.find_all("summary")[0].click()
    browser.see('nonsense" is not defined', ".output")
