"""An application as `composer create-project` makes it, with popular packages."""

import pytest

from support.waiting import eventually


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_its_jobs_run_and_fail_into_its_own_database(project, database, ledger, request):
    if database == "postgres":
        project.use_postgres(request.getfixturevalue("postgres").new_database())
    project.act("pass")
    project.act("throw")

    project.as_home().drain("--queue=default")

    assert ledger.details("php-start") == [f'"{project.folder}"'.replace("/", r"\/")] * 2
    assert ledger.events().count("php-done") == 1
    [row] = project.failed_jobs()
    assert "it went" in row["exception"]


def test_its_horizon_file_gives_the_pools(project):
    project.edit("config/horizon.php", "'queue' => ['default']", "'queue' => ['high', 'default']")
    project.act(queue="high")

    worker = project.as_home().worker()

    assert worker.wait_for("success")[0]["queue"] == "high"
    assert worker.rows[1]["message"].endswith("10 at once, 1 kept for each queue")
    eventually(lambda: project.artisan("horizon:supervisors").stdout.count("supervisor-1"))
