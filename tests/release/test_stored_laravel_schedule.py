"""The history, pauses and locks that a release stored for Laravel's events hold today."""

import time

import pytest

NOON = (int(time.time()) // 86400 - 1) * 86400 + 12 * 3600


def start_at(build, moment):
    return build.schedule.start("run", env=build.schedule.clock().set(moment + 1).env)


@pytest.fixture
def home(laravel):
    laravel.as_home()
    return laravel


def test_events_keep_their_names_history_and_pauses(home, old, new, ledger):
    home.schedule("$schedule->exec('./note command --all')", "$schedule->call($note('a'))",
                  "$schedule->call($note('b'))", "$schedule->call($note('c'))->name('named')")
    start_at(old, NOON).finish()
    old.schedule("pause", "closure at * * * * * (2)")

    before, after = ({name: (row["when"], row["last"], row["paused"])
                      for name, row in build.schedule.listed().items()} for build in (old, new))
    assert after == before and len(before) == 4
    start_at(new, NOON + 60).finish()
    assert ledger.events()[4:] == ["command", "a", "c"]
    assert [row["status"] for row in new.schedule.history("named")] == ["started", "done"] * 2


def test_an_event_does_not_overlap_a_run_of_the_release(home, old, new, ledger, gate):
    home.schedule(f"$schedule->exec('{gate}')->withoutOverlapping()->before($note('start'))")
    start_at(old, NOON)
    ledger.wait_for("start")

    assert start_at(new, NOON + 60).finish().logged("skipped")
    assert ledger.events() == ["start"]
    gate.open()
