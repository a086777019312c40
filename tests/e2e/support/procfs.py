"""What /proc says about a process."""

import os
from contextlib import suppress
from pathlib import Path

SANITIZED = os.environ.get("QUEUE_WORK_SANITIZED") == "1"
# AddressSanitizer keeps up to 256 MB of freed memory, and shadows all of it.
SANITIZER_OVERHEAD_MB = 512 if SANITIZED else 0
GONE = (FileNotFoundError, ProcessLookupError, PermissionError)


def read(pid: int, name: str) -> bytes:
    """A file of the process; empty if the process is gone or is somebody else's."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except GONE:
        return b""


def status(pid: int) -> dict[str, str]:
    lines = read(pid, "status").decode(errors="replace").splitlines()
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_alive(pid: int) -> bool:
    return status(pid).get("State", "X")[0] not in "XZ"


def is_stopped(pid: int) -> bool:
    return status(pid).get("State", "X")[0] == "T"


def catches(pid: int, signal: int) -> bool:
    return bool(int(status(pid).get("SigCgt", "0"), 16) >> (signal - 1) & 1)


def all_gone(*pids: int) -> bool:
    return not any(is_alive(pid) for pid in pids)


def parent(pid: int) -> int:
    return int(status(pid)["PPid"])


def children(pid: int) -> list[int]:
    """Those of its first thread."""
    return [int(child) for child in read(pid, f"task/{pid}/children").split()]


def peak_memory_mb(pid: int) -> float:
    return int(status(pid)["VmHWM"].split()[0]) / 1024


def open_files(pid: int) -> list[str]:
    targets = []
    with suppress(*GONE):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with suppress(*GONE):
                targets.append(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
    return targets


def with_variable(name: str, value: str) -> list[int]:
    """The live processes that were started with this in their environment."""
    entry = f"{name}={value}".encode()
    pids = (int(folder) for folder in os.listdir("/proc") if folder.isdigit())
    return [pid for pid in pids if entry in read(pid, "environ").split(b"\0")]
