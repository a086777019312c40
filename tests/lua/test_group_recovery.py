"""Groups stay true when the scripts that recover from a failover move their jobs."""

import pytest

from test_group_model import UNCHANGED, number_of, payload_of


@pytest.fixture
def parked(scripts):
    """Three jobs of one ordered group."""
    jobs = [payload_of(number, "a") for number in range(3)]
    scripts.call("limit", **UNCHANGED | {"by": "data.who", "is_ordered": 1})
    scripts.client.rpush("ready", *jobs)
    scripts.call("group_update")
    return jobs


def start(scripts, call_number):
    return [number_of(job) for job in scripts.reserve(3, "reserve_groups", call_number)[1]]


def test_a_restored_reservation_holds_back_its_group(scripts, parked):
    lost = parked[0].replace(b'"attempts":0', b'"attempts":1,"lease":"other:1/ab+9000:1000"')

    scripts.call("restore", lease_ms=9000,
                 repeated=[{"serial": 1000, "reserved": lost, "original": parked[0]}])

    assert start(scripts, 2) == []
    assert scripts.call("acknowledge", lost) == 1
    assert start(scripts, 3) == [1]


def test_a_late_success_takes_the_parked_copy_and_the_next_job_starts(scripts, parked):
    stage, cursor, found = 0, "0", []
    while stage != b"" and not found:
        stage, cursor, found = scripts.call(
            "late_find", text='"uuid":"0"', stage=stage, cursor=cursor)
    [[place, where, payload]] = found

    assert scripts.call("late_settle", place=place, where=where, payload=payload) == 1
    assert start(scripts, 1) == [1]


def test_a_scan_finds_a_job_that_is_parked_while_it_runs(scripts):
    scripts.call("limit", **UNCHANGED | {"by": "data.who"})
    scripts.client.rpush("ready", *(payload_of(number, "a") for number in range(2000)))

    place, cursor, found = scripts.call("job_search", '"uuid":"7"', place=1, cursor="0")
    assert not found
    scripts.call("group_update")
    while place and not found:
        place, cursor, found = scripts.call("job_search", '"uuid":"7"', place=place, cursor=cursor)

    assert found[2] == payload_of(7, "a")
