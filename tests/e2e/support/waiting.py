"""Waiting for a condition, and watching that one holds."""

import time
from typing import Callable, TypeVar

T = TypeVar("T")

TIMEOUT = 30.0  # Seconds. Only a failing test waits this long.
LONG = 150.0  # Seconds for heavy work, as a sanitized build on a busy machine needs.
SLACK = 6.0  # Seconds added to a promised time, as the machine may be overloaded.


def eventually(probe: Callable[[], T], timeout: float = TIMEOUT) -> T:
    """Returns the probe's first true result."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.005
    while True:
        expired = time.monotonic() > deadline
        if result := probe():
            return result
        assert not expired, f"still {result!r} after {timeout:g} s"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)


def within(seconds: float, probe: Callable[[], T]) -> T:
    """Like eventually, for a time that the product promises.

    It waits SLACK longer, so it tells the promised way only from one that is slower than that.
    Put the slow way out of reach, or count commands.
    """
    __tracebackhide__ = True
    return eventually(probe, seconds + SLACK)


def throughout(seconds: float, probe: Callable[[], object]) -> None:
    """Fails if the probe turns false in that time."""
    __tracebackhide__ = True
    start = time.monotonic()
    while True:
        elapsed = time.monotonic() - start
        assert probe(), f"no longer true after {elapsed:.2f} s"
        if elapsed >= seconds:
            return
        time.sleep(0.05)
