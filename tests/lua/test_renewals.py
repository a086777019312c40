"""The far scores of bulky jobs, and the leases that are kept beside them."""

import pytest

OWNER = "host:1/ab+9000"
BULKY = '{"uuid":"a","data":"%s","attempts":0}' % ("x" * 70_000)
LEASES = [f"{OWNER}:1000".encode(), f"{OWNER}:1001".encode()]


@pytest.fixture
def jobs(scripts):
    """Two that were alike, reserved in one call with leases of 9 s."""
    scripts.client.rpush("ready", BULKY, BULKY)
    return scripts.reserve(2)[1]


def renew(scripts, job, lease_ms):
    reply = scripts.call("renew", owner=OWNER, lease_ms=lease_ms,
                         repeated=[{"serial": 1000, "reserved": job}])
    return reply[1]


def end_first(scripts, acknowledges):
    return scripts.call("far_lease_end", owner=OWNER, acknowledges=acknowledges,
                        repeated=[{"serial": 1000}])


def test_a_far_score_moves_only_when_the_lease_would_pass_it(scripts, jobs):
    client = scripts.client
    far_score = client.zscore("reserved", jobs[0])

    assert renew(scripts, jobs[0], 60_000) == [1]
    assert client.zscore("renewals", LEASES[0]) < client.zscore("reserved", jobs[0]) == far_score

    assert renew(scripts, jobs[0], 100_000) == [1]
    assert far_score < client.zscore("renewals", LEASES[0]) < client.zscore("reserved", jobs[0])
    assert client.pttl("renewals") > 900_000
    assert end_first(scripts, 1) == [1]


def test_an_acknowledgement_removes_only_its_own_job(scripts, jobs):
    assert end_first(scripts, 0) == [0]
    assert [end_first(scripts, 1), end_first(scripts, 1)] == [[1], [0]]

    assert scripts.client.zrange("reserved", 0, -1) == jobs[1:]
    assert scripts.client.zrange("renewals", 0, -1) == [b"@" + LEASES[1], LEASES[1]]


def test_a_lease_that_has_ended_gives_the_job_its_real_score_until_it_is_renewed(scripts, jobs):
    client = scripts.client
    client.zadd("renewals", {LEASES[0]: 5})

    scripts.reserve(1, call_number=2)

    assert client.zscore("reserved", jobs[0]) == 5
    assert (client.zcard("renewals"), end_first(scripts, 1)) == (2, [0])
    assert renew(scripts, jobs[0], 9000) == [1]
    assert end_first(scripts, 1) == [1]


def test_the_lease_of_a_job_that_is_gone_is_dropped_when_it_ends(scripts, jobs):
    scripts.client.delete("reserved")
    scripts.client.zadd("renewals", dict.fromkeys(LEASES, 5), xx=True)

    scripts.reserve(1, call_number=2)

    assert scripts.client.exists("reserved", "renewals") == 0


def test_the_search_for_unrenewed_jobs_goes_by_real_leases(scripts, jobs):
    renew(scripts, jobs[0], 60_000)

    assert scripts.call("unrenewed_search", owner=OWNER, within_ms=10_000) == jobs[1:]
    assert scripts.call("unrenewed_search", owner="other", within_ms=10_000) == []
