"""Jobs in groups, named as in "a1": the first of group a."""

import json

from .product import Product
from .queues import Queue
from .server import RedisServer


def push_for(queue: Queue, *ids: str) -> None:
    """Pushes a job `noop` for each id, with its group in `data.who`."""
    queue.push_raw(*(
        json.dumps({"uuid": name, "job": "noop", "data": {"who": name[0]}, "attempts": 0})
        for name in ids
    ))


def started(job: dict) -> str:
    """The id of a job that a resident handler has read."""
    return job["payload"]["uuid"]


def groups(app: Product, *columns: str) -> dict[str, tuple]:
    return {
        row["group"]: tuple(row[column] for column in columns)
        for row in app.ctl("groups", "--json").rows
    }


def group_keys(server: RedisServer) -> list[bytes]:
    return server.client.keys("*queue-work:*:groups*")
