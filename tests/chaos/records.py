"""Reads what the handlers wrote, and Redis's times, into evidence."""

import json
import re
from collections import defaultdict
from typing import Iterator

from .evidence import Effect, Fault, Job, Run, Sighting
from .workloads import CALLBACK, Chain

RECORD = re.compile(r"\[[^][\n]*\]")


def whole_records(text: str) -> Iterator[str]:
    """Each is in brackets. A kill can cut a write short, and the next then follows the stump."""
    return (match[0] for match in RECORD.finditer(text))


def read_runs(ledger: str) -> dict[str, list[Run]]:
    """Each job's runs, by attempt. A record is [EVENT ID ATTEMPT PID TIME GUARD WORKER NUMBER]."""
    runs = defaultdict(list)
    for record in whole_records(ledger):
        event, job_id, attempt, pid, moment, guard, worker, number = record[1:-1].split()
        if event == "start":
            runs[job_id].append(
                Run(int(attempt), int(number), worker, int(pid), int(guard), float(moment))
            )
            continue
        run = next(
            run for run in reversed(runs[job_id])
            if (run.handler, run.attempt, run.ending) == (int(pid), int(attempt), None)
        )
        if event == "tick":
            run.tick = float(moment)
        else:
            run.end, run.ending = float(moment), event
    for story in runs.values():
        story.sort(key=lambda run: run.attempt)
    return dict(runs)


def read_sightings(text: str) -> dict[str, Sighting]:
    sightings: dict[str, Sighting] = {}
    for job_id, name, batch, number, pushed in map(json.loads, whole_records(text)):
        sightings.setdefault(job_id, Sighting(name, batch, number, set())).pushes.add(pushed)
    return sightings


def true_times(moment: float, faults: list[Fault]) -> list[float]:
    """When Redis's clock may have shown this."""
    return [moment] + [
        moment - fault.step for fault in faults
        if fault.effect is Effect.STEPS_CLOCK and fault.start <= moment - fault.step <= fault.end
    ]


def adopt(jobs: dict[str, Job], sightings: dict[str, Sighting], faults: list[Fault]) -> None:
    """Adds the jobs whose ids no producer was told, so that every check applies to them."""
    # The first push of each number. If that one was in doubt, so is whatever may stem from it.
    originals = {job.number: job for job in sorted(jobs.values(), key=lambda job: -job.sent)}
    for job_id, sighting in sightings.items():
        pushed = min(sighting.pushes)
        if job := jobs.get(job_id):
            # A later, duplicate push prints the id too, so the earliest push counts.
            jobs[job_id] = job._replace(sent=min(job.sent, pushed))
        elif not sighting.batch:
            job = originals[sighting.number]
            # A failover that doubles one step of a chain doubles all that follow.
            jobs[job_id] = job if isinstance(job.kind, Chain) else job._replace(sent=pushed)
        elif sighting.name.startswith("on-"):
            jobs[job_id] = Job(CALLBACK, 0, True, min(true_times(pushed, faults)))
        elif member := jobs.pop(f"{sighting.batch}/{sighting.number}", None):
            jobs[job_id] = member
