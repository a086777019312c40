"""What must hold of a queue's groups. checks.py applies these too.

A job has no promise from its group if the queue was regrouped during its life.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise
from typing import Iterator

from .blame import RECOVERY, Blame, first_between
from .evidence import Effect, Evidence, Run
from .flow_checks import bursts, crowds, first_start, runs_of
from .setups import CAPPED_QUEUE, ORDERED_QUEUE, TURNS_QUEUE
from .stage import GROUP_RUNNING, GROUP_STARTS_A_SECOND
from .workloads import MANY

HOLD = 0.3  # Seconds, as resident.py answers.


def groups_of(evidence: Evidence, queue: str) -> dict[object, list[str]]:
    """The jobs that started in each group, in the order in which they were pushed."""
    jobs, groups = evidence.jobs, defaultdict(list)
    started = [id for id, job in jobs.items() if job.kind.queue == queue and id in evidence.runs]
    for job_id in sorted(started, key=lambda id: (jobs[id].sent, jobs[id].number)):
        groups[jobs[job_id].kind.group_of(jobs[job_id].number)].append(job_id)
    return groups


def grouped_runs(evidence: Evidence, blame: Blame, job_ids: list[str]) -> list[Run]:
    return runs_of(evidence, blame, [id for id in job_ids if not blame.regrouping(id)])


def groups_start_in_order(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """Even a failover keeps that, unless it revives a job that had failed without a start.

    A queue that runs one job at a time keeps it through a regrouping too.
    """
    def has_place(job_id: str) -> bool:
        job = evidence.jobs[job_id]
        return (
            job.is_accepted and (job.kind.tries == MANY or not blame.rewind(job_id))
            and (job.kind.queue == TURNS_QUEUE or not blame.regrouping(job_id))
        )

    for queue in (ORDERED_QUEUE, TURNS_QUEUE):
        for group, job_ids in groups_of(evidence, queue).items():
            for earlier, later in pairwise(filter(has_place, job_ids)):
                if first_start(evidence, later) < first_start(evidence, earlier):
                    yield f"in group {group} of {queue}, {later} started before {earlier}"


def retries_hold_back_their_group(evidence: Evidence, blame: Blame) -> Iterator[str]:
    for group, job_ids in groups_of(evidence, ORDERED_QUEUE).items():
        placed = (
            id for id in job_ids
            if evidence.jobs[id].is_accepted and not blame.rewind(id) and not blame.regrouping(id)
        )
        for earlier, later in pairwise(placed):
            last = max(run.start for run in evidence.runs[earlier])
            if first_start(evidence, earlier) < first_start(evidence, later) < last:
                yield f"in group {group}, {later} started between two runs of {earlier}"


def group_limits_hold(evidence: Evidence, blame: Blame) -> Iterator[str]:
    for queue, most in GROUP_RUNNING.items():
        for group, job_ids in groups_of(evidence, queue).items():
            runs = grouped_runs(evidence, blame, job_ids)
            for crowd in crowds(runs, most):
                yield f"{len(crowd)} jobs of group {group} of {queue} ran at once: {crowd}"
            if queue == CAPPED_QUEUE:
                yield from bursts(runs, blame, GROUP_STARTS_A_SECOND, most)


def holds_are_kept(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """Redis hears of a hold some time before its job starts again. For as long as it lasts, only
    jobs that had the group's other slots already may start."""
    slots = GROUP_RUNNING[CAPPED_QUEUE]
    steps = [fault for fault in evidence.faults if fault.effect is Effect.STEPS_CLOCK]
    for group, job_ids in groups_of(evidence, CAPPED_QUEUE).items():
        starts = sorted(run.start for run in grouped_runs(evidence, blame, job_ids))
        for job_id in job_ids:
            for run, again in pairwise(grouped_runs(evidence, blame, [job_id])):
                if (
                    run.ending != "hold" or blame.interruption(run, again.start)
                    or first_between(steps, run.end, again.start)
                ):
                    continue
                between = starts[bisect_right(starts, run.end):bisect_left(starts, again.start)]
                times = [run.end, *between, *slots * [again.start]]
                if all(last - first < HOLD for first, last in zip(times, times[slots:])):
                    yield f"group {group} did not wait after {job_id} asked at {run.end}"


def groups_take_turns(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """While a group's job waits, no other group starts two.

    One more may have been reserved before that job came. Each fault may cost the group a turn,
    by a reservation that never starts. A full Redis leaves new jobs out of their groups.
    """
    groups = groups_of(evidence, TURNS_QUEUE)
    starts = {
        group: sorted(run.start for id in job_ids for run in evidence.runs[id])
        for group, job_ids in groups.items()
    }
    for group, job_ids in groups.items():
        for job_id in job_ids:
            job, start = evidence.jobs[job_id], first_start(evidence, job_id)
            before = bisect_left(starts[group], start)
            since = max(job.confirmed, starts[group][before - 1] if before else 0)
            passed = max(
                bisect_left(others, start) - bisect_right(others, since)
                for others in starts.values()
            )
            if passed <= 2 or not job.is_accepted or blame.rewind(job_id):
                continue
            faults = [
                fault for fault in evidence.faults
                if first_between([fault], since - RECOVERY, start)
            ]
            if passed > 2 + len(faults) and not any(
                fault.name == "fill-redis" or fault.queue == TURNS_QUEUE for fault in faults
            ):
                yield f"another group had {passed} turns while {job_id} of {group} waited"


GROUP_CHECKS = [
    groups_start_in_order, retries_hold_back_their_group, group_limits_hold, holds_are_kept,
    groups_take_turns,
]
