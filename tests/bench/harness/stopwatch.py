"""Times what a person types or clicks, one step after another, on a server that is stocked."""
import http.client
import json
import os
import shlex
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from .bench import Bench, Server
from .commands import milliseconds_to_run
from .processes import TIMEOUT_SECONDS, BenchError, Fleet, full_environment, run, running
from .results import Sample
from .servers import longest_call_ms, watch_calls

LONGEST_CALL = "Redis's longest call"
TOKEN = "a-token-for-the-benchmark"
MOST_REPEATS = 5
REPEAT_FOR_MS = 100


@dataclass
class Site:
    """Where the steps take place. `words` gives what the capitals in a step stand for."""
    bench: Bench
    server: Server
    folder: Path
    words: dict[str, str] = field(default_factory=dict)
    dashboard: str = ""  # its host and port

    @property
    def environment(self) -> dict[str, str]:
        return {"REDIS_URL": self.server.worker_url, "QUEUE_WORK_TOKEN": TOKEN}

    def spelled_out(self, text: str) -> str:
        for word, meaning in self.words.items():
            text = text.replace(word, meaning)
        return text

    def command(self, text: str) -> list[str]:
        program, *arguments = shlex.split(self.spelled_out(text))
        return [str(self.bench.product(program)), *arguments]

    def run(self, text: str, stdin: Path = Path(os.devnull)) -> str:
        return run(self.command(text), self.environment, stdin).strip()

    @contextmanager
    def running(self, text: str) -> Iterator[Fleet]:
        """Yields once the program has printed a line."""
        with running(self.command(text), self.folder, self.environment) as fleet:
            fleet.wait_until(lambda: "\n" in fleet.output.read_text(), "a first line", poll=0.001)
            yield fleet

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self.running("queue-ctl serve --listen=0") as fleet:
            self.dashboard = urlsplit(fleet.output.read_text().strip()).netloc
            yield

    def fetch(self, method: str, target: str) -> bytes:
        path, _, query = target.partition("?")
        with closing(http.client.HTTPConnection(self.dashboard, timeout=TIMEOUT_SECONDS)) as link:
            link.request(method, target if method == "GET" else path,
                         None if method == "GET" else query, {"Authorization": f"Bearer {TOKEN}"})
            response = link.getresponse()
            body = response.read()
        if response.status != 200:
            raise BenchError(f"{target} gave status {response.status}: {body!r}")
        return body

    def ask(self, method: str, target: str) -> Any:
        return json.loads(self.fetch(method, target))


@dataclass(frozen=True)
class Step:
    label: str
    milliseconds: Callable[[Site], float]
    is_repeatable: bool = True
    needs: Callable[[Site], AbstractContextManager[object]] = nullcontext  # which is not timed
    target_ms: float | None = None


def label_of(text: str, note: str) -> str:
    return f"`{text}`, {note}" if note else f"`{text}`"


def typed(text: str, note: str = "", status: int = 0, stdin: str = os.devnull,
          **options: Any) -> Step:
    """A command, from its start to its end."""
    def milliseconds(site: Site) -> float:
        return milliseconds_to_run(site.command(text), full_environment(site.environment), status,
                                   stdin)

    return Step(label_of(text, note), milliseconds, **options)


def started(text: str) -> Step:
    """A program that stays up."""
    def milliseconds(site: Site) -> float:
        start = time.monotonic()
        with site.running(text):
            return (time.monotonic() - start) * 1000

    return Step(label_of(text, "until it is up"), milliseconds)


def requested(text: str, to_the_end: bool = False, **options: Any) -> Step:
    """A request to the dashboard, and perhaps all those that its cursor leads to."""
    def milliseconds(site: Site) -> float:
        method, target = site.spelled_out(text).split()
        start = time.monotonic()
        body = site.fetch(method, target)
        while to_the_end and (cursor := json.loads(body)["cursor"]) is not None:
            body = site.fetch(method, f"{target}&cursor={quote(str(cursor))}")
        return (time.monotonic() - start) * 1000

    return Step(label_of(text, "every slice" if to_the_end else ""), milliseconds, **options)


def take_steps(site: Site, steps: Sequence[Step]) -> Sample:
    """Each step's median time, and the longest call in Redis's slow log, which starts at 1 ms."""
    sample: Sample = {}
    calls_ms = []
    for step in steps:
        with step.needs(site):
            watch_calls(site.server)
            times = [step.milliseconds(site)]
            while step.is_repeatable and len(times) < MOST_REPEATS and sum(times) < REPEAT_FOR_MS:
                times.append(step.milliseconds(site))
            calls_ms.append(longest_call_ms(site.server))
        sample[step.label] = statistics.median(times)
    return sample | {LONGEST_CALL: max(calls_ms)}
