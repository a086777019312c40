"""Lua adds a lease by patching text, and C by parsing. On any payload the two must agree."""

import json
import random
import subprocess

import pytest

from support.paths import BIN

DECOYS = ['"attempts":7}', "{", "}", "\\", {"attempts": 3}, [{"attempts": 0}], 1.5, None, "x" * 60]


def random_payload(chance, padding):
    members = [("uuid", f"id-{chance.random()}"), ("job", "name" + "x" * padding)]
    members += [(f"m{i}", chance.choice(DECOYS)) for i in range(chance.randrange(4))]
    chance.shuffle(members)
    if chance.random() < 0.9:
        place = chance.choice([len(members), chance.randrange(len(members))])
        members.insert(place, ("attempts", chance.choice([0, 0, 0, 1, 9, 99, 12345])))
    text = json.dumps(dict(members), separators=chance.choice([(",", ":"), (", ", ": ")]))
    return text if chance.random() < 0.95 else text[chance.randrange(1, 9):]


@pytest.mark.parametrize("count, padding", [(300, 0), (100, 9000)])
@pytest.mark.parametrize("seed", range(10))
def test_lua_and_c_add_the_same_lease(scripts, seed, count, padding):
    chance = random.Random(seed)
    originals = [random_payload(chance, padding) for _ in range(count)]
    scripts.client.rpush("ready", *originals)

    reserved = [payload.decode() for payload in scripts.reserve(len(originals))[1]]
    lines = subprocess.run(
        [BIN.parent / "tests" / "lease_in_c", "host:1/ab+9000"], check=True, text=True,
        input="".join(f"{a}\n{b}\n" for a, b in zip(originals, reserved)), stdout=subprocess.PIPE,
    ).stdout.splitlines()

    assert lines[1::2] == originals
    counted = [(lua, c) for lua, c in zip(reserved, lines[::2]) if c and '?"' not in lua]
    assert len(originals) / 2 < len(counted) < len(originals)
    for lua, c in counted:
        assert json.loads(lua) == json.loads(c)


def test_a_payload_that_its_lease_takes_past_the_longest_string_is_reserved(scripts):
    limit = 1 << 20
    scripts.client.rpush("ready", '{"data":"%s","attempts":0}' % ("x" * (limit - 30)))
    scripts.client.config_set("proto-max-bulk-len", limit)
    try:
        [job] = scripts.reserve(1)[1]
    finally:
        scripts.client.config_set("proto-max-bulk-len", "512mb")

    assert job.endswith(b'x","attempts":1,"lease":"host:1/ab+9000:1000"}')
    assert scripts.client.get("last_serial") == b"1999"
