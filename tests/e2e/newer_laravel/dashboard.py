"""The dashboard's main views for an application on PostgreSQL."""

from support.browser import panel
from support.dashboard import Dashboard
from support.page import tour


def test_the_main_views(laravel, browser, postgres):
    laravel.use_postgres(postgres.new_database())
    app = laravel.as_home()
    laravel.act("pass")
    laravel.act("throw")
    done, failed = (job["uuid"] for job in laravel.queue.ready())
    app.drain()
    laravel.act("pass")
    [waiting] = (job["uuid"] for job in laravel.queue.ready())
    laravel.evaluate("Bus::batch([new SecretAct()])->name('Import')->dispatch()")
    browser.open(Dashboard(app).link)
    browser.see("Failed 1", "nav")

    browser.go("failed")
    browser.click("App\\Jobs\\Act", panel("Jobs"))
    browser.see("app/Jobs/Act.php", panel("Stack trace"))
    postgres.stop()
    try:
        browser.see("Laravel's failed jobs cannot be read", "[role=alert]")
    finally:
        postgres.start()
    browser.see("app/Jobs/Act.php", panel("Stack trace"))

    tour(browser, "App\\Jobs\\Act", done=done, failed=failed, waiting=waiting,
         error="RuntimeException: it went", name="App\\Jobs\\Act", batch="Import")
    assert laravel.failed_jobs() == []
