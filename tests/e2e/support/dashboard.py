"""A running `queue-ctl serve`, and requests to it."""

import http.client
import json
import re
import time
from contextlib import closing
from typing import Any, NamedTuple, Optional
from urllib.parse import urlencode, urlsplit

import redis

from .product import Product
from .waiting import TIMEOUT, eventually

FILL_STEP = 10_000  # Or a busy machine would keep the client waiting past its timeout.
FILL_FAILED = """
for number = tonumber(ARGV[1]), ARGV[2] - 1 do
  local id, reason = 'f' .. number, string.format(ARGV[4 + number % (#ARGV - 3)], number)
  redis.call('ZADD', KEYS[1], ARGV[3] + number / 1000, id)
  redis.call('HMSET', KEYS[2], 's:' .. id, '{"job":"send","reason":"' .. reason .. '"}',
    'h:' .. id, '[]', 'p:' .. id, '{"uuid":"' .. id .. '","job":"send","data":{},"attempts":1}')
end
"""


class Response(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


class Dashboard:
    def __init__(self, app: Product, *arguments: str, token: str = "", **options: Any) -> None:
        """Give `token` if the arguments or options give the server one."""
        self.process = app.start("queue-ctl", "serve", "--listen=0", *arguments, **options)
        eventually(lambda: self.process.lines or not self.process.is_running())
        assert self.process.lines, self.process.stderr
        [self.link] = self.process.lines
        parts = urlsplit(self.link)
        self.address = (parts.hostname, parts.port)
        self.url = f"http://{parts.netloc}/"
        self.token = token or parts.fragment.removeprefix("token=")

    def request(
        self, method: str, path: str, headers: Optional[dict] = None, **parameters: Any
    ) -> Response:
        """A header that is None is left out."""
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        query = urlencode(parameters, doseq=True)
        target, body = (path, query) if method == "POST" else (f"{path}?{query}", None)
        with closing(http.client.HTTPConnection(*self.address, timeout=TIMEOUT)) as connection:
            connection.request(method, target, body, {k: v for k, v in headers.items() if v})
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())

    def get(self, route: str, **parameters: Any) -> Any:
        return self._call("GET", route, parameters)

    def post(self, route: str, **parameters: Any) -> Any:
        return self._call("POST", route, parameters)

    def slices(self, method: str, route: str, **parameters: Any) -> list[dict]:
        """Follows the cursor to its end."""
        slices = [self._call(method, route, parameters)]
        while (cursor := slices[-1]["cursor"]) is not None:
            slices.append(self._call(method, route, {**parameters, "cursor": cursor}))
        return slices

    def items(self, route: str, **parameters: Any) -> list[dict]:
        return [item for part in self.slices("GET", route, **parameters) for item in part["items"]]

    def queue(self, name: str = "default") -> dict:
        """Its row of the overview, once it has been found."""
        return eventually(
            lambda: next((row for row in self.get("overview")["queues"] if row["name"] == name), {})
        )

    def metrics(self) -> dict[str, float]:
        text = self.request("GET", "/metrics").body.decode()
        samples = re.findall(r"(?m)^queue_work_(.*) (.*)", text)
        return {name: float(value) for name, value in samples}

    def _call(self, method: str, route: str, parameters: dict) -> Any:
        __tracebackhide__ = True
        response = self.request(method, f"/api/{route}", **parameters)
        assert response.status == 200, response.body
        return response.json()


def fill_failed(client: redis.Redis, reasons: list[str], count: int,
                queue: str = "default") -> None:
    """Adds failures f0, f1... of an hour ago, taking the reasons in turn; %d is the number."""
    keys = [f"queue-work:{{{queue}}}:{key}" for key in ("failed", "records")]
    an_hour_ago = time.time() - 3600
    for first in range(0, count, FILL_STEP):
        end = min(first + FILL_STEP, count)
        client.eval(FILL_FAILED, len(keys), *keys, first, end, an_hour_ago, *reasons)
