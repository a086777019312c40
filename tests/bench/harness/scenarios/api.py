"""Single pushes through the HTTP API."""
from collections.abc import Callable
from urllib.parse import urlsplit

from .. import servers
from ..bench import Bench
from ..commands import milliseconds_to_run
from ..processes import full_environment, run, running
from ..registry import Entrant, Ratio, Row, Scenario, register
from ..results import Sample
from ..systems.base import Stage, System, operands
from ..systems.node import BULLMQ
from ..systems.queue_work import QUEUE_WORK
from ..workload import Workload

TOKEN = "the-token-of-the-benchmark"
CALLERS = 64
KEYED = "queue-work, keyed"

# Pushes so many jobs, and returns the seconds that it took.
Push = Callable[[Stage, int], float]


def entrant(name: str, system: System, guessed_rate: float, push: Push) -> Entrant:
    def measure(bench: Bench, last: Sample) -> Sample:
        jobs = bench.jobs_to_fill_the_time(last, guessed_rate)
        with servers.plain(bench) as server:
            stage = Stage(bench, server, Workload())
            seconds = push(stage, jobs)
            system.expect_ready(stage, jobs)
        return {"rate": jobs / seconds, "jobs": jobs}
    return Entrant(name, measure, system)


def over_http(callers: int, *mode: str) -> Push:
    def push(stage: Stage, jobs: int) -> float:
        bench = stage.bench
        body = f'{{"job":"noop","data":{stage.workload.first_data}}}'
        with running([bench.product("queue-ctl"), "serve", "--listen=0", "--accept=noop"],
                     bench.scratch, stage.environment | {"QUEUE_WORK_API_TOKEN": TOKEN}) as fleet:
            fleet.wait_until(fleet.output.read_text, "serve to listen")
            port = urlsplit(fleet.output.read_text()).port
            return float(run([bench.tool("http-callers"), str(port), TOKEN, str(callers), str(jobs),
                              body, *mode]))
    return push


def with_bullmq(stage: Stage, jobs: int) -> float:
    files = operands(stage.data_files(jobs))
    return float(run(BULLMQ.command(stage, "add-each", CALLERS, *files), stage.environment))


def with_dispatch(stage: Stage, jobs: int) -> float:
    command = QUEUE_WORK.dispatch(stage, "default", f"--data={stage.workload.first_data}")
    words, environment = [str(word) for word in command], full_environment(stage.environment)
    return sum(milliseconds_to_run(words, environment) for _ in range(jobs)) / 1000


register(Scenario("api-64", "targets", [
    entrant("queue-work", QUEUE_WORK, 30_000, over_http(CALLERS)),
    entrant(KEYED, QUEUE_WORK, 10_000, over_http(CALLERS, "keyed")),
    entrant("BullMQ", BULLMQ, 15_000, with_bullmq),
], [
    Row("Single pushes over HTTP, 64 callers", target=Ratio(1)),
    Row("The same, each with an Idempotency-Key", subject=KEYED),
]))

register(Scenario("api-1", "targets", [
    entrant("queue-work", QUEUE_WORK, 6_000, over_http(1)),
    entrant("dispatch", QUEUE_WORK, 500, with_dispatch),
], [Row("Single pushes over HTTP, one caller", target=Ratio(10), rival="dispatch")]))
