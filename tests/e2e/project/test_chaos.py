"""Short runs of the chaos test, and proof that its checks can fail."""

import pytest

from chaos.checks import judge, summarise, unplanned_repeats
from chaos.evidence import Effect, Evidence, Fault, Job, Run, Sighting
from chaos.recipes import RECIPES
from chaos.records import adopt, read_runs, read_sightings, true_times
from chaos.sabotage import worker_that_skips
from chaos.trial import Plan, run_trial
from chaos.workloads import MANY, Batch, Chain, Kind, Unique

# These take seconds each, one after another, so they have runs of their own.
LENGTHY = {
    "cut-off-host", "freeze-host", "join-after-freeze", "join-after-silence", "silence-balancer",
    "step-clock",
}
QUICK = frozenset(recipe.name for recipe in RECIPES) - LENGTHY


def broken_checks(evidence):
    return {violation.partition(":")[0] for violation in judge(evidence)}


def passed_trial(plan, folder):
    evidence = run_trial(plan, folder)
    print(*summarise(evidence), sep="\n")
    assert judge(evidence) == []
    planned = {job.number for job in evidence.jobs.values() if job.is_accepted and job.kind.share}
    assert len(planned) == plan.jobs
    return evidence


@pytest.mark.slow
@pytest.mark.parametrize("setup, faults", [
    ("single", {"restart-redis", "swallow-connections", "add-latency"}),
    ("sentinel", {"kill-primary", "depose-primary"}),
    ("cluster", {"kill-primary", "reshard"}),
])
def test_the_promises_hold_among_faults(tmp_path, setup, faults):
    evidence = passed_trial(Plan(setup, 3000, faults=19, seed=1, fault_names=QUICK), tmp_path)

    assert evidence.batches
    everywhere = {"kill-worker", "fill-redis", "regroup"}
    assert {fault.name for fault in evidence.faults} >= faults | everywhere


@pytest.mark.slow
def test_the_promises_hold_for_forked_php_handlers(tmp_path):
    names = {"kill-worker", "kill-guard", "kill-handler", "freeze-handler", "force-stop"}

    evidence = passed_trial(Plan("php", 1000, faults=24, seed=1, fault_names=names), tmp_path)

    php = [runs for id, runs in evidence.runs.items() if evidence.jobs[id].kind.queue == "php"]
    assert len(php) > 250 and len({run.handler for runs in php for run in runs}) > 10


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cut-off-host", "freeze-host", "join-after-silence"])
def test_the_promises_hold_for_jobs_that_outlast_a_fault(tmp_path, name):
    evidence = passed_trial(Plan("single", 200, 1, seed=1, fault_names={name}), tmp_path)

    lingering = [id for id, job in evidence.jobs.items() if job.kind.steps == "linger"]
    assert any(run.tick - run.start > 4 for id in lingering for run in evidence.runs.get(id, ()))


@pytest.mark.slow
@pytest.mark.parametrize("names", [{"step-clock"}, {"silence-balancer", "fill-redis"}])
def test_faults_that_strike_everybody_repeat_nothing(tmp_path, names):
    evidence = passed_trial(Plan("single", 200, len(names), seed=1, fault_names=names), tmp_path)

    assert {fault.name for fault in evidence.faults} == names
    assert list(unplanned_repeats(evidence)) == []


@pytest.mark.slow
@pytest.mark.parametrize("script, command, check", [
    ("settle", "RPUSH", "nothing_is_lost"),
    ("settle", "DEL", "no_keys_are_left"),
    ("renew", "ZADD", "repeats_follow_faults"),
])
def test_a_script_that_skips_a_write_is_caught(tmp_path, script, command, check):
    worker = worker_that_skips(command, script, tmp_path)

    evidence = run_trial(Plan("single", 200, faults=0, seed=1, worker_program=worker), tmp_path)

    assert check in broken_checks(evidence)


def run(attempt, start, ending="done", worker="a", number=7):
    """It takes a second, in handler 11 under guard 10."""
    return Run(attempt, number, worker, 11, 10, start, ending and start + 1, ending)


def story(runs, faults=(), reason=None, is_accepted=True, steps="done", **more):
    """Of one job with two tries."""
    job = Job(Kind("job", 1, "default", steps, tries=2), 7, is_accepted, sent=5)
    return Evidence(
        {"id": job}, {"id": runs} if runs else {}, {"id": reason} if reason else {}, list(faults),
        {"a": 100, "b": 200}, **more,
    )


def fault(effect, start, end=None, worker="", pid=0):
    return Fault("fault", effect, start, end or start, worker, pid)


TWICE = [run(1, 10), run(2, 20, worker="b")]


@pytest.mark.parametrize("faults, is_excused", [
    ([], False),
    ([fault(Effect.KILLS_WORKER, 11, worker="a")], True),
    ([fault(Effect.KILLS_WORKER, 11, worker="b")], False),
    ([fault(Effect.KILLS_WORKER, 21, worker="a")], False),
    ([fault(Effect.KILLS_PROCESS, 11, worker="a", pid=10)], True),
    ([fault(Effect.KILLS_PROCESS, 11, worker="a", pid=12)], False),
    ([fault(Effect.STOPS_WORKER, 10, 12, "a")], False),
    ([fault(Effect.SILENCES_WORKER, 10, 15, "a")], True),
    ([fault(Effect.SILENCES_WORKER, 1, 6, "a")], False),
    ([fault(Effect.SILENCES_WORKER, 10, 10.3, "a")], False),
    ([fault(Effect.OUTAGE, 10, 19)], False),
    ([fault(Effect.OUTAGE, 10, 15), fault(Effect.SILENCES_WORKER, 15, 15.3, "a")], False),
    ([fault(Effect.OUTAGE, 10, 15), fault(Effect.SILENCES_WORKER, 15, 19, "a")], True),
    ([fault(Effect.STEPS_CLOCK, 10, 19)], False),
    ([fault(Effect.NONE, 10, 19, "a")], False),
    ([fault(Effect.REWIND, 11, 12)], True),
    ([fault(Effect.REWIND, 1, 2)], False),
])
def test_only_a_fault_that_struck_a_run_excuses_its_repeat(faults, is_excused):
    assert broken_checks(story(TWICE, faults)) == (
        set() if is_excused else {"repeats_follow_faults"}
    )


def test_a_failover_after_a_jobs_end_excuses_nothing():
    evidence = story([run(1, 10, None), run(2, 20)], [fault(Effect.REWIND, 30)])

    assert broken_checks(evidence) == {"repeats_follow_faults"}


@pytest.mark.parametrize("status, is_excused", [(0, False), (75, True)])
def test_a_stop_in_an_outage_excuses_only_if_the_worker_gave_up(status, is_excused):
    stop = Fault("stop", Effect.STOPS_WORKER, 11, 12, "a", status=status)
    evidence = story(TWICE, [fault(Effect.OUTAGE, 10, 15), stop])

    assert broken_checks(evidence) == (set() if is_excused else {"repeats_follow_faults"})


@pytest.mark.parametrize("steps, worker, is_excused", [
    ("done hang", "a", True), ("done hang", "b", False), ("done", "a", False),
])
def test_a_frozen_handler_excuses_only_a_timeout(steps, worker, is_excused):
    evidence = story(TWICE, [fault(Effect.FREEZES_PROCESS, 10, 15, worker)], steps=steps)

    assert broken_checks(evidence) == (set() if is_excused else {"repeats_follow_faults"})


KILLED = [fault(Effect.KILLS_WORKER, 11, worker="a")]
KILLED_IN_A_FAILOVER = [fault(Effect.REWIND, 9), fault(Effect.KILLS_PROCESS, 11, pid=11)]
CUT = [fault(Effect.SILENCES_WORKER, 10, 20, "a")]
LOST = "worker host:100 was lost"


@pytest.mark.parametrize("evidence, check", [
    (story([]), "nothing_is_lost"),
    (story([], is_accepted=False), None),
    (story([run(1, 10, None)], KILLED), "nothing_is_lost"),
    (story([run(1, 10, number=8)]), "only_what_was_sent_runs"),
    (Evidence({}, {"id": [run(1, 10)]}, {}, []), "only_what_was_sent_runs"),
    (story([run(1, 1, "error"), run(2, 3, "error"), run(3, 5)]), "tries_are_kept"),
    (story([run(1, 1, "error"), run(1, 3)]), "tries_are_kept"),
    (story([run(1, 1, "release"), run(1, 3)]), None),
    (story([], KILLED, LOST), None),
    (story([], KILLED, "worker host:200 was lost"), "failures_name_their_cause"),
    (story([], KILLED, LOST, failure_times={"id": 10}), "failures_name_their_cause"),
    (story([run(2, 20, None)], KILLED, LOST), "failures_name_their_cause"),
    (story([], [fault(Effect.OUTAGE, 10, 19)], LOST), "failures_name_their_cause"),
    (story([run(2, 10)], CUT, LOST), "successes_are_not_failed"),
    (story([run(2, 10)], [*CUT, fault(Effect.KILLS_WORKER, 21, worker="a")], LOST), None),
    (story([run(2, 10)], [*CUT, fault(Effect.KILLS_WORKER, 30, worker="a")], LOST),
     "successes_are_not_failed"),
    (story([run(2, 10, None), run(2, 30, worker="b")], KILLED_IN_A_FAILOVER, "SIGKILL"), None),
    (story([run(1, 1)], starved_queues=["last"]), "no_queue_starves"),
    (story([], KILLED, "it arrived with 2 of 2 tries used"), "failures_name_their_cause"),
    (story([run(1, 1, "error")], reason="as planned"), "failures_name_their_cause"),
    (story([run(2, 1, None)], reason="killed by SIGKILL"), "failures_name_their_cause"),
    (story([run(1, 1)], leftover_processes=["11 sleep"]), "no_processes_are_left"),
])
def test_each_check_tells_a_broken_promise_from_a_kept_one(evidence, check):
    assert broken_checks(evidence) == ({check} if check else set())


def flow_story(kind, *jobs, **more):
    """Each job is its name, its batch, its start and the times at which it was pushed."""
    return Evidence(
        {str(n): Job(kind, 7, True, 0) for n in range(len(jobs))},
        {str(n): [run(1, start)] for n, (_, _, start, *_) in enumerate(jobs)}, {}, [],
        sightings={
            str(n): Sighting(name, batch, 7, set(pushes))
            for n, (name, batch, _, *pushes) in enumerate(jobs)
        },
        **more,
    )


def batch_story(*callbacks):
    jobs = [(name, "b", *rest) for name, *rest in [("job", 10), *callbacks]]
    return flow_story(Batch("job", 1, "default"), *jobs, batches={"b": True})


def chain_story(*names):
    jobs = [(name, None, 2 * n) for n, name in enumerate(("job", *names))]
    return flow_story(Chain("job", 1, "default"), *jobs)


def starts_story(kind, starts):
    return flow_story(kind, *[("job", None, start) for start in starts])


def brief(evidence):
    for [each] in evidence.runs.values():
        each.end = each.start + 0.001
    return evidence


LIMITED = Kind("job", 1, "limited")


@pytest.mark.parametrize("evidence, check", [
    (batch_story(("on-then", 12, 1), ("on-finally", 12, 1)), None),
    (batch_story(("on-finally", 12, 1)), "callbacks_come_once_and_last"),
    (batch_story(("on-then", 9, 1), ("on-finally", 12, 1)), "callbacks_come_once_and_last"),
    (batch_story(("on-then", 12, 1, 2), ("on-finally", 12, 1)), "callbacks_come_once_and_last"),
    (batch_story(("on-catch", 12, 1), ("on-finally", 12, 1)), "callbacks_come_once_and_last"),
    (chain_story("on-then", "on-then-too", "on-finally"), None),
    (chain_story("on-then", "on-finally"), "chains_run_each_step_once"),
    (chain_story("on-then-too", "on-then", "on-finally"), "chains_run_each_step_once"),
    (chain_story("on-then", "on-then", "on-then-too", "on-finally"), "chains_run_each_step_once"),
    (starts_story(Unique("job", 1, "default"), [0, 2]), None),
    (starts_story(Unique("job", 1, "default"), [0, 0.5]), "twins_never_meet"),
    (starts_story(LIMITED, [0, 0, 0, 0, 2]), None),
    (starts_story(LIMITED, [0, 0, 0, 0, 0.5]), "limits_hold"),
    (brief(starts_story(LIMITED, [n / 30 for n in range(60)])), None),
    (brief(starts_story(LIMITED, [n / 40 for n in range(60)])), "limits_hold"),
])
def test_each_check_of_flows_tells_a_broken_promise_from_a_kept_one(evidence, check):
    assert broken_checks(evidence) == ({check} if check else set())


def group_story(queue, *jobs, faults=()):
    """Each job is its group and its runs, which are a start and an ending, and take 10 ms."""
    kind = Kind("job", 1, queue, tries=MANY, group_of=lambda number: jobs[number][0])
    return Evidence(
        {str(n): Job(kind, n, True, sent=0, confirmed=0) for n in range(len(jobs))},
        {
            str(n): [Run(1, n, "a", 11, 10, start, start + 0.01, ending) for start, ending in runs]
            for n, (_, *runs) in enumerate(jobs)
        },
        {}, list(faults),
    )


def started_at(queue, groups, starts, **more):
    jobs = [(group, (start, "done")) for group, start in zip(groups, starts)]
    return group_story(queue, *jobs, **more)


def regrouping(queue):
    return [Fault("regroup", Effect.REGROUPS, 0.5, 0.6, queue=queue)]


def held_story(again, *others):
    jobs = [("a", (start, "done")) for start in others]
    return group_story("capped", ("a", (1, "hold"), (again, "done")), *jobs)


RELEASED = ("a", (1, "release"), (3, "done"))


@pytest.mark.parametrize("evidence, check", [
    (started_at("ordered", "aba", [2, 1, 3]), None),
    (started_at("ordered", "aa", [2, 1]), "groups_start_in_order"),
    (started_at("ordered", "aa", [2, 1], faults=[fault(Effect.REWIND, 1)]),
     "groups_start_in_order"),
    (started_at("ordered", "aa", [2, 1], faults=regrouping("ordered")), None),
    (started_at("ordered", "aa", [2, 1], faults=regrouping("turns")), "groups_start_in_order"),
    (started_at("turns", "aa", [2, 1], faults=regrouping("turns")), "groups_start_in_order"),
    (group_story("ordered", RELEASED, ("b", (2, "done")), ("a", (4, "done"))), None),
    (group_story("ordered", RELEASED, ("a", (2, "done"))), "retries_hold_back_their_group"),
    (started_at("ordered", "aa", [1, 1.005]), "group_limits_hold"),
    (started_at("capped", "aab", [1, 1, 1]), None),
    (started_at("capped", "aaa", [1, 1, 1]), "group_limits_hold"),
    (started_at("capped", "a" * 30, [n / 6 for n in range(30)]), None),
    (started_at("capped", "a" * 30, [n / 10 for n in range(30)]), "group_limits_hold"),
    (held_story(1.4, 1.2), None),
    (held_story(1.2), "holds_are_kept"),
    (held_story(1.4, 1.1, 1.2, 1.3), "holds_are_kept"),
    (started_at("turns", "aaab", [1, 2, 4, 3]), None),
    (started_at("turns", "aaab", [1, 2, 3, 4]), "groups_take_turns"),
    (started_at("turns", "aaab", [1, 2, 3, 4], faults=[fault(Effect.SILENCES_WORKER, 2)]), None),
    (started_at("turns", "aaaab", [1, 2, 3, 4, 5], faults=[fault(Effect.SILENCES_WORKER, 2)]),
     "groups_take_turns"),
])
def test_each_check_of_groups_tells_a_broken_promise_from_a_kept_one(evidence, check):
    assert broken_checks(evidence) == ({check} if check else set())


def test_a_unique_job_dates_from_the_push_that_queued_it():
    failover = fault(Effect.REWIND, 2)
    evidence = story([run(1, 1), run(1, 6)], [failover])
    assert "repeats_follow_faults" in broken_checks(evidence)

    adopt(evidence.jobs, {"id": Sighting("job", None, 7, {0.5})}, [])

    assert broken_checks(evidence) == set()


@pytest.mark.parametrize("kind, check", [
    (Unique("job", 1, "default"), "twins_never_meet"), (Kind("job", 1, "serial"), "limits_hold"),
])
@pytest.mark.parametrize("last_tick, is_alone", [(13.8, True), (14.2, False)])
def test_a_job_that_is_cut_off_must_stand_still_before_the_next_starts(
    kind, check, last_tick, is_alone
):
    evidence = story([run(1, 10, None), run(2, 14, worker="b")], CUT)
    evidence.jobs["id"] = evidence.jobs["id"]._replace(kind=kind)
    evidence.runs["id"][0].tick = last_tick

    assert broken_checks(evidence) == (set() if is_alone else {check})


def test_not_even_a_failover_gives_a_chains_step_a_second_id():
    evidence = chain_story("on-then", "on-then", "on-then-too", "on-finally")
    evidence.faults.append(fault(Effect.REWIND, 1))

    assert broken_checks(evidence) == {"chains_run_each_step_once"}


def test_a_step_of_a_chain_in_doubt_is_in_doubt():
    kind = Chain("job", 1, "default")
    jobs = {"first": Job(kind, 7, False, sent=1), "again": Job(kind, 7, True, sent=2)}

    adopt(jobs, {"step": Sighting("on-then", None, 7, {3})}, [])

    assert jobs["step"] == jobs["first"]


def test_a_record_that_a_kill_cut_short_is_skipped():
    whole = "[start id 1 11 10.0 10 a 7]\n"
    for length in range(len(whole) - 1):
        assert read_runs(whole[:length] + whole + whole[:length]) == {"id": [run(1, 10, None)]}
    assert list(read_sightings('["torn", "jo["id", "job", null, 7, 1]\n')) == ["id"]


def test_a_time_from_redis_may_be_off_by_a_step_of_its_clock():
    steps = [Fault("step", Effect.STEPS_CLOCK, 100, 106, step=20)]

    assert true_times(122, steps) == [122, 102]
    assert true_times(130, steps) == [130]
