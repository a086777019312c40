"""The commands that the programs send: the smallest ACL, and what Redis 3.2 has."""

import re
import shutil

import pytest

from support import acl
from support.paths import REPOSITORY
from support.queues import Counts

# Connecting needs no permission for the first two, and only sentinels get the third.
UNGUARDED = {"AUTH", "HELLO", "SENTINEL"}
# Only `doctor` sends this.
INQUIRIES = {"CONFIG"}
# Without one of these a program does not get as far as asking what else it lacks.
FOR_CONNECTING = {"PING", "SELECT", "ROLE", "CLUSTER", "ASKING"}

CALL = re.compile(r"\('([A-Z]{2,})'((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")
SCRIPTS = sorted((REPOSITORY / "lua").rglob("*.lua"))
CLIENTS = [
    path for path in sorted((REPOSITORY / "core").rglob("*.c")) if path.name != "checkup.c"
]


def capital_words(paths):
    """Every command and option is spelled so, in quotes."""
    texts = (re.sub(r"^\s*--.*", "", path.read_text(), flags=re.MULTILINE) for path in paths)
    return {word for text in texts for word in re.findall(r"""['"]([A-Z]{2,})['"]""", text)}


def as_dict(pairs):
    return {name.decode(): value for name, value in zip(pairs[::2], pairs[1::2])}


def is_after_3_2(version):
    return tuple(map(int, version.split(b".")[:2])) > (3, 2)


@pytest.fixture
def manual(new_server, monkeypatch):
    """What Debian's Redis says about each command, and since when it has had it."""
    monkeypatch.setenv("REDIS_SERVER", shutil.which("redis-server"))
    connection = new_server().client.connection_pool.get_connection("COMMAND")
    connection.send_command("COMMAND", "DOCS")
    entries = as_dict(connection.read_response())
    return {name.upper(): as_dict(entry) for name, entry in entries.items()}


def options_of(entry):
    """Each option of a command, with the version that brought it."""
    for argument in map(as_dict, entry.get("arguments", [])):
        argument.setdefault("since", entry["since"])
        if "token" in argument:
            yield argument["token"].decode(), argument["since"]
        yield from options_of(argument)


def too_new(text, manual):
    """What the calls in a script use that came after Redis 3.2."""
    found = []
    for command, rest in CALL.findall(text):
        if command not in manual:
            continue
        options = dict(options_of(manual[command]))
        arguments = re.sub(r"\([^()]*\)", "", rest).count(",")
        if is_after_3_2(manual[command]["since"]):
            found.append(command)
        found += [
            f"{command} {word}" for word in re.findall(r"'([A-Z]{2,})'", rest)
            if word in options and is_after_3_2(options[word])
        ]
        most = {"HSET": 3, "LPOP": 1, "RPOP": 1}.get(command)
        if most and (arguments > most or "unpack" in rest):
            found.append(f"{command} with more arguments")
    return found


@pytest.mark.parametrize("call, finding", [
    ("redis.call('UNLINK', key)", "UNLINK"),
    ("redis.call('SET', key, f(a, b), 'KEEPTTL')", "SET KEEPTTL"),
    ("redis.call('ZADD', key, 'GT', 1, member)", "ZADD GT"),
    ("redis.call('ZRANGE', key, 0, 1, 'BYSCORE')", "ZRANGE BYSCORE"),
    ("redis.call('HSET', key, 'a', 1, 'b', 2)", "HSET with more arguments"),
    ("redis.call('LPOP', key, 5)", "LPOP with more arguments"),
])
def test_what_came_after_redis_3_2_is_recognised(manual, call, finding):
    assert too_new(call, manual) == [finding]


def test_the_scripts_and_commands_suit_redis_3_2(manual):
    commands = (capital_words(SCRIPTS + CLIENTS) & set(manual)) - {"HELLO"}

    assert {path.name: too_new(path.read_text(), manual) for path in SCRIPTS} == {
        path.name: [] for path in SCRIPTS
    }
    assert {name for name in commands if is_after_3_2(manual[name]["since"])} == set()
    assert [path.name for path in SCRIPTS if "'TIME'" in path.read_text()] == ["clock.lua"]


def test_the_documented_acl_has_the_commands_in_use_and_no_others(manual):
    """After a change, mend the rule in docs/redis.md and core/store/fleet/server_info.c."""
    used = capital_words(SCRIPTS + CLIENTS) & set(manual)

    assert used - UNGUARDED - INQUIRIES == acl.documented_commands()


def test_doctor_names_each_command_that_a_user_lacks(app, new_server):
    server = new_server(append_only=True)
    app.use(acl.add_user(server))
    app.ctl("doctor")

    for command in sorted(map(str.lower, acl.documented_commands() - FOR_CONNECTING)):
        acl.add_user(server, f"-{command}")
        rows = app.ctl("doctor", "--json", status=1).rows
        assert f"`ACL SETUSER NAME +{command}`" in rows[0]["remedy"]


def test_the_documented_acl_serves_its_prefix_and_no_other(app, new_server):
    server = new_server(database=2)
    app.use(acl.add_user(server, prefix="shop_"), "shop_")
    job_id = app.send("send", "--delay=50ms")

    app.drain("--tries=2", "--", "false")
    assert app.failed_ids() == {job_id}
    app.ctl("retry", job_id)
    assert app.drain("--", "true").succeeded() == [job_id]
    assert acl.denials(server) == set()

    assert "NOPERM" in app.dispatch("send", "--prefix=blog_", status=69).stderr
    assert "keys" in app.ctl("doctor", "--prefix=blog_", status=1).stdout


def test_the_documented_acl_serves_a_cluster(app, new_cluster):
    cluster = new_cluster(shards=2)
    first, second = cluster.nodes
    name = cluster.name_on(second)
    acl.add_user(second)
    app.use(acl.add_user(first))

    app.send("send", f"--queue={name}")

    assert cluster.queue(name).counts() == Counts(ready=1)
    assert acl.denials(first) | acl.denials(second) == set()


def test_the_documented_acl_serves_behind_sentinels(app, new_sentinels):
    setup = new_sentinels()
    acl.add_user(setup.primary())

    app.send("send", f"--redis={setup.url.replace('://', '://jobs:secret@')}")

    assert setup.queue().counts() == Counts(ready=1)
