"""What must hold of batches, chains, unique jobs and limits. checks.py applies these too."""

import math
from collections import defaultdict
from itertools import pairwise
from typing import Callable, Iterator

from .blame import Blame
from .evidence import Evidence, Run
from .setups import LIMITED_QUEUE
from .stage import MOST_RUNNING, MOST_STARTS_A_SECOND
from .workloads import Chain, Unique


def jobs_of(evidence: Evidence, kind: type) -> list[str]:
    return [job_id for job_id, job in evidence.jobs.items() if isinstance(job.kind, kind)]


def grouped(job_ids: list[str], key: Callable[[str], object]) -> dict:
    groups = defaultdict(list)
    for job_id in job_ids:
        groups[key(job_id)].append(job_id)
    return groups


def first_start(evidence: Evidence, job_id: str) -> float:
    return min(run.start for run in evidence.runs[job_id])


def first_end(evidence: Evidence, job_id: str) -> float:
    """The earliest moment at which Redis may have learnt that the job is over."""
    runs = evidence.runs[job_id]
    return min((run.end for run in runs if run.ending in ("done", "fail")), default=math.inf)


def callbacks_come_once_and_last(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """A callback's id is fixed beforehand, so a second push shows in its `createdAt`."""
    seen = evidence.sightings
    families = grouped([job_id for job_id in seen if seen[job_id].batch], lambda id: seen[id].batch)
    for batch_id, is_whole in evidence.batches.items():
        members = [id for id in families[batch_id] if not seen[id].name.startswith("on-")]
        callbacks = sorted(set(families[batch_id]) - set(members), key=lambda id: seen[id].name)
        names = [seen[job_id].name for job_id in callbacks]
        has_failed = any(job_id in evidence.failures for job_id in members)

        allowed = [["on-catch", "on-finally"] if has_failed else ["on-finally", "on-then"]]
        if not is_whole:  # It was cut short, or left open.
            allowed = [["on-catch", "on-finally"], []]
        # A failover may undo a push that was in doubt, after some of its jobs have started.
        kept = [job_id for job_id in members if is_whole or not blame.rewind(job_id)]
        last_end = max((first_end(evidence, job_id) for job_id in kept), default=0)
        if (
            names not in allowed
            or any(first_start(evidence, job_id) < last_end for job_id in callbacks)
            or any(len(seen[id].pushes) > 1 and not blame.rewind(id) for id in callbacks)
        ):
            yield f"batch {batch_id}: {len(members)} jobs ran, and then {names}"


def chains_run_each_step_once(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """A step's id follows from the one before, so even one that a failover doubles has one id.

    A chain that was in doubt is sent again. Only a failover may cut the first one short.
    """
    seen = evidence.sightings
    steps = [job_id for job_id in jobs_of(evidence, Chain) if job_id in seen]
    for number, job_ids in grouped(steps, lambda job_id: evidence.jobs[job_id].number).items():
        kind = evidence.jobs[job_ids[0]].kind
        by_name = grouped(job_ids, lambda job_id: seen[job_id].name)
        order = [kind.name, *(["on-then", "on-then-too"] if kind.steps != "fail" else ["on-catch"])]
        order.append("on-finally")
        counts = [len(by_name[name]) for name in order]
        is_uneven = len(set(counts)) > 1 or any(len(seen[id].pushes) > 1 for id in job_ids)
        if (
            set(by_name) != set(order) or 0 in counts or max(counts) > counts[0]
            or all(first_end(evidence, id) == math.inf for id in by_name["on-finally"])
            or (is_uneven and not any(map(blame.rewind, job_ids)))
            or any(
                min(first_start(evidence, id) for id in by_name[later])
                < min(first_end(evidence, id) for id in by_name[earlier])
                for earlier, later in pairwise(order)
            )
        ):
            yield f"chain {number}: {[seen[job_id].name for job_id in job_ids]}"


def runs_of(evidence: Evidence, blame: Blame, job_ids: list[str]) -> list[Run]:
    """Without the jobs that a failover may have made Redis forget."""
    return [run for id in job_ids if not blame.rewind(id) for run in evidence.runs.get(id, ())]


def crowds(runs: list[Run], most: int) -> Iterator[list[Run]]:
    """Whenever a start makes more than `most`, the runs that were under way.

    A run is under way until its last sign of progress. So one that is suspended and then killed
    has made room, but one that goes on after another has taken its place has not.
    """
    under_way: list[Run] = []
    for run in sorted(runs, key=lambda run: run.start):
        under_way = [other for other in under_way if other.last_seen > run.start] + [run]
        if len(under_way) > most:
            yield under_way


def bursts(runs: list[Run], blame: Blame, rate: int, slots: int) -> Iterator[str]:
    """Those that hold a slot may have been granted in the second before, and be slow to start."""
    starts = sorted(run.start for run in runs if not blame.interruption(run, run.last_seen))
    for first, last in zip(starts, starts[rate + slots:]):
        if last - first < 1:
            yield f"{rate + slots + 1} jobs started in the {last - first:.3f} s from {first}"


def twins_never_meet(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """No unique job runs beside its duplicate, or beside another attempt of its own."""
    started = [job_id for job_id in jobs_of(evidence, Unique) if job_id in evidence.runs]
    for duplicates in grouped(started, lambda job_id: evidence.jobs[job_id].number).values():
        name = evidence.jobs[duplicates[0]].kind.name
        for crowd in crowds(runs_of(evidence, blame, duplicates), 1):
            yield f"{name} ran twice at once: {crowd}"
        duplicates.sort(key=lambda job_id: first_start(evidence, job_id))
        for earlier, later in pairwise(duplicates):
            is_early = first_start(evidence, later) < first_end(evidence, earlier)
            if is_early and earlier not in evidence.failures and not blame.rewind(earlier):
                yield f"{name} {later} started before {earlier} had ended"


def limits_hold(evidence: Evidence, blame: Blame) -> Iterator[str]:
    by_queue = grouped(list(evidence.jobs), lambda job_id: evidence.jobs[job_id].kind.queue)
    for queue, most in MOST_RUNNING.items():
        for crowd in crowds(runs_of(evidence, blame, by_queue[queue]), most):
            yield f"{len(crowd)} jobs of {queue} ran at once: {crowd}"

    runs = runs_of(evidence, blame, by_queue[LIMITED_QUEUE])
    yield from bursts(runs, blame, MOST_STARTS_A_SECOND, MOST_RUNNING[LIMITED_QUEUE])


FLOW_CHECKS = [
    callbacks_come_once_and_last, chains_run_each_step_once, twins_never_meet, limits_hold,
]
