"""--then, --catch and --finally on a single job."""

NOTE_STEP = 'note step "$JOB_NAME $JOB_DATA_file|${JOB_RESULT-none}|${JOB_ERROR-none}"'


def add_steps(app, **bodies):
    for name, body in bodies.items():
        app.job(name, f"{NOTE_STEP}; {body}")


def steps(ledger):
    return [tuple(detail.split(" ", 1)) for detail in ledger.details("step")]


def test_each_job_of_a_chain_gets_the_data_and_the_last_result(app, ledger, server):
    add_steps(app, a="echo one", b="echo 'done two' >&3; echo no", c=":", oops=":", last=":")
    app.send("a", "file=x", "--then=b", "--then=c", "--catch=oops", "--finally=last")

    app.drain("--concurrency=4")

    assert steps(ledger) == [
        ("a", "x|none|none"),
        ("b", "x|one|none"),
        ("c", "x|two|none"),
        ("last", "x||none"),
    ]
    assert server.leftovers() == []


def test_a_final_failure_ends_the_chain_and_pushes_catch_once(app, ledger):
    add_steps(app, a="echo one", b="exit 3", c=":", oops="echo told", last=":")
    app.send("a", "file=x", "--tries=2", "--then=b,c", "--catch=oops", "--finally=last")

    app.drain()

    assert steps(ledger) == [
        ("a", "x|none|none"),
        ("b", "x|one|none"),
        ("b", "x|one|none"),
        ("oops", "x|none|exit status 3"),
        ("last", "x|told|exit status 3"),
    ]


def test_retrying_the_failed_job_takes_its_chain_up_again(app, ledger):
    add_steps(app, a=":", b="test -e mended", c=":")
    app.send("a", "--then=b,c")
    app.drain()
    (app.folder / "mended").touch()

    app.ctl("retry", "--all")
    app.drain()

    assert [name for name, _ in steps(ledger)] == ["a", "b", "b", "c"]


def test_the_next_job_has_the_same_bytes_of_data_and_the_same_settings(app, queue):
    data = '{"big": 12345678901234567890, "none": [], "real": 1.0}'
    app.job("a", "printf 'quote \" and \\377'")
    first = app.send("a", f"--data={data}", "--then=b", "--tries=4", "--backoff=1,2", "--timeout=9")

    app.work("--once")

    [raw], [job] = queue.ready_raw(), queue.ready()
    assert data.encode() in raw
    assert job["flow"] == {"root": first, "result": 'quote " and \ufffd'}
    assert (job["job"], job["maxTries"], job["backoff"], job["timeout"]) == ("b", 4, "1,2", 9)
    assert job["uuid"] != first


def test_a_lost_reply_does_not_push_the_next_job_twice(app, relay, ledger):
    add_steps(app, a="echo unmistakable", b=":")
    app.send("a", "--then=b")
    relay.lose_reply_to("unmistakable")

    app.drain(f"--redis={relay.url}")

    assert relay.lost_replies == 1
    assert [name for name, _ in steps(ledger)] == ["a", "b"]


def test_a_job_whose_worker_was_killed_on_its_last_try_is_caught(app, gate, ledger):
    add_steps(app, a=str(gate), b=":", oops=":")
    app.send("a", "--then=b", "--catch=oops")
    worker = app.worker("--lease=1s")
    ledger.wait_for("step")

    worker.kill()
    app.drain()

    [_, (name, detail)] = steps(ledger)
    assert name == "oops" and "was lost" in detail


def test_running_out_of_exceptions_pushes_catch(app, queue, ledger):
    add_steps(app, a="exit 1", oops=":")
    queue.push("a", maxTries=9, maxExceptions=2, flow={"catch": "oops"})

    app.drain()

    assert [name for name, _ in steps(ledger)] == ["a", "a", "oops"]


def test_a_flow_member_of_another_shape_does_no_harm(app, queue, server):
    app.job("a")
    odd = ["text", 7, None, [1], {"batch": 7, "keep": "x", "unique": {}, "then": []}, {"keep": -1}]
    ids = [queue.push("a", flow=flow) for flow in [*odd, {"batch": "unknown"}]]

    assert app.drain().succeeded() == ids
    assert server.leftovers() == []


def test_a_chain_that_is_too_long_or_has_an_empty_name_is_refused(app, queue):
    assert "64 jobs at most" in app.dispatch("a", *["--then=b"] * 65, status=64).stderr
    assert "--then: the job's name is empty" in app.dispatch("a", "--then=b,", status=64).stderr
    assert queue.is_empty()


def test_the_id_that_dispatch_printed_cancels_a_later_step(app, queue, server):
    app.job("first")
    chain = app.send("first", "--then=absent,first", "--finally=first", "--tries=2", "--backoff=1h")
    app.work("--max-jobs=2")
    assert queue.counts() == (0, 1, 0)

    assert app.ctl("cancel", "--force", chain).stdout == "1 job cancelled\n"

    assert queue.is_empty()
    assert not [key for key in server.leftovers() if b":history:" in key]
