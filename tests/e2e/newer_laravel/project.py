"""An application as `composer create-project` makes it, with popular packages."""

import pytest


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
