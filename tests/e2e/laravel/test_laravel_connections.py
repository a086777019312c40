"""For each way to write a Redis connection, we reach the keys that the application reaches.

The application is the oracle: it pushes and we must see the job, and we push and it must see ours.
DRAWN_SEED and DRAWN_SEEDS choose the drawn settings, as in test_laravel_generated.py.
"""

import hashlib
import json
import os
import random
import re
import ssl
import subprocess
from urllib.parse import quote

import pytest

from support.laravel import CLIENT, RECORD
from support.releases import Releases, alone
from support.waiting import eventually

FIRST_SEED = int(os.environ.get("DRAWN_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("DRAWN_SEEDS", 1)))
DRAWS = 6
PASSWORD = "p@ss/w:rd%"
HOST = "127.0.0.1"
IS_PREDIS = CLIENT == "predis"
only_phpredis = pytest.mark.skipif(IS_PREDIS, reason="a form of phpredis")
only_predis = pytest.mark.skipif(not IS_PREDIS, reason="a form of Predis")


class Comparison:
    def __init__(self, laravel):
        self.laravel = laravel
        self.app = laravel.as_home()

    def use(self, **settings):
        self.laravel.configure(REDIS_SETTINGS=json.dumps({"client": CLIENT, **settings}))

    def php_can_push(self):
        command = ("php", "artisan", "jobs:push", RECORD, "{}")
        return self.app.runner.start(*command).popen.wait() == 0

    def assert_we_agree(self, **settings):
        self.use(**settings)
        assert self.php_can_push(), "the application itself cannot use these settings"
        self.assert_we_reach_its_job()

    def assert_we_reach_its_job(self):
        self.app.send(RECORD)
        assert [row["ready"] for row in self.app.ctl("status", "--json").rows] == [2]
        assert re.search(r"Cleared \[?2\b", self.laravel.artisan("queue:clear", "--force").stdout)


@pytest.fixture
def both(laravel):
    return Comparison(laravel)


def node(server, **settings):
    return {"host": HOST, "port": server.port, **settings}


def with_tls(server, stream, **settings):
    own = {"ssl": stream} if IS_PREDIS else {"context": {"stream": stream}}
    return node(server, scheme="tls", **own, **settings)


def add_user(server):
    server.client.execute_command("ACL", "SETUSER", "jobs", "on", ">its own", "~*", "+@all")


def fingerprint(identity, algorithm):
    return hashlib.new(algorithm, ssl.PEM_cert_to_DER_cert(identity.certificate.read_text()))


PLAIN_FORMS = {
    "parts": lambda s: {"default": node(s, password=PASSWORD, database="3")},
    "url": lambda s: {"default": {"url": f"redis://:{quote(PASSWORD, safe='')}@{s.address}/2"}},
    "url over parts": lambda s: {"default": {
        "url": f"tcp://{s.address}?database=4", "host": "/none", "port": 1, "database": 1,
        "password": PASSWORD,
    }},
    "a text": lambda s: {"default": f"tcp://{s.address}?password={quote(PASSWORD, safe='')}"},
    "tuning": lambda s: {"default": node(
        s, password=PASSWORD, persistent=True, persistent_id="a", name="shop", timeout=20,
        read_timeout=20, read_write_timeout=20, retry_interval=1,
    )},
    "three prefixes": lambda s: {
        "options": {"prefix": "shared_"},
        "default": node(s, password=PASSWORD, prefix="own_", options={"prefix": "option_"}),
    },
    "shared parameters": lambda s: {
        "options": {"parameters": {"database": 5}, "database": 6, "cluster": "redis"},
        "default": node(s, password=PASSWORD),
    },
    "a null over parameters": lambda s: {
        "options": {"parameters": {"default": {"database": 5, "password": PASSWORD}}},
        "default": node(s, password=PASSWORD, database=None),
    },
    "the default user's password with another's name": lambda s: {
        "default": node(s, username="twin", password=PASSWORD),
    },
}


@pytest.mark.parametrize("form", PLAIN_FORMS)
def test_a_plain_form(both, new_server, form):
    server = new_server(password=PASSWORD)
    server.client.execute_command("ACL", "SETUSER", "twin", "on", f">{PASSWORD}", "~*", "+@all")
    both.assert_we_agree(**PLAIN_FORMS[form](server))


@pytest.mark.parametrize("settings", [
    {"username": "jobs", "password": "its own"},
    pytest.param({"username": "jobs", "password": PASSWORD}, marks=only_phpredis),
    {"password": ["jobs", "its own"]},
    {"password": {"pass": "its own", "user": "jobs"}},
    {"context": {"auth": PASSWORD}},
    {"context": {"auth": ["jobs", "its own"]}},
    {"context": {"auth": ["jobs", "its own"]}, "password": PASSWORD},
], ids=json.dumps)
def test_a_login_works_where_it_does_for_this_version_and_client(both, new_server, settings):
    server = new_server(password=PASSWORD)
    add_user(server)
    both.use(default=node(server, **settings))
    if not both.php_can_push():
        pytest.skip("the application cannot log in so")
    both.assert_we_reach_its_job()


@only_phpredis
@pytest.mark.parametrize("host", [HOST, f"tls://{HOST}", f"ssl://{HOST}", f"tlsv1.2://{HOST}"])
def test_phpredis_uses_tls_without_a_scheme_setting(both, new_server, authority, host):
    server = new_server(tls=authority.issue(), password=PASSWORD)
    context = {"stream": {"cafile": str(authority.certificate)}, "auth": [PASSWORD]}
    both.assert_we_agree(default=node(server, host=host, context=context))


@only_phpredis
def test_tlsv1_2_means_no_other_version(both, new_server, authority):
    server = new_server(tls=authority.issue(), flags=["--tls-protocols", "TLSv1.3"])
    context = {"stream": {"cafile": str(authority.certificate)}}
    both.use(default=node(server, host=f"tlsv1.2://{HOST}", context=context))
    assert not both.php_can_push()
    assert "TLS failed" in both.app.dispatch(RECORD, status=69).stderr


ELSEWHERE = "DNS:elsewhere.test"
TLS_FORMS = {  # The server's names (None: self-signed), the stream's options, and whether they do.
    "another name": (ELSEWHERE, {}, False),
    "verify_peer_name": (ELSEWHERE, {"verify_peer_name": False}, True),
    "peer_name": (ELSEWHERE, {"peer_name": "elsewhere.test", "SNI_enabled": False}, True),
    "no name and no authority": (ELSEWHERE, {"verify_peer_name": False, "cafile": None}, False),
    "verify_peer": (f"IP:{HOST}", {"verify_peer": False, "cafile": None}, True),
    "self-signed": (None, {}, False),
    "allow_self_signed": (None, {"allow_self_signed": True}, True),
    "no more than self-signed": (f"IP:{HOST}", {"allow_self_signed": True, "cafile": None}, False),
    "ciphers and depth": (
        f"IP:{HOST}", {"ciphers": "HIGH", "security_level": 2, "verify_depth": 1}, True,
    ),
    "a cipher that the server lacks": (
        f"IP:{HOST}", {"ciphers": "ECDHE-RSA-AES128-GCM-SHA256", "max_proto_version": 32}, False,
    ),
    "another fingerprint": (f"IP:{HOST}", {"peer_fingerprint": "0" * 40}, False),
}


@pytest.mark.parametrize("form", TLS_FORMS)
def test_we_trust_the_servers_that_php_trusts(both, new_server, authority, form):
    names, options, is_trusted = TLS_FORMS[form]
    identity = authority.issue(names) if names else authority.self_signed()
    server = new_server(tls=identity, password=PASSWORD)
    stream = {"cafile": str(authority.certificate)} | options
    stream = {name: value for name, value in stream.items() if value is not None}
    both.use(default=with_tls(server, stream, password=PASSWORD))

    assert both.php_can_push() == is_trusted
    if is_trusted:
        both.assert_we_reach_its_job()
    else:
        assert both.app.start("dispatch", RECORD).popen.wait() in (69, 78)
        assert not server.client.keys()


def test_a_pinned_server_and_a_client_key_with_a_passphrase(both, new_server, authority):
    identity, client = authority.issue(), authority.issue()
    server = new_server(tls=identity, flags=["--tls-auth-clients", "yes"])
    subprocess.run(["openssl", "pkey", "-in", client.key, "-aes128", "-passout", "pass:o p&en",
                    "-out", both.laravel.folder / "client.key"], check=True)
    both.assert_we_agree(default=with_tls(server, {
        "cafile": str(authority.certificate), "local_cert": str(client.certificate),
        "local_pk": "client.key", "passphrase": "o p&en",
        "peer_fingerprint": {"sha256": fingerprint(identity, "sha256").hexdigest().upper()},
    }))


def test_a_client_certificate_outlives_its_release(both, runner, ledger, new_server, authority):
    client = authority.issue()
    server = new_server(tls=authority.issue(), flags=["--tls-auth-clients", "yes"])
    both_parts = client.certificate.read_text() + client.key.read_text()
    (both.laravel.folder / "client.pem").write_text(both_parts)
    stream = {"cafile": str(authority.certificate), "local_cert": "client.pem"}
    both.use(default=with_tls(server, stream))
    releases = Releases(both.laravel)
    worker = alone(runner, releases.link, "queue-work", f"--laravel={releases.link}")
    eventually(lambda: "watching" in worker.stdout)

    releases.deploy()
    (releases.first / "client.pem").unlink()
    server.drop_clients()
    both.laravel.act()
    ledger.wait_for("php-done")


@pytest.mark.parametrize("option, value", [("alpn_protocols", "h2"), ("cafile", "phar://a/b")])
def test_a_setting_that_we_cannot_follow_is_refused_by_name(both, server, option, value):
    both.use(default=with_tls(server, {option: value}))
    for program, *words in (["dispatch", RECORD], ["queue-work"], ["queue-ctl", "status"],
                            ["queue-schedule", "work"]):
        assert f"`{option}`" in both.app.run(program, *words, status=78).stderr
    both.app.drain(f"--redis={server.url}")


@pytest.mark.slow
def test_a_cluster_with_tls_and_a_password(both, new_cluster, authority):
    cluster = new_cluster(tls=authority.issue(), password=PASSWORD)
    stream = {"cafile": str(authority.certificate), "verify_peer_name": False}
    options = (
        {"parameters": {"password": PASSWORD, "scheme": "tls", "ssl": stream}} if IS_PREDIS
        else {"password": PASSWORD, "context": stream, "database": 3}
    )
    both.laravel.configure(REDIS_QUEUE="{default}")
    both.assert_we_agree(options={"cluster": "redis", "prefix": "shop_", **options},
                         clusters={"default": [node(each) for each in cluster.nodes]})


@only_predis
def test_predis_writes_to_the_primary_among_its_replicas(both, new_server):
    primary, replica = new_server(), new_server()
    replica.follow(primary)
    nodes = {"0": node(replica), "1": node(primary, role="master")}
    both.assert_we_agree(default=nodes | {"options": {"replication": "predis"}})


@only_predis
def test_sentinels_get_the_shared_tls_parameters(both, new_sentinels, authority):
    watched = new_sentinels(tls=authority.issue(), password=PASSWORD, sentinel_password="watch")
    nodes = {str(n): node(each, password="watch") for n, each in enumerate(watched.sentinels)}
    shared = {"scheme": "tls", "ssl": {"cafile": str(authority.certificate)}, "password": PASSWORD}
    both.assert_we_agree(default=nodes | {
        "options": {"replication": "sentinel", "service": "jobs", "parameters": shared},
    })


@pytest.mark.parametrize("prefix", [None, "from_the_environment_"])
def test_redis_url_keeps_the_other_settings_in_all_programs(
    both, ledger, new_server, authority, prefix
):
    server = new_server(tls=authority.issue(), password=PASSWORD, database=3)
    url = f"rediss://{server.address}"
    both.app.runner.environment |= {"REDIS_URL": url} | ({"REDIS_PREFIX": prefix} if prefix else {})
    settings = with_tls(server, {"verify_peer": False}, password=PASSWORD, database=3)
    both.assert_we_agree(options={"prefix": "own_"}, default=settings | {"url": url})

    both.laravel.act()
    assert "the application sends its jobs to" not in both.app.drain().stdout
    ledger.wait_for("php-done")
    server.client.flushall()
    both.app.run("queue-schedule", "pause")
    assert [key for key in server.client.keys() if key.startswith(b"own_")]


def test_redis_url_that_the_application_takes_apart_itself(both, server):
    (both.laravel.folder / "config/database.php").write_text(
        "<?php $url = parse_url(getenv('REDIS_URL'));"
        f"return ['redis' => ['client' => '{CLIENT}', 'default' => "
        "['host' => $url['host'], 'port' => $url['port'], 'database' => 3]]];"
    )
    both.app.runner.environment["REDIS_URL"] = f"redis://{server.address}"
    assert both.php_can_push()
    both.assert_we_reach_its_job()


def draw_settings(dice, plain, secure, authority):
    """Settings that work, with each part in one of the places where it may be written."""
    server = dice.choice([plain, secure])
    own, options, query = {}, {}, {}
    shared = options.setdefault("parameters", {}) if IS_PREDIS else options
    is_url = dice.random() < 0.5

    def write(name, value, *more_places):
        dice.choice([own, shared, *more_places, *[query] * is_url])[name] = value

    write("password", PASSWORD)
    for _ in range(dice.randrange(3)):
        write("database", dice.randrange(16))
    for place in dice.sample([own, options, own.setdefault("options", {})], dice.randrange(4)):
        place["prefix"] = dice.choice(["", "shop_", "a b:", "é-", "{shop}:"])
    if server is secure:
        stream = dice.choice([{"cafile": str(authority.certificate)}, {"verify_peer": False}])
        context = {"ssl": stream} if IS_PREDIS else {"context": {"stream": stream}}
        dice.choice([own, shared]).update(context)
        if not is_url and (IS_PREDIS or dice.random() < 0.5):
            dice.choice([own, shared])["scheme"] = "tls"
    if is_url:
        scheme = dice.choice(["tls", "rediss"] if server is secure else ["tcp", "redis"])
        ending = "&".join(f"{name}={quote(str(value), safe='')}" for name, value in query.items())
        own["url"] = f"{scheme}://{server.address}{dice.choice(['', '/', '/7'])}?{ending}"
    else:
        own |= node(server)
    return {"options": options, "default": own}


@pytest.mark.parametrize("seed", SEEDS)
def test_drawn_settings(both, new_server, authority, seed):
    servers = [new_server(password=PASSWORD, tls=tls) for tls in (None, authority.issue())]
    for number in range(DRAWS):
        dice = random.Random(f"{seed}/{number}")
        settings = draw_settings(dice, *servers, authority)
        print(f"DRAWN_SEED={seed}, draw {number}: {json.dumps(settings)}")
        both.app.runner.environment.pop("REDIS_URL", None)
        if "url" in settings["default"] and dice.random() < 0.5:
            both.app.runner.environment["REDIS_URL"] = settings["default"]["url"]
        both.assert_we_agree(**settings)
        for server in servers:
            server.client.flushall()
