"""One started program and its output."""

import json
import subprocess
from pathlib import Path
from typing import Any, Optional

from .waiting import TIMEOUT


def json_lines(text: bytes) -> list[dict]:
    """The rows of JSON Lines, without a last one that is still being written."""
    return [json.loads(line) for line in text.split(b"\n")[:-1]]


class Process:
    """Output goes to files named after `stem`, unless Popen's options send it elsewhere."""

    def __init__(self, command: list, stem: Path, **options: Any) -> None:
        self.command = command
        self._stdout = stem.with_suffix(".out")
        self._stderr = stem.with_suffix(".err")
        with self._stdout.open("ab") as stdout, self._stderr.open("ab") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.popen = subprocess.Popen(command, start_new_session=True, **streams | options)
        self.pid = self.popen.pid

    @property
    def stdout_bytes(self) -> bytes:
        return self._stdout.read_bytes()

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    @property
    def lines(self) -> list[str]:
        return self.stdout.splitlines()

    @property
    def rows(self) -> list[dict]:
        return json_lines(self.stdout_bytes)

    def is_running(self) -> bool:
        return self.popen.poll() is None

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def write(self, data: bytes) -> None:
        """Feeds a process that was started with stdin=subprocess.PIPE."""
        self.popen.stdin.write(data)
        self.popen.stdin.flush()

    def finish(self, status: int = 0, feed: Optional[bytes] = None, timeout: float = TIMEOUT):
        """Ends its input, and waits for it to exit with that status. Returns itself."""
        __tracebackhide__ = True
        self.popen.communicate(feed, timeout)
        assert self.popen.returncode == status, self.stderr
        return self

    def stop(self):
        """Asks it to stop, and expects a clean exit. Returns itself."""
        __tracebackhide__ = True
        self.popen.terminate()
        return self.finish()

    def summary(self) -> str:
        words = " ".join(str(word)[:100] for word in self.command)
        output = self.stdout_bytes[-3000:].decode(errors="replace") + self.stderr[-3000:]
        return f"$ {words}  [pid {self.pid}, status {self.popen.returncode}]\n{output}"
