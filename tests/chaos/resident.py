"""The resident handler. It acts out each job's steps, and notes them in the ledger.

Its argument is the number of jobs that it runs at once. workloads.py describes the steps, and
records.py the ledger's lines. A job's end is noted before it is answered.
"""

import heapq
import json
import os
import random
import select
import sys
import time

CHANNEL = 3
TICK = 0.1  # Seconds between the notes by which a lingering job shows its progress.
LEDGER = os.environ["LEDGER"]
ANSWERS = {
    "done": "done {}\n",
    "error": "error {} as planned\n",
    "fail": "fail {} as planned\n",
    "release": "release {} 0.05\n",
    "hold": "hold {} 0.3\n",
}
TOSSES = {"dither": ("release", "done"), "balk": ("hold", "done", "done")}


class Handler:
    def __init__(self) -> None:
        self.ledger = os.open(LEDGER, os.O_WRONLY | os.O_APPEND)
        self.sightings = os.open(f"{LEDGER}-flows", os.O_WRONLY | os.O_APPEND)
        self.family = f"{os.getppid()} {os.environ['CHAOS_WORKER']}"
        self.running: list[tuple[float, int, str, dict]] = []  # A heap, by the time of the step.

    def note(self, events: list[tuple[str, dict]]) -> None:
        middle = f"{os.getpid()} {time.time():.6f} {self.family}"
        os.write(self.ledger, "".join(
            f"[{event} {job['payload']['uuid']} {job['attempt']} "
            f"{middle} {job['payload']['data']['number']}]\n"
            for event, job in events
        ).encode())

    def note_sighting(self, payload: dict) -> None:
        """A callback is always done, and a batch's has no data of ours."""
        data = payload["data"]
        if payload["job"].startswith("on-"):
            payload["data"] = data = {"number": 0, "seconds": 0, **data, "steps": "done"}
        batch = payload.get("flow", data).get("batch")
        sighting = [payload["uuid"], payload["job"], batch, data["number"], payload["createdAt"]]
        os.write(self.sightings, json.dumps(sighting).encode() + b"\n")

    def start(self, jobs: list[dict]) -> None:
        for payload in (job["payload"] for job in jobs):
            if "flow" in payload or payload["job"].startswith("on-"):
                self.note_sighting(payload)
        self.note([("start", job) for job in jobs])
        for job in jobs:
            data = job["payload"]["data"]
            step = data["steps"].split()[:job["attempt"]][-1]
            if step in TOSSES:
                step = random.choice(TOSSES[step])
            if step == "linger":
                with open(f"{LEDGER}-holder-{data['number']}", "w") as holder:
                    holder.write(os.environ["CHAOS_WORKER"])
            if step != "hang":
                self.plan(data["seconds"], step, job)

    def plan(self, seconds: float, step: str, job: dict) -> None:
        heapq.heappush(self.running, (time.monotonic() + seconds, job["tag"], step, job))

    def linger(self, job: dict) -> str:
        if os.path.exists(f"{LEDGER}-over-{job['payload']['data']['number']}"):
            return "done"
        self.plan(TICK, "linger", job)
        return "tick"

    def end_what_is_due(self) -> None:
        due = []
        while self.running and self.running[0][0] <= time.monotonic():
            *_, step, job = heapq.heappop(self.running)
            due.append((self.linger(job) if step == "linger" else step, job))
        if due:
            self.note(due)
            answers = (ANSWERS[step].format(job["tag"]) for step, job in due if step != "tick")
            os.write(CHANNEL, "".join(answers).encode())

    def serve(self, slots: int) -> None:
        os.write(CHANNEL, b"ready %d\n" % slots)
        unfinished = b""
        while True:
            wait = max(0.002, self.running[0][0] - time.monotonic()) if self.running else None
            if select.select([CHANNEL], [], [], wait)[0]:
                if not (data := os.read(CHANNEL, 1 << 20)):
                    return
                *lines, unfinished = (unfinished + data).split(b"\n")
                self.start([json.loads(line) for line in lines])
            self.end_what_is_due()


Handler().serve(int(sys.argv[1]))
