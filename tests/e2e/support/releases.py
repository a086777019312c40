"""Deploys of a Laravel application by symlink, and the process monitors that it runs under."""

import json
import shlex
import shutil
import sys
from pathlib import Path

from .laravel import LaravelApp
from .paths import BIN
from .process import Process
from .runner import Runner

SHARED = ("storage", "database/database.sqlite")
SUPERVISOR_CONFIG = """
[supervisord]
nodaemon=true
silent=true
logfile={folder}/supervisord.log
pidfile={folder}/supervisord.pid
childlogdir={folder}

[program:ours]
directory={directory}
command={command}
autorestart=true
startsecs=0
redirect_stderr=true
stdout_logfile=/dev/stdout
stdout_logfile_maxbytes=0
"""


class Releases:
    """srv/releases/N are copies of the application, which keeps what they share."""

    def __init__(self, laravel: LaravelApp, link: str = "srv/current") -> None:
        self._source = laravel.folder
        self._folder = laravel.folder.parent / "srv/releases"
        self._count = 0
        self.link = laravel.folder.parent / link
        self.link.parent.mkdir(parents=True, exist_ok=True)
        self.first = self.deploy()

    def deploy(self) -> Path:
        """Points the link at a new release, and returns its real path."""
        self._count += 1
        release = self._folder / str(self._count)
        shutil.copytree(self._source, release, symlinks=True)
        shutil.rmtree(release / "storage")
        for name in SHARED:
            (release / name).unlink(missing_ok=True)
            (release / name).symlink_to(self._source / name)
        draft = self.link.with_name("draft")
        draft.symlink_to(release)
        draft.replace(self.link)
        return release


def folders_in(details: list[str]) -> list[Path]:
    return [Path(json.loads(each)) for each in details]


def under_supervisor(runner: Runner, directory: Path, program: str, *arguments: str) -> Process:
    """Debian's Supervisor, with `directory=`. It has no control socket."""
    folder = runner.folder.parent / f"supervisor-{program}"
    folder.mkdir()
    config = folder / "supervisord.conf"
    command = shlex.join([str(BIN / program), *arguments])
    text = SUPERVISOR_CONFIG.format(folder=folder, directory=directory, command=command)
    config.write_text(text)
    return runner.start("supervisord", f"--configuration={config}", cwd="/", env={"PWD": "/"})


def under_systemd(runner: Runner, directory: Path, program: str, *arguments: str) -> Process:
    manager = Path(__file__).with_name("service_manager.py")
    command = (BIN / program, *arguments)
    return runner.start(sys.executable, "-I", manager, directory, *command, cwd="/")


def alone(runner: Runner, directory: Path, program: str, *arguments: str) -> Process:
    """With nothing to start it again, and no $PWD, as in a container."""
    return runner.start(BIN / program, *arguments, cwd=directory)
