"""All that is known of a trial once it is over. Times are Unix seconds."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple, Optional

if TYPE_CHECKING:
    from .workloads import Kind

NOT_SETTLED = 75  # The status of a worker that stopped while Redis was away.
RELEASES = ("release", "hold")  # The endings that use no try.


class Effect(Enum):
    """What a fault does, as far as it can excuse anything."""

    NONE = auto()
    FREEZES_PROCESS = auto()  # A handler or a guard, whose job may then time out.
    KILLS_PROCESS = auto()
    KILLS_WORKER = auto()
    FORCES_STOP = auto()  # The worker kills its jobs and hands them back.
    STOPS_WORKER = auto()
    SILENCES_WORKER = auto()  # It cannot renew its leases meanwhile.
    OUTAGE = auto()  # Nobody can.
    REWIND = auto()  # An outage in which Redis may forget what it did meanwhile.
    STEPS_CLOCK = auto()  # Redis's, by `step` at the start, and back before the end.
    REGROUPS = auto()  # Its `queue` has no groups for a while, or other ones.


@dataclass
class Fault:
    name: str
    effect: Effect
    start: float
    end: float
    worker: str = ""  # Empty if it strikes them all.
    pid: int = 0
    step: float = 0  # Seconds.
    status: int = 0  # With which its worker exited.
    is_part: bool = False  # Of a larger fault, which has a record of its own.
    queue: str = ""


class Job(NamedTuple):
    kind: "Kind"
    number: int
    is_accepted: bool  # Else its producer was told that it may or may not be queued.
    sent: float  # When its push began.
    confirmed: float = math.inf  # When it had ended.


@dataclass(slots=True)
class Run:
    """One start of a job. It has no `ending` if its handler never got that far."""

    attempt: int
    number: int
    worker: str
    handler: int
    guard: int
    start: float
    end: Optional[float] = None
    ending: Optional[str] = None
    tick: float = 0  # When it last showed, between those two, that it was making progress.

    @property
    def last_seen(self) -> float:
        return self.end or max(self.start, self.tick)


@dataclass
class Sighting:
    """A started job that has a flow, or that a flow has pushed."""

    name: str
    batch: Optional[str]
    number: int
    pushes: set[float]  # Each `createdAt` that it has had.


@dataclass
class Evidence:
    jobs: dict[str, Job]  # By id, like the next two.
    runs: dict[str, list[Run]]
    failures: dict[str, str]  # The failed store's reasons.
    faults: list[Fault]
    worker_pids: dict[str, int] = field(default_factory=dict)  # By name. Two may be alike.
    sightings: dict[str, Sighting] = field(default_factory=dict)
    batches: dict[str, bool] = field(default_factory=dict)  # As the stage has them.
    failure_times: dict[str, float] = field(default_factory=dict)  # The latest that each can be.
    starved_queues: list[str] = field(default_factory=list)
    leftover_keys: list[str] = field(default_factory=list)
    leftover_processes: list[str] = field(default_factory=list)
    accidents: list[str] = field(default_factory=list)  # Such as a worker that ended unasked.
