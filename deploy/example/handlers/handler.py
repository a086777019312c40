#!/usr/bin/env python3
"""A resident handler in Python.

    queue-work --resident -- python3 handler.py
"""
import json
import socket
import time
import traceback
from typing import Any, Callable

Progress = Callable[[float, str], None]


def run_job(name: str, data: Any, progress: Progress) -> Any:
    """Your work goes here. Return any result, or raise an exception to fail the attempt."""
    if name == "greet":
        print(f"Hello, {data['name']}", flush=True)
    if name == "render":
        for page in range(data["pages"]):
            progress(100 * page / data["pages"], f"page {page + 1}")
            time.sleep(0.1)
        return {"rendered": data["pages"]}
    return None


def handle(line: bytes, worker: socket.socket) -> None:
    tag = int(line[len(b'{"tag":'):line.index(b",")])

    def say(word: str, text: str) -> None:
        one_line = text.replace("\n", " ")
        worker.sendall(f"{word} {tag} {one_line}\n".encode(errors="replace"))

    try:
        payload = json.loads(line)["payload"]
        result = run_job(payload["job"], payload.get("data"),
                         lambda percent, note: say("progress", f"{percent} {note}"))
        say("done", "" if result is None else json.dumps(result))
    except Exception as error:
        traceback.print_exc()
        say("error", f"{type(error).__name__}: {error}"[:1000])


def main() -> None:
    with socket.socket(fileno=3) as worker, worker.makefile("rb") as lines:
        worker.sendall(b"ready 1\n")
        for line in lines:
            if line.endswith(b"\n"):  # else the worker went away in the middle of it
                handle(line, worker)


if __name__ == "__main__":
    main()
