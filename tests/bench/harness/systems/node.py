"""BullMQ, bee-queue and groupmq. programs/node-peer.js has their settings."""
import json
from dataclasses import dataclass
from typing import ClassVar

from ..bench import PROGRAMS, Bench
from ..processes import Command, run
from ..workload import Workload
from .base import Setup, Stage, System, operands


@dataclass(frozen=True)
class NodePeer(System):
    name: str
    package: str
    key_prefix: str
    key_suffixes: tuple[str, ...]
    guessed_drain_rate: float
    guessed_add_rate: float
    mode: str = "plain"  # or, for BullMQ, "flow" or "deduplicated"

    # BullMQ's guide suggests 100 to 300, and several processes where there are cores for them.
    setups: ClassVar[tuple[Setup, ...]] = (Setup(1, 100), Setup(1, 300), Setup(1, 1000),
                                           Setup(1, 3000), Setup(2, 300))

    def install(self, bench: Bench) -> None:
        folder = bench.tool("node")
        wanted = (PROGRAMS / "package.json").read_text()
        installed = folder / "installed.json"
        if not installed.exists() or installed.read_text() != wanted:
            folder.mkdir(exist_ok=True)
            (folder / "package.json").write_text(wanted)
            run(["npm", "install", "--no-package-lock", "--no-audit", "--no-fund"], cwd=folder)
            installed.write_text(wanted)

    def version(self, bench: Bench) -> str:
        manifest = bench.tool("node/node_modules") / self.package / "package.json"
        return str(json.loads(manifest.read_text())["version"])

    def keys(self, queue: str) -> list[str]:
        return [f"{self.key_prefix}:{queue}:{suffix}" for suffix in self.key_suffixes]

    def command(self, stage: Stage, *arguments: object) -> Command:
        return ["env", f"NODE_PATH={stage.bench.tool('node/node_modules')}",
                f"BENCH_MODE={self.mode}", "node", PROGRAMS / "node-peer.js", self.package,
                *map(str, arguments)]

    def add(self, stage: Stage, jobs: int) -> float:
        files = operands(stage.data_files(jobs))
        return float(run(self.command(stage, "add", stage.workload.delay_ms, *files),
                         stage.environment))

    def trickle(self, stage: Stage, queue: str, jobs: int, gap_seconds: float) -> list[float]:
        file = stage.workload.write_data(stage.bench.scratch / "trickle.jsonl", range(jobs))
        pushes = stage.new_ledger("pushes")
        run(self.command(stage, "trickle", stage.workload.delay_ms, queue, file, gap_seconds * 1e3),
            stage.environment | pushes.environment)
        return pushes.time_of_each(jobs)

    def worker_command(self, stage: Stage, concurrency: int) -> Command:
        return self.command(stage, "work", concurrency, *stage.workload.queue_names)


class GroupMQ(NodePeer):
    setups = (Setup(1, 100), Setup(1, 300), Setup(1, 1000), Setup(2, 300))
    tuning_workload = Workload(groups=1000)

    def expect_ready(self, stage: Stage, jobs: int) -> None:
        """It has no ready list, so only the ledger counts its jobs."""


GROUPMQ = GroupMQ("groupmq", "groupmq", "groupmq", ("groups", "ready", "processing"), 10_000,
                  20_000)
BULLMQ = NodePeer("BullMQ", "bullmq", "bull", ("wait", "delayed", "active"), 20_000, 30_000)
BEE_QUEUE = NodePeer("bee-queue", "bee-queue", "bq", ("waiting", "delayed", "active"), 30_000,
                     100_000)
