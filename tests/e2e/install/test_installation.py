"""The Debian package and `cmake --install` give programs that work away from the source."""

import os
import re
import shutil

import pytest

from support.laravel import RECORD
from support.paths import REPOSITORY
from support.syntax import PROGRAMS

BUILD_SECONDS = 900


def checksum_by_example_job(runner, prefix):
    """Returns the worker's log."""
    (runner.folder / "empty").touch()
    runner.run(prefix / "bin/dispatch", "checksum", "file=empty")
    jobs = prefix / "share/doc/queue-work/examples/jobs"
    return runner.run(prefix / "bin/queue-work", f"--jobs={jobs}", "--stop-when-empty").stdout


def field(runner, deb, name):
    return runner.run("dpkg-deb", "--field", deb, name).stdout.strip()


def test_a_job_runs_from_the_unpacked_package(usr, runner, server):
    assert "e3b0c44298fc1c14" in checksum_by_example_job(runner, usr)
    assert server.leftovers() == []


def test_the_packaged_worker_carries_the_laravel_bridge(usr, runner, laravel, ledger):
    laravel.push(RECORD, {})

    runner.run(usr / "bin/queue-work", "--stop-when-empty", cwd=laravel.folder)

    assert ledger.attempts("php-done") == [1]


@pytest.mark.parametrize("program", PROGRAMS)
def test_program_package_and_changelog_agree_on_the_version(program, usr, deb, runner):
    changelog = (usr / "share/doc/queue-work/CHANGELOG.md").read_text()
    version = re.search(r"^## (\S+)", changelog, re.MULTILINE)[1]

    shown = runner.run(usr / "bin" / program, "--version").stdout

    assert shown == f"{program} (queue-work) {version}\n"
    assert field(runner, deb, "Version") == version


def test_the_package_depends_on_each_library_that_is_linked_or_loaded(usr, deb, runner):
    depends = {entry.split()[0] for entry in field(runner, deb, "Depends").split(",")}
    files = runner.run("dpkg-query", "--listfiles", *depends).lines
    programs = b"".join(path.read_bytes() for path in (usr / "bin").iterdir())

    named = {name.decode() for name in re.findall(rb"\0(lib[\w.-]+\.so[.\d]+)(?=\0)", programs)}

    assert {"libc.so.6", "libcsv.so.3", "libssl.so.3"} <= named
    assert named - {os.path.basename(path) for path in files} == set()
    assert "tzdata" in depends


def test_every_user_can_read_the_package_whatever_the_builders_umask(deb, runner):
    modes = {line.split()[0] for line in runner.run("dpkg-deb", "--contents", deb).lines}

    assert modes == {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--"}


def clone(runner, folder):
    """What is committed; or, of a source archive, all but its builds."""
    if (REPOSITORY / ".git").exists():
        runner.run("git", "config", "--global", "safe.directory", "*")  # It may be another user's.
        runner.run("git", "clone", "--quiet", REPOSITORY, folder)
    else:
        shutil.copytree(REPOSITORY, folder, ignore=lambda parent, names: [
            name for name in names if os.path.exists(f"{parent}/{name}/CMakeCache.txt")])


def test_a_job_runs_from_an_install_of_a_fresh_clone(runner, tmp_path):
    source, prefix = tmp_path / "a clone", tmp_path / "installed here"
    clone(runner, source)
    # Unoptimised, which takes half the time.
    quickly = {"CMAKE_BUILD_TYPE": "None", "CMAKE_BUILD_PARALLEL_LEVEL": os.cpu_count()}

    for step in (["-B", "build"], ["--build", "build"], ["--install", "build", "--prefix", prefix]):
        runner.run("cmake", *step, cwd=source, env=quickly, timeout=BUILD_SECONDS)
    shutil.rmtree(source)

    assert "e3b0c44298fc1c14" in checksum_by_example_job(runner, prefix)
    for program in PROGRAMS:
        assert (prefix / "bin" / program).is_file()
        assert (prefix / "share/man/man1" / f"{program}.1").is_file()
        assert (prefix / "share/bash-completion/completions" / program).is_file()
    assert (prefix / "share/zsh/site-functions/_queue-work").is_file()
