"""Runs a command as systemd 252 runs a service with WorkingDirectory= and Restart=always.

    service_manager.py DIRECTORY COMMAND...

Each start follows DIRECTORY afresh. It sets no $PWD, and TERM goes to the main process alone, as
with KillMode=mixed. The rest of the environment stands for the unit's Environment= lines.
"""

import os
import signal
import sys
import time
import uuid

RESTART_SECONDS = 0.1


def execute(directory: str, command: list[str]) -> None:
    os.setsid()
    os.chdir(directory)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    inherited = {name: text for name, text in os.environ.items() if name not in ("PWD", "OLDPWD")}
    own = {"INVOCATION_ID": uuid.uuid4().hex, "SYSTEMD_EXEC_PID": str(os.getpid())}
    os.execvpe(command[0], command, inherited | own)


def main(directory: str, *command: str) -> None:
    signals = [signal.SIGTERM, signal.SIGINT, signal.SIGCHLD]
    signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    is_stopping = False
    while not is_stopping:
        pid = os.fork()
        if pid == 0:
            execute(directory, list(command))
        while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
            if signal.sigwait(signals) != signal.SIGCHLD and not is_stopping:
                is_stopping = True
                os.kill(pid, signal.SIGTERM)
        print(f"the service exited with status {os.waitstatus_to_exitcode(ended[1])}", flush=True)
        time.sleep(RESTART_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
