"""The scripts patch payloads as text. Whatever their layout, only the right count changes."""

import json
import random

from support.paths import NO_OP_HANDLER

DECOYS = [
    '{"attempts":7}', '{"x":1,"attempts":0}', '[{"attempts":0}]', '"\\"attempts\\":3}"',
    '",\\"attempts\\":0}"', '"}"', '"{"', "{}", "[]", "1.0", "null", '{"lease":"h:1/n:2"}',
    '"' + "long " * 20 + '"',
]
# Fails each attempt, and says how many the payload that it was given had used.
FAILING_HANDLER = """
import json, socket
worker = socket.socket(fileno=3)
worker.sendall(b"ready 50\\n")
for job in map(json.loads, worker.makefile("rb")):
    worker.sendall(b"error %d %d\\n" % (job["tag"], job["payload"]["attempts"]))
"""


def layout(chance, number):
    """A payload with USED for the value of its own `attempts`."""
    members = [("uuid", f'"{number}"'), ("job", '"any"'), ("attempts", "USED")]
    names = chance.sample(["data", "context", 'x\\"attempts', "myattempts"], chance.randrange(4))
    members += [(name, chance.choice(DECOYS + ["0"])) for name in names]
    chance.shuffle(members)
    gap = chance.choice(["", "", "", " ", "\n"])
    return gap + "{" + f",{gap}".join(f'"{name}":{gap}{text}' for name, text in members) + "}" + gap


def test_any_layout_is_counted_rightly_and_otherwise_unchanged(app, queue, server):
    chance = random.Random(20270102)
    layouts = [layout(chance, number) for number in range(1500)]
    queue.push_raw(*(text.replace("USED", chance.choice(["0", "0", "9"])) for text in layouts))

    app.drain("--tries=11", "--concurrency=50", "--quiet", "--resident", "--",
              "/usr/bin/python3", "-c", FAILING_HANDLER)

    records = server.client.hgetall("queue-work:{default}:records")
    for number, text in enumerate(layouts):
        assert records[b"p:%d" % number].decode() == text.replace("USED", "11")
        attempts = json.loads(records[b"h:%d" % number])
        assert [each["cause"] for each in attempts[-2:]] == ["9", "10"]


def test_a_job_that_succeeds_on_a_retry_leaves_no_history(app, queue, server):
    queue.fill(100)
    app.work("--max-jobs=100", "--concurrency=10", "--tries=2", "--backoff=600", "--", "false")
    assert len(server.client.keys("*:history:*")) == 100

    queue.make_due()
    app.drain("--concurrency=100", "--tries=2", *NO_OP_HANDLER)

    assert queue.is_empty()
    assert server.client.keys("*:history:*") == []
