"""A `queue-ctl serve` with its API on. Every reply is checked against docs/openapi.yaml."""

import http.client
import json
import signal
from contextlib import closing, contextmanager
from typing import Any, Iterator, Optional
from urllib.parse import urlencode

import jsonschema
import yaml

from .dashboard import Dashboard, Response
from .paths import REPOSITORY
from .product import Product
from .waiting import TIMEOUT

TOKEN = "the-token-of-the-api"
SPECIFICATION = yaml.safe_load((REPOSITORY / "docs" / "openapi.yaml").read_text())


def validate(value: Any, described: dict) -> None:
    """`described` is a response or a request's body, as the specification has it."""
    if "$ref" in described:
        described = SPECIFICATION["components"]["responses"][described["$ref"].split("/")[-1]]
    schema = described["content"]["application/json"]["schema"]
    jsonschema.Draft202012Validator(
        {**schema, "components": SPECIFICATION["components"]}
    ).validate(value)


class Api:
    def __init__(self, app: Product, *arguments: str, accept: str = "*") -> None:
        self.dashboard = Dashboard(
            app, f"--accept={accept}", *arguments, env={"QUEUE_WORK_API_TOKEN": TOKEN}
        )
        self.process = self.dashboard.process
        self.address = self.dashboard.address

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """All that is sent meanwhile arrives in one turn of its loop."""
        self.process.signal(signal.SIGSTOP)
        yield
        self.process.signal(signal.SIGCONT)

    def begin(
        self, method: str, target: str, body: Optional[bytes] = None, headers: Optional[dict] = None
    ) -> http.client.HTTPConnection:
        """Sends a request, whose reply `finish` reads."""
        connection = http.client.HTTPConnection(*self.address, timeout=TIMEOUT)
        connection.request(
            method, target, body, {"Authorization": f"Bearer {TOKEN}", **(headers or {})}
        )
        return connection

    @staticmethod
    def finish(connection: http.client.HTTPConnection, method: str) -> Response:
        with closing(connection):
            reply = connection.getresponse()
            response = Response(reply.status, reply.headers, reply.read())
        path = "/v1/jobs" if method == "POST" else "/v1/jobs/{id}"
        assert response.headers["Content-Type"] == "application/json"
        validate(response.json(),
                 SPECIFICATION["paths"][path][method.lower()]["responses"][str(response.status)])
        return response

    def post(self, body: Any, key: Optional[str] = None, **headers: str) -> Response:
        """`body` is sent as it is if it is bytes, and else as JSON."""
        text = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers |= {} if key is None else {"Idempotency-Key": key}
        return self.finish(self.begin("POST", "/v1/jobs", text, headers), "POST")

    def ask(self, method: str, job_id: str, **parameters: str) -> Response:
        return self.finish(self.begin(method, f"/v1/jobs/{job_id}?{urlencode(parameters)}"), method)

    def push(self, job: str, key: Optional[str] = None, **members: Any) -> str:
        """Pushes one job and returns its id."""
        __tracebackhide__ = True
        body = {"job": job, **{name.replace("_", "-"): value for name, value in members.items()}}
        validate(body, SPECIFICATION["paths"]["/v1/jobs"]["post"]["requestBody"])
        response = self.post(body, key)
        assert response.status == 201, response.body
        return response.json()["id"]

    def job(self, job_id: str, **parameters: str) -> dict:
        __tracebackhide__ = True
        response = self.ask("GET", job_id, **parameters)
        assert response.status == 200, response.body
        return response.json()
