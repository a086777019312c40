"""Results, chains, batches and unique keys that a release stored go on today."""

import json
import subprocess

from builds import numbered_lines, on_server_and_cluster, shown_alike
from support.waiting import eventually

pytestmark = on_server_and_cluster


def batches_alike(old, new):
    """An unfinished batch's duration grows."""
    return shown_alike(old, new, "queue-ctl", "batches", but=("duration",))


def test_results_are_read_and_those_still_awaited_are_kept(old, new):
    old.job("say", r'printf "%s: \377\n" "$BUILD"')
    old.job("broken", "echo 'fail no such page' >&3")
    done, failed = (old.send(name, "--keep-result=1h") for name in ("say", "broken"))
    old.drain()
    pending = old.send("say", "--keep-result=1h")

    new.drain()

    assert new.ctl("wait", done).stdout_bytes == b"old: \xff\n"
    assert new.ctl("wait", pending).stdout_bytes == b"new: \xff\n"
    assert "no such page" in new.ctl("wait", failed, status=1).stderr


def test_a_chain_goes_on_from_its_middle(old, new, ledger):
    for name in ("first", "second", "third", "rescue", "last"):
        old.job(name, f'note {name} "$BUILD $JOB_DATA_n $JOB_RESULT"; echo "from {name}"')
    job_id = old.send("first", "n=7", "--then=second,third", "--catch=rescue", "--finally=last",
                      "--keep-result=1h")
    old.work("--once")

    new.drain()

    assert ledger.events() == ["first", "second", "third", "last"]
    assert [each.detail for each in ledger][:3] == [
        "old 7 ", "new 7 from first", "new 7 from second"
    ]
    assert new.ctl("wait", job_id).stdout == "from third\n"


def test_a_failed_chain_is_caught_and_taken_up_again(old, new, ledger):
    old.job("first", '[ "$BUILD" = new ] || exit 3; note first')
    old.job("second", "note second")
    old.job("rescue", 'note rescue "$JOB_ERROR"')
    job_id = old.send("first", "--then=second", "--catch=rescue")
    old.work("--once")

    new.drain()
    new.ctl("retry", job_id)
    new.drain()

    assert ledger.events() == ["rescue", "first", "second"]
    assert "exit status 3" in ledger.details("rescue")[0]


def test_a_half_done_batch_finishes_with_all_its_results(old, new, ledger):
    old.job("row", 'echo "$JOB_DATA_n"')
    old.job("report", 'note report "$(cat)"')
    batch = old.send("row", "--lines", "--batch", "--then=report", "--keep-result=1h",
                     feed=numbered_lines(10))
    old.work("--max-jobs=4")

    [row] = batches_alike(old, new)
    assert (row["state"], row["done"], row["pending"]) == ("running", 4, 6)
    assert len(shown_alike(old, new, "queue-ctl", "jobs", f"--batch={batch}")) == 6
    new.drain()

    [report] = map(json.loads, ledger.details("report"))
    assert report.items() >= {"batch": batch, "state": "done", "total": 10, "done": 10}.items()
    assert sorted(map(int, new.ctl("wait", batch).lines)) == list(range(10))


def test_an_open_batch_is_worked_while_its_input_goes_on(old, new, ledger):
    old.job("row")
    old.job("report", "note report")
    producer = old.start("dispatch", "row", "--lines", "--batch", "--then=report",
                         stdin=subprocess.PIPE)
    producer.write(numbered_lines(3))
    eventually(lambda: len(old.ctl("jobs", "--json").rows) == 3)

    assert [row["state"] for row in batches_alike(old, new)] == ["open"]
    new.drain()
    assert ledger.events() == ["done"] * 3
    producer.finish(feed=numbered_lines(2, first=3))
    new.drain()

    assert ledger.events() == ["done"] * 5 + ["report"]
    assert [(row["state"], row["done"]) for row in batches_alike(old, new)] == [("done", 5)]


def test_one_batch_is_retried_and_another_cancelled(old, new, ledger):
    old.job("row", '[ "$BUILD" = new ] || [ "$JOB_DATA_n" != 1 ]')
    old.job("report", 'note report "$JOB_DATA_batch $JOB_DATA_state $JOB_DATA_done"')
    failed = old.send("row", "--lines", "--batch", "--then=report", feed=numbered_lines(3))
    old.drain()
    unwanted = old.send("row", "--lines", "--batch", "--finally=report", feed=numbered_lines(3))

    assert sorted(row["state"] for row in batches_alike(old, new)) == ["failed", "running"]
    new.ctl("cancel", unwanted, "--force")
    new.ctl("retry", failed)
    new.drain()

    assert ledger.details("report") == [f"{unwanted} cancelled 0", f"{failed} done 3"]


def test_a_unique_key_is_held_until_its_job_is_done(old, new):
    pushes = [("build", "site=docs", "--unique"), ("build", "--unique-key=é key", "--delay=100ms")]
    ids = [old.send(*push) for push in pushes]

    assert [new.send(*push) for push in pushes] == ids
    assert sorted(new.drain("--", "true").succeeded()) == sorted(ids)
    assert not {new.send(*push) for push in pushes} & set(ids)


def test_a_release_runs_jobs_with_todays_options(old, new):
    old.job("say", 'echo "$JOB_DATA_n"')
    flags = ("--unique-key=k", "--expires=2h", "--backoff=1s..1m", "--tag=t", "--keep-result=1h")
    new.send("say", "n=1", "--debounce=1h", *flags)
    first = new.send("say", "n=2", "--debounce=1ms", *flags)
    old.drain()
    second = new.send("say", "n=3", "--debounce=1ms", *flags)
    new.drain()

    assert [new.ctl("wait", job_id).stdout for job_id in (first, second)] == ["2\n", "3\n"]
