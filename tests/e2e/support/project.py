"""A private copy of the application that `tests/laravel/install project` makes.

That is Laravel 12's own skeleton, with Horizon, Sentry and spatie/laravel-multitenancy, each with
its published configuration. It has laravel_app's jobs too, so `act` and `schedule` work. Jobs are
tenant-aware only if they implement TenantAware.

QUEUE_WORK_CACHE  where it was installed (default: ~/.cache/queue-work)
"""

import os
import shutil
from pathlib import Path

from .laravel import LaravelApp
from .paths import E2E

CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
INSTALLED = Path(os.environ.get("QUEUE_WORK_CACHE") or CACHE_HOME / "queue-work") / "project"

CONSOLE_ROUTES = r"""
Illuminate\Console\Application::starting(fn ($artisan) => $artisan->resolve(App\Console\PushJobs::class));

if (is_file(base_path('schedule.php'))) {
    $schedule = Illuminate\Support\Facades\Schedule::getFacadeRoot();
    require base_path('schedule.php');
}
"""  # noqa: E501
TENANT_JOB = r"""<?php

namespace App\Jobs;

use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Foundation\Queue\Queueable;
use Spatie\Multitenancy\Jobs\TenantAware;
use Spatie\Multitenancy\Models\Tenant;

class Bill implements ShouldQueue, TenantAware
{
    use Queueable;

    public function __construct(public string $event) {}

    public function handle(): void
    {
        $tenant = Tenant::current()->name;
        \App\Ledger::note($this->event, $tenant, $this->attempts(), [$this->job->getQueue(), base_path()]);
        throw_if($this->event === 'doomed', new \RuntimeException("$tenant cannot be billed"));
    }
}
"""  # noqa: E501


class Project(LaravelApp):
    """Sentry has no DSN, and so sends nothing, until a test configures SENTRY_LARAVEL_DSN."""

    def edit(self, path: str, old: str, new: str) -> None:
        """Replaces the first `old` in one of the application's files."""
        text = (self.folder / path).read_text()
        assert old in text, f"{path} has no {old}"
        (self.folder / path).write_text(text.replace(old, new, 1))

    def add_tenants(self, *names: str) -> None:
        """Their ids count from 1. It also adds App\\Jobs\\Bill, which notes its current tenant."""
        (self.folder / "app/Jobs/Bill.php").write_text(TENANT_JOB)
        rows = ", ".join(f"('{name}', '{name}.test', '{name}')" for name in names)
        self.sql(f"INSERT INTO tenants (name, domain, database) VALUES {rows}")

    def _copy(self) -> None:
        assert (INSTALLED / "installed").exists(), "run `tests/laravel/install project` first"
        self._copy_but_link_packages()
        shutil.copytree(E2E / "laravel_app/app", self.folder / "app", dirs_exist_ok=True,
                        ignore=shutil.ignore_patterns("Kernel.php"))
        self.edit("bootstrap/providers.php", "];", "    App\\Providers\\Witness::class,\n];")
        self.edit("config/multitenancy.php", "'queues_are_tenant_aware_by_default' => true",
                  "'queues_are_tenant_aware_by_default' => false")
        with (self.folder / "routes/console.php").open("a") as routes:
            routes.write(CONSOLE_ROUTES)
        self.configure(APP_NAME="Shop", APP_ENV="production", APP_KEY="k" * 32,
                       QUEUE_CONNECTION="redis", MAIL_MAILER="array", SENTRY_LARAVEL_DSN="")

    def _copy_but_link_packages(self) -> None:
        """The autoloader is copied, because it finds app/ by its own real path."""
        vendor = INSTALLED / "vendor"
        packages = [path.name for path in vendor.glob("*/") if path.is_dir()]
        packages.remove("composer")
        shutil.copytree(INSTALLED, self.folder,
                        ignore=lambda folder, _: packages if Path(folder) == vendor else [])
        for name in packages:
            (self.folder / "vendor" / name).symlink_to(vendor / name)

    def _create_tables(self) -> None:
        self.artisan("migrate", "--force", "--path=database/migrations",
                     "--path=database/migrations/landlord")
