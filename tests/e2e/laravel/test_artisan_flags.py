"""Every flag of `artisan queue:work` is accepted, and means the same."""

import re

import pytest


def test_each_flag_in_artisans_help_is_known(laravel):
    help_text = laravel.artisan("queue:work", "--help", "--no-ansi").stdout
    flags = set(re.findall(r"(?<![\w-])--[a-z-]+", help_text))
    assert {"--verbose", "--env", "--no-interaction", "--tries"} <= flags

    ours = laravel.as_home().run("queue-work", "-h").stdout
    assert flags <= set(re.findall(r"--[a-z-]+", ours))


def test_console_flags_reach_php(laravel, ledger):
    php = "return [...array_slice($_SERVER['argv'], -3), shell_exec('echo $SHELL_VERBOSITY')];"
    laravel.push(r"App\Jobs\Evaluate@handle", {"php": php})

    worker = laravel.as_home().drain("-vv", "-n", "--ansi", "--no-ansi", "--silent")

    assert worker.rows == []
    assert ledger.details("php-done") == [r'["-vv","--no-interaction","--no-ansi","2\n"]']


def test_env_chooses_the_env_file(laravel):
    settings = (laravel.folder / ".env").read_text()
    (laravel.folder / ".env.staging").write_text(settings + "REDIS_QUEUE=staged\nSTAGE=seen\n")
    laravel.act(f"shell:echo $STAGE > {laravel.folder}/stage", queue="staged")

    assert laravel.as_home().drain("--env=staging").outcomes() == [("success", 1)]
    assert (laravel.folder / "stage").read_text() == "seen\n"


@pytest.mark.parametrize("share, processes", [("80%", 1), ("20%", 2)])
def test_memory_as_a_share_of_phps_limit(laravel, ledger, share, processes):
    app = laravel.as_home()
    php = app.script("php.sh", 'exec php -d memory_limit=400M "$@"')
    leak = "if (env('LEAK')) Queue::after(fn () => $GLOBALS['leak'] = str_repeat('x', 100 << 20));"
    witness = laravel.folder / "app/Providers/Witness.php"
    witness.write_text(witness.read_text().replace("if (env('FORWARDS'))", leak + "\nif (false)"))
    laravel.configure(LEAK=1)
    laravel.act(count=2)

    app.drain(f"--php={php}", f"--memory={share}")

    assert len({entry.pid for entry in ledger.entries("php-done")}) == processes


def test_a_share_of_memory_needs_php(app):
    problem = app.run("queue-work", "--memory=80%", "--", "true", status=64).stderr
    assert "only for Laravel's jobs" in problem
