"""What is left in Redis once every job has gone. Only bounded bookkeeping may be."""

import re
import subprocess

import redis

from .paths import BIN
from .server import RedisServer
from .waiting import LONG

QUEUE_KEY = re.compile(
    rb"(?P<prefix>.*?)queue-work:(?:\{(?P<plain>.*)\}|queue:(?P<tagged>.*)):"
    rb"(?P<kind>groups:(?:turns|heads|started|returning|ended)|"
    rb"flows|expiries|batches|failed|records|handover|history(?=:)|results(?=:))(:.*)?",
    re.DOTALL,
)
MOST_KEYS = 30_000  # A test with more keys or failed jobs is about scale, and is passed over.


def leftover_fields(client: redis.Redis, key: bytes) -> list[bytes]:
    """A queue's flows may keep finished results, and the records of batches with no job left."""
    stem = key.removesuffix(b"flows")
    expiries = dict(client.zrange(stem + b"expiries", 0, -1, withscores=True))
    fields = client.hgetall(key)

    def may_stay(field: bytes) -> bool:
        kind, _, name = field.partition(b":")
        if kind == b"r":
            return b":pending:" not in fields[field][:24]
        if kind == b"m":
            return expiries[field] <= expiries.get(b"b:" + name.partition(b":")[0], 0) + 60_000
        return kind in (b"b", b"o", b"census")

    return [
        key + b" " + field for field in fields.keys() | expiries.keys()
        if field not in fields or field not in expiries or not may_stay(field)
    ]


def keys_of_jobs(client: redis.Redis) -> list[re.Match]:
    return [match for key in client.keys("*queue-work:*") if (match := QUEUE_KEY.fullmatch(key))]


def remains(client: redis.Redis) -> list[bytes]:
    """The keys and fields that should have left with their jobs, or that will never expire."""
    found = []
    for match in keys_of_jobs(client):
        key, kind = match[0], match["kind"]
        if kind not in (b"flows", b"expiries", b"batches", b"results") or client.pttl(key) == -1:
            found.append(key)
        elif kind == b"flows":
            found += leftover_fields(client, key)
    return found


def remains_after_clearing(server: RedisServer) -> list[bytes]:
    """Runs `clear` and `forget --all` on the queues that have any state of jobs."""
    client = server.client
    keys = keys_of_jobs(client) if client.dbsize() <= MOST_KEYS else []
    if any(key["kind"] == b"failed" and client.zcard(key[0]) > MOST_KEYS for key in keys):
        return []

    queues: dict[bytes, set[bytes]] = {}
    for key in keys:
        queues.setdefault(key["prefix"], set()).add(key["plain"] or key["tagged"])
    for prefix, names in queues.items():
        for verb in (["clear"], ["forget", "--all"]):
            run = subprocess.run(
                [BIN / "queue-ctl", *verb, "--force", b"--queue=" + b",".join(names)],
                env={b"REDIS_URL": server.url.encode(), b"REDIS_PREFIX": prefix}, cwd="/",
                capture_output=True, timeout=LONG, check=False,
            )
            assert run.returncode == 0, run.stderr
    return remains(client) if keys else []
