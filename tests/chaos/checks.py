"""What must hold after any faults. A check yields a sentence for each violation."""

import math
import re
from collections import Counter
from itertools import pairwise
from typing import Callable, Iterator

from .blame import Blame
from .evidence import RELEASES, Evidence, Run
from .flow_checks import FLOW_CHECKS
from .group_checks import GROUP_CHECKS

Check = Callable[[Evidence, Blame], Iterator[str]]
CHECKS: list[Check] = [*FLOW_CHECKS, *GROUP_CHECKS]
LOST_WORKER = re.compile(r"worker \S+:(\d+) was lost")


def check(function: Check) -> Check:
    CHECKS.append(function)
    return function


def judge(evidence: Evidence) -> list[str]:
    """The violations, each after the name of its check."""
    blame = Blame(evidence)
    return [f"{each.__name__}: {text}" for each in CHECKS for text in each(evidence, blame)]


def story(evidence: Evidence, job_id: str) -> str:
    job = evidence.jobs.get(job_id)
    return (
        f"{job.kind.name if job else 'job'} {job_id}: {evidence.runs.get(job_id, 'never started')}"
        + (f", failed: {evidence.failures[job_id]}" if job_id in evidence.failures else "")
    )


def is_done(evidence: Evidence, job_id: str) -> bool:
    return any(run.ending == "done" for run in evidence.runs.get(job_id, ()))


def lost_jobs(evidence: Evidence) -> list[str]:
    return [
        job_id for job_id, job in evidence.jobs.items()
        if job.is_accepted and job_id not in evidence.failures and not is_done(evidence, job_id)
    ]


def hangs(evidence: Evidence, job_id: str, run: Run) -> bool:
    return evidence.jobs[job_id].kind.steps.split()[:run.attempt][-1] == "hang"


def unplanned_repeats(evidence: Evidence) -> Iterator[tuple[str, Run, Run]]:
    """Each run that was followed by one that it had not asked for, with that one."""
    for job_id, runs in evidence.runs.items():
        for run, following in pairwise(runs if job_id in evidence.jobs else ()):
            has_asked = run.ending in ("error", *RELEASES) and run.end <= following.start
            if not has_asked and not hangs(evidence, job_id, run):
                yield job_id, run, following


@check
def nothing_is_lost(evidence: Evidence, _: Blame) -> Iterator[str]:
    return (story(evidence, job_id) for job_id in lost_jobs(evidence))


@check
def only_what_was_sent_runs(evidence: Evidence, _: Blame) -> Iterator[str]:
    """A job that `dispatch` reported as not queued must not be, and each has its own data."""
    for job_id, runs in evidence.runs.items():
        job = evidence.jobs.get(job_id)
        if not job or any(run.number != job.number for run in runs):
            yield story(evidence, job_id)


@check
def tries_are_kept(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """No attempt is past the job's tries, and each is used by one run."""
    for job_id, runs in evidence.runs.items():
        job = evidence.jobs.get(job_id)
        if job and runs[-1].attempt > job.kind.tries or any(
            run.attempt == following.attempt and run.ending not in RELEASES
            and not blame.refund(run, following.start) and not blame.rewind(job_id)
            for run, following in pairwise(runs)
        ):
            yield story(evidence, job_id)


@check
def repeats_follow_faults(evidence: Evidence, blame: Blame) -> Iterator[str]:
    for job_id, run, following in unplanned_repeats(evidence):
        if not blame.repeat(job_id, run, following):
            yield story(evidence, job_id)


def is_true_cause(evidence: Evidence, blame: Blame, job_id: str, record_id: str) -> bool:
    job, runs = evidence.jobs[job_id], evidence.runs.get(job_id, [])
    reason = evidence.failures[record_id]
    failed = evidence.failure_times.get(record_id, math.inf) + 0.001  # It is rounded down.
    # After a failover there may be two copies, and the record does not say whose it is.
    is_rewound = blame.rewind(job_id) is not None
    last_tries = [
        run for run in runs if run.attempt == job.kind.tries and run.ending not in RELEASES
    ]

    if "as planned" in reason:
        return any(run.ending == "fail" for run in runs) or any(
            run.ending == "error" for run in last_tries
        )
    if lost := LOST_WORKER.search(reason):
        workers = [name for name, pid in evidence.worker_pids.items() if pid == int(lost[1])]
        held = max((run.start for run in last_tries if run.worker in workers), default=job.sent)
        return is_rewound or any(blame.loss(name, min(held, failed), failed) for name in workers)
    if "SIGKILL" in reason:
        # With no such run, its handler had the job and died before it could note that.
        may_be_unnoted = is_rewound or not last_tries
        return any(blame.interruption(run, failed) for run in last_tries) or (
            may_be_unnoted and blame.process_kill(job.sent, failed) is not None
        )
    return "timed out" in reason and "hang" in job.kind.steps


@check
def failures_name_their_cause(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """So a job fails without a start only if its worker was lost or its handler killed."""
    for record_id, reason in evidence.failures.items():
        job_id, is_second_record, _ = record_id.partition("~")
        if (
            job_id not in evidence.jobs or not is_true_cause(evidence, blame, job_id, record_id)
            or (is_second_record and not blame.rewind(job_id))
        ):
            yield f"{reason}: {story(evidence, job_id)}"


@check
def successes_are_not_failed(evidence: Evidence, blame: Blame) -> Iterator[str]:
    """However late a worker reports that a job's last try went well, the record must go."""
    for job_id in evidence.failures.keys() & evidence.runs.keys() & evidence.jobs.keys():
        last = evidence.runs[job_id][-1]
        if (
            last.ending == "done" and last.attempt == evidence.jobs[job_id].kind.tries
            and not blame.lost_outcome(last) and not blame.rewind(job_id)
            and not blame.timeout(job_id, last, last.last_seen)
        ):
            yield story(evidence, job_id)


@check
def no_queue_starves(evidence: Evidence, _: Blame) -> Iterator[str]:
    if queues := evidence.starved_queues:
        yield f"jobs still wait on {len(queues)} queues, from {queues[0]} to {queues[-1]}"


@check
def no_keys_are_left(evidence: Evidence, _: Blame) -> Iterator[str]:
    return iter(evidence.leftover_keys)


@check
def no_processes_are_left(evidence: Evidence, _: Blame) -> Iterator[str]:
    return iter(evidence.leftover_processes)


@check
def nothing_breaks_by_itself(evidence: Evidence, _: Blame) -> Iterator[str]:
    return iter(evidence.accidents)


def summarise(evidence: Evidence) -> list[str]:
    def listed(counts: Counter) -> str:
        parts = ", ".join(f"{count} {name}" for name, count in counts.most_common())
        return f"{counts.total()}" + (f" ({parts})" if parts else "")

    blame = Blame(evidence)
    accepted = sum(job.is_accepted for job in evidence.jobs.values())
    causes = (blame.repeat(*repeat) for repeat in unplanned_repeats(evidence))
    failures = Counter(
        "as planned" if "as planned" in reason else "by a fault"
        for reason in evidence.failures.values()
    )
    return [
        f"jobs: {accepted} accepted, {len(lost_jobs(evidence))} of them lost; "
        f"{len(evidence.jobs) - accepted} more in doubt",
        f"starts: {sum(map(len, evidence.runs.values()))}",
        f"flows: {len(evidence.batches)} batches, "
        f"{sum(each.name.startswith('on-') for each in evidence.sightings.values())} callbacks",
        f"failed: {listed(failures)}",
        f"faults: {listed(Counter(fault.name for fault in evidence.faults if not fault.is_part))}",
        f"repeats: {listed(Counter(cause.name if cause else 'no fault' for cause in causes))}",
    ]
