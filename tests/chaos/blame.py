"""Which fault, if any, accounts for a repeat or a failure.

A fault only excuses what it struck. One that struck everybody excuses nothing: an outage of any
length, a step of Redis's clock, a full Redis. Nor does latency, a lost reply, a cut connection or a
short freeze: the promises hold through those.
"""

from collections import defaultdict
from dataclasses import replace
from math import inf
from typing import Iterable, Optional

from .evidence import NOT_SETTLED, Effect, Evidence, Fault, Run
from .stage import LEASE

RECOVERY = 0.5  # Seconds that a worker may need, after a fault, to reconnect and renew.
LONG_SILENCE = LEASE / 3  # A lease is older than this only just before its renewal.
TIME_TO_REPORT = LEASE  # Seconds in which an untroubled worker gets an outcome to Redis.
OUTAGES = (Effect.OUTAGE, Effect.REWIND)


def first_between(faults: Iterable[Fault], start: float, end: float) -> Optional[Fault]:
    return next((fault for fault in faults if fault.start <= end and fault.end >= start), None)


def long_silences(own: list[Fault], outages: list[Fault]) -> list[Fault]:
    """The spells in which one worker's own troubles risk its leases.

    An outage keeps it from renewing between two troubles, so it joins them. It adds no time.
    """
    spells: list[Fault] = []
    lengths: list[float] = []
    own_end = -inf
    for fault in sorted(own + outages, key=lambda fault: fault.start):
        end = fault.end + RECOVERY
        if not spells or fault.start > spells[-1].end:
            spells.append(replace(fault, name="a long silence"))
            lengths.append(0)
        spells[-1].end = max(spells[-1].end, end)
        if fault.worker and end > own_end:
            lengths[-1] += end - max(fault.start, own_end)
            own_end = end
    return [spell for spell, length in zip(spells, lengths) if length >= LONG_SILENCE]


class Blame:
    def __init__(self, evidence: Evidence) -> None:
        def having(*effects: Effect) -> list[Fault]:
            return [fault for fault in evidence.faults if fault.effect in effects]

        self._evidence = evidence
        self._failure_times = defaultdict(list)  # By the job's id, which a second record extends.
        for record_id, moment in evidence.failure_times.items():
            self._failure_times[record_id.partition("~")[0]].append(moment)
        self._rewinds = having(Effect.REWIND)
        self._regroupings = having(Effect.REGROUPS)
        self._process_kills = having(Effect.KILLS_PROCESS)
        self._freezes = having(Effect.FREEZES_PROCESS)
        self._forced_stops = having(Effect.FORCES_STOP)
        self._losses = defaultdict(list)  # What may have made others take each worker for dead.

        unsettled = [fault for fault in evidence.faults if fault.status == NOT_SETTLED]
        self._departures = having(Effect.KILLS_WORKER, Effect.FORCES_STOP) + unsettled
        self._delays = sorted(
            having(Effect.SILENCES_WORKER, Effect.FREEZES_PROCESS, *OUTAGES),
            key=lambda fault: fault.start,
        )

        outages = having(*OUTAGES)
        for fault in having(Effect.KILLS_WORKER):
            self._losses[fault.worker].append(fault)
        for fault in unsettled:
            if first_between(outages, fault.start - RECOVERY, fault.end):
                self._losses[fault.worker].append(replace(fault, name="a stop in an outage"))
        silences = having(Effect.SILENCES_WORKER)
        for worker in {fault.worker for fault in silences}:
            own = [fault for fault in silences if fault.worker == worker]
            self._losses[worker] += long_silences(own, outages)
        for losses in self._losses.values():
            losses.sort(key=lambda fault: fault.start)

    def loss(self, worker: str, start: float, end: float) -> Optional[Fault]:
        """The fault for which others may have taken this worker for dead."""
        return first_between(self._losses[worker], start - RECOVERY, end)

    def process_kill(self, start: float, end: float) -> Optional[Fault]:
        return first_between(self._process_kills, start, end)

    def rewind(self, job_id: str) -> Optional[Fault]:
        """The failover in this job's life. Redis may have forgotten a step, or have it twice."""
        job = self._evidence.jobs.get(job_id)
        return job and first_between(self._rewinds, job.sent, self._last_heard(job_id) + RECOVERY)

    def regrouping(self, job_id: str) -> Optional[Fault]:
        """The spell in this job's life in which its queue was without its groups."""
        job = self._evidence.jobs[job_id]
        faults = (fault for fault in self._regroupings if fault.queue == job.kind.queue)
        return first_between(faults, job.sent, self._last_heard(job_id))

    def refund(self, run: Run, before: float) -> Optional[Fault]:
        """The fault by which this run used no try."""
        stops = (fault for fault in self._forced_stops if fault.worker == run.worker)
        return first_between(stops, run.start, before)

    def interruption(self, run: Run, before: float) -> Optional[Fault]:
        """The fault that cut this run short, or kept its outcome from Redis."""
        # A job that is reserved just before a fault may start just after it, even after its repeat.
        since, before = run.start - RECOVERY, max(before, run.start)
        return (
            first_between(self._kills_of(run), since, before)
            or self.refund(run, before)
            or first_between(self._losses[run.worker], since, before)
        )

    def lost_outcome(self, run: Run) -> Optional[Fault]:
        """The fault that kept this run's end from Redis: its handler or worker was ended first, or
        a failover undid a report that came late."""
        reported = run.last_seen + TIME_TO_REPORT
        for delay in self._delays:
            if delay.worker in ("", run.worker) and delay.start <= reported:
                reported = max(reported, delay.end + TIME_TO_REPORT)
        departures = [fault for fault in self._departures if fault.worker == run.worker]
        faults = [*departures, *self._kills_of(run), *self._rewinds]
        return first_between(faults, run.start - RECOVERY, reported)

    def timeout(self, job_id: str, run: Run, before: float) -> Optional[Fault]:
        """The freeze by which this run passed its timeout, if it has one."""
        if "hang" not in self._evidence.jobs[job_id].kind.steps:
            return None
        freezes = (fault for fault in self._freezes if fault.worker == run.worker)
        return first_between(freezes, run.start - RECOVERY, before)

    def repeat(self, job_id: str, run: Run, following: Run) -> Optional[Fault]:
        return (
            self.interruption(run, following.start) or self.rewind(job_id)
            or self.timeout(job_id, run, following.start)
        )

    def _last_heard(self, job_id: str) -> float:
        """Infinite if the job was neither done nor failed."""
        runs = self._evidence.runs.get(job_id, ())
        ends = [run.end for run in runs if run.ending == "done"] + self._failure_times[job_id]
        return max(ends + [run.last_seen for run in runs]) if ends else inf

    def _kills_of(self, run: Run) -> Iterable[Fault]:
        return (fault for fault in self._process_kills if fault.pid in (run.handler, run.guard))
