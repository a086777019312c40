"""A wall clock for Redis that a test can step. stepped_clock.c is the other half."""

import ctypes
import mmap
from pathlib import Path

from .paths import BIN, REPOSITORY

LIBRARY = "tests/libstepped_clock.so"


class SteppedClock:
    """It is the clock of every server that is started with `environment`."""

    def __init__(self, path: Path) -> None:
        path.write_bytes(bytes(8))
        with path.open("r+b") as file:
            self._microseconds = ctypes.c_int64.from_buffer(mmap.mmap(file.fileno(), 0))
        # The programs under test may come from a build that has no tests.
        builds = (BIN.parent, REPOSITORY / "build")
        libraries = [build / LIBRARY for build in builds if (build / LIBRARY).exists()]
        assert libraries, f"{LIBRARY} has not been built"
        self.environment = {"LD_PRELOAD": str(libraries[0]), "CLOCK_OFFSET_FILE": str(path)}

    @property
    def offset(self) -> float:
        """Seconds ahead of the true time."""
        return self._microseconds.value / 1e6

    def step(self, seconds: float) -> None:
        self._microseconds.value += round(seconds * 1e6)
