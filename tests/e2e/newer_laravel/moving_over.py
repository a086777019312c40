"""A multi-tenant project with Horizon and Sentry moves over with no flags, and is then deployed."""

import gzip
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from support.releases import Releases, under_supervisor, under_systemd
from support.waiting import eventually

TWO_MINUTES = 130  # A minute's repeats keep the code that they began with, as in `schedule:run`.
BILL_COMMAND = r"""
Artisan::command('bill {event} {queue}', function (string $event, string $queue) {
    Spatie\Multitenancy\Models\Tenant::all()->eachCurrent(function () use ($event, $queue) {
        App\Jobs\Bill::dispatch($event)->onQueue($queue);
    });
});
"""
SCHEDULE = (
    r"foreach (Spatie\Multitenancy\Models\Tenant::all() as $tenant) $schedule->call("
    r"fn () => App\Ledger::note('tick', $tenant->name, 0, ['', base_path()]))->everyTwoSeconds()",
    "$schedule->command('bill scheduled reports')->everyFiveSeconds()->withoutOverlapping()",
)
TENANTS = {"ann", "bob"}


@pytest.fixture
def sentry(project):
    """The bodies that the application sends to a stand-in for Sentry."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            is_packed = self.headers["Content-Encoding"] == "gzip"
            bodies.append((gzip.decompress(body) if is_packed else body).decode())
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        project.configure(SENTRY_LARAVEL_DSN=f"http://key@127.0.0.1:{server.server_port}/1")
        yield bodies
        server.shutdown()


@pytest.fixture
def shop(project, sentry):
    project.as_home()
    # The one step of Sentry's installation that no command does.
    handler = "function (Exceptions $exceptions): void {"
    project.edit("bootstrap/app.php", handler,
                 handler + r" \Sentry\Laravel\Integration::handles($exceptions);")
    project.edit("config/horizon.php", "'queue' => ['default']", "'queue' => ['high', 'reports']")
    with (project.folder / "routes/console.php").open("a") as routes:
        routes.write(BILL_COMMAND)
    project.add_tenants(*sorted(TENANTS))
    project.schedule(*SCHEDULE)
    return project


@pytest.mark.parametrize("monitor, link", [
    (under_supervisor, "srv/current"), (under_systemd, "srv/current"),
    (under_supervisor, "www/shop"), (under_systemd, "www/shop"),
])
def test_it_moves_over_and_follows_a_deploy(shop, runner, ledger, sentry, monitor, link):
    def seen(event):
        return [(each.id, *json.loads(each.detail)) for each in ledger.entries(event)]

    def for_each_tenant(queue, release):
        return {(tenant, queue, str(release)) for tenant in TENANTS}

    def assert_jobs_run_in(release, event):
        runner.run("php", "artisan", "bill", event, "high", cwd=releases.link)
        ledger.wait_for(event, len(TENANTS))
        assert sorted(seen(event)) == sorted(for_each_tenant("high", release))

    def assert_events_run_in(release):
        eventually(lambda: set(seen("tick")) >= for_each_tenant("", release), TWO_MINUTES)
        count = len(seen("scheduled"))
        eventually(lambda: set(seen("scheduled")[count:]) >= for_each_tenant("reports", release))

    releases = Releases(shop, link)
    worker = monitor(runner, releases.link, "queue-work")
    scheduler = monitor(runner, releases.link, "queue-schedule", "work")
    assert_jobs_run_in(releases.first, "before")
    assert "config/horizon.php" in worker.lines[0]
    assert_events_run_in(releases.first)

    second = releases.deploy()
    runner.run("php", "artisan", "queue:restart", cwd=releases.link)
    assert_jobs_run_in(second, "after")
    assert_events_run_in(second)

    shutil.rmtree(releases.first)
    assert_jobs_run_in(second, "doomed")
    assert_events_run_in(second)
    eventually(lambda: len(shop.failed_jobs()) == len(TENANTS))
    eventually(lambda: all(f"{tenant} cannot be billed" in "".join(sentry) for tenant in TENANTS))
    assert scheduler.stdout.count("scheduling 3 tasks") == (1 if link == "srv/current" else 2)
