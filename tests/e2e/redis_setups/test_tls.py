"""rediss://, and what is refused rather than sent unprotected."""

import json
import socket
import ssl
import subprocess
import threading

import pytest

from support.certificates import Authority
from support.paths import BIN, NO_OP_HANDLER
from support.queues import Counts, Queue

PASSWORD = "p@ss/w:rd#?%"


def test_a_private_ca_and_an_encoded_password_serve_every_program(app, new_server, authority):
    server = new_server(tls=authority.issue(), password=PASSWORD, database=2)
    app.use(server.url)
    app.job("echo", 'cat > seen; [ "$JOB_DATA_good" = true ]')
    data = json.dumps({"good": True, "text": "x" * 3_000_000}, separators=(",", ":"))
    bad = app.send("echo", "good:=false")
    good = app.send("echo", "--data=-", feed=data.encode())

    worker = app.drain()

    assert worker.succeeded() == [good]
    assert (app.folder / "seen").read_text() == data
    assert app.failed_ids() == {bad}
    assert "p@ss" not in worker.stdout and "p%40ss" not in worker.stdout


def test_a_worker_wakes_and_reconnects_over_tls(app, new_server, authority):
    server = new_server(tls=authority.issue())
    app.use(server.url)
    Queue(server.client).fill(2000)
    worker = app.worker("--sleep=1h", "--concurrency=50", *NO_OP_HANDLER)
    worker.wait_for("success", 2000)

    server.drop_clients()
    job_id = app.send("send")

    assert worker.wait_for("success", 2001)[-1]["id"] == job_id


@pytest.mark.parametrize("command", [("dispatch", "send"), ("queue-work", "--", "true")])
@pytest.mark.parametrize("names, trusted, advice", [
    ("IP:127.0.0.1", "other", "cacert="),
    ("IP:127.0.0.1", "system", "cacert="),
    ("DNS:elsewhere.test,IP:127.0.0.2", "own", "not for 127.0.0.1"),
])
def test_a_wrong_ca_or_name_is_an_error(
    app, new_server, authority, command, names, trusted, advice
):
    server = new_server(tls=authority.issue(names))
    query = {
        "own": f"?cacert={authority.certificate}",
        "other": f"?cacert={Authority(app.folder).certificate}",
        "system": "",
    }[trusted]
    app.use(f"rediss://:secret@{server.address}{query}")

    result = app.run(*command, status=69)

    assert advice in result.stderr
    assert "cmdstat_auth" not in server.client.info("commandstats")


@pytest.mark.parametrize("names, url", [
    ("DNS:localhost", "rediss://localhost:{port}?cacert={ca}"),
    ("DNS:*.shop.test", "rediss://127.0.0.1:{port}?cacert={ca}&sni=redis.shop.test"),
    ("DNS:elsewhere.test", "rediss://127.0.0.1:{port}?insecure=true"),
    ("DNS:elsewhere.test", "rediss://127.0.0.1:{port}?family=0&ssl_cert_reqs=CERT_NONE"),
    ("DNS:elsewhere.test", "redis://127.0.0.1:{port}?ssl=true&ssl_ca_certs={ca}"
                           "&ssl_cert_reqs=required&ssl_check_hostname=False"),
    ("IP:127.0.0.1", "tls://127.0.0.1:{port}?cacertdir={folder}"),
])
def test_the_ways_to_trust_a_server(app, new_server, authority, names, url):
    server = new_server(tls=authority.issue(names))
    (app.folder / "ca.pem").write_bytes(authority.certificate.read_bytes())
    subprocess.run(["openssl", "rehash", app.folder], check=True)
    app.use(url.format(port=server.port, ca=authority.certificate, folder=app.folder))

    app.send("send")

    assert Queue(server.client).counts() == Counts(ready=1)


def test_other_clients_options_are_followed_or_named(app, new_server, authority):
    server = new_server(tls=authority.issue())
    server.client.acl_setuser("jobs", enabled=True, passwords=["+a&b"], keys=["*"],
                              categories=["+@all"])

    def dispatch(query, status):
        return app.dispatch("send", f"--redis=rediss://{server.address}?{query}", status=status)

    dispatch("ssl_cert_reqs=none&username=jobs&password=a%26b", 0)
    dispatch("ssl_cert_reqs=none&username=jobs&password=wrong", 69)
    assert "certificate" in dispatch("ssl_cert_reqs=required", 69).stderr
    assert "unknown setting (keyPrefix)" in dispatch("keyPrefix=shop", 78).stderr
    assert "gives ssl_cert_reqs an unknown value" in dispatch("ssl_cert_reqs=maybe", 78).stderr


def test_the_systems_trust_is_the_default(app, new_server, authority):
    server = new_server(tls=authority.issue())

    app.send("send", f"--redis=rediss://{server.address}",
             env={"SSL_CERT_FILE": authority.certificate})

    assert Queue(server.client).counts() == Counts(ready=1)


def test_the_host_name_is_sent_as_sni(app, authority):
    identity = authority.issue()
    names = []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(identity.certificate, identity.key)
    context.sni_callback = lambda _socket, name, _context: names.append(name)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        def refuse():
            with context.wrap_socket(listener.accept()[0], server_side=True) as client:
                client.recv(1000)
                client.sendall(b"-DENIED for this test\r\n")

        threading.Thread(target=refuse, daemon=True).start()
        url = f"rediss://localhost:{listener.getsockname()[1]}?cacert={identity.authority}"
        result = app.dispatch("send", f"--redis={url}", status=69)

    assert names == ["localhost"]
    assert "DENIED for this test" in result.stderr


def test_a_client_certificate_is_shown_when_the_server_wants_one(app, new_server, authority):
    server = new_server(tls=authority.issue(), flags=["--tls-auth-clients", "yes"])
    client = authority.issue("DNS:worker.test")
    both = app.folder / "both.pem"
    both.write_bytes(client.key.read_bytes() + client.certificate.read_bytes())

    without = app.dispatch("send", f"--redis={server.url}", status=69)
    app.send("send", f"--redis={server.url}&cert={client.certificate}&key={client.key}")
    app.send("send", f"--redis={server.url}&cert={both}")

    assert "client certificate" in without.stderr
    assert Queue(server.client).counts() == Counts(ready=2)


@pytest.mark.parametrize("query, named", [
    ("cacert=missing.pem", "missing.pem"),
    ("cacert={key}", "cacert"),
    ("cert={certificate}", "key"),
    ("cert={certificate}&key={other_key}", "key"),
])
def test_an_unusable_file_is_named(app, server, authority, query, named):
    files = authority.issue()._asdict() | {"other_key": authority.issue().key}

    result = app.dispatch(
        "send", f"--redis=rediss://{server.address}?{query.format(**files)}", status=78
    )

    assert named in result.stderr


def test_plain_text_to_a_tls_port_is_explained(app, new_server, authority):
    server = new_server(tls=authority.issue())

    result = app.dispatch("send", f"--redis=redis://{server.address}", status=69)

    assert "rediss://" in result.stderr


def test_tls_to_a_plain_port_never_falls_back(app, server, queue):
    queue.push("send")

    result = app.work(
        f"--redis=rediss://{server.address}", "--lease=3", "--once", "--", "true", status=69
    )

    assert "TLS" in result.stderr
    assert queue.counts() == Counts(ready=1)


def test_openssl_is_not_loaded_without_tls(app):
    libraries = app.runner.run("ldd", BIN / "dispatch", BIN / "queue-work").stdout

    assert "libhiredis" in libraries
    assert "libssl" not in libraries and "libcrypto" not in libraries
