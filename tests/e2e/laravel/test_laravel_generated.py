"""Jobs and schedules drawn from a seed have the same effects under stock artisan and under ours.

DRAWN_SEED    the first seed (default: 1)
DRAWN_SEEDS   how many seeds to run (default: 1)
DRAWN_SIZE    the cases that share each run (default: 50 of jobs, 25 of events)
DRAWN_CASE    the number of the one case to run
DRAWN_FAULTS  names in KNOWN_FAULTS to show all the same, with commas between them, or `all`
"""

import difflib
import json
import os
import re
from functools import partial

import pytest

from differential import jobs, schedules
from differential.cases import Case, Dice, draw_cases
from differential.sides import WHOLE_RUN, Side, Supervisor, finish_all
from support.schedule import mark_as_known
from support.waiting import LONG, eventually

FIRST_SEED = int(os.environ.get("DRAWN_SEED", 1))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("DRAWN_SEEDS", 1)))
AFTER_THE_RECORD = ("JobFailed ", "JobExceptionOccurred ", "MessageLogged ")


def number_no_attempt_of_a_late_failure(case, stock, ours):
    """Stock learns of a crash by taking the job once more. We fail the attempt that crashed."""
    if "crash" not in case.features:
        return
    for effects in (stock, ours):
        for subject, lines in effects.items():
            if any("MaxAttemptsExceededException" in line for line in lines):
                starts = [at for at, line in enumerate(lines) if line.startswith("JobProcessing")]
                last = starts[-1] if starts else 0
                lines[last:] = [re.sub(r'#\d+|"before":\[.*?\],', "", x) for x in lines[last:]]


# KNOWN FAULTS, in which we differ from stock. Remove each line with the fault that it names.
# None leaves out the cases that have the feature. A function hides the difference in all cases.
KNOWN_FAULTS = {}
WANTED_FAULTS = set(os.environ.get("DRAWN_FAULTS", "").split(","))
AVOIDED = {name: hide for name, hide in KNOWN_FAULTS.items() if not {name, "all"} & WANTED_FAULTS}


def edit_lines(pattern, replacement, *sides):
    for effects in sides:
        for lines in effects.values():
            lines[:] = [re.sub(pattern, replacement, line) for line in lines]


def name_no_cause(case, stock, ours):
    if "crash" in case.features:
        said = "\n".join(line for lines in ours.values() for line in lines)
        causes = set(re.findall(r'MaxAttemptsExceededException: ([^"]+)', said))
        edit_lines(r'App\\\\[\w\\]+ has been attempted too many times[^"]*', "…", stock, ours)
        for cause in sorted(causes, key=len, reverse=True):
            edit_lines(re.escape(cause), "…", ours)


def expect_a_record_of_each_failure(case, stock, ours):
    if "failure in an open transaction" not in case.features:
        return
    for subject, lines in list(stock.items()):
        records = subject.replace(" story", " failed")
        # On a dead connection stock's insert throws, and its later listeners miss the failure.
        refusals = [line for line in lines if "no connection to the server" in line
                    and "insert into" in line and "failed_jobs" in line]
        if refusals:
            assert any(line.startswith("JobFailed ") for line in ours[subject]), subject
            for story in (lines, ours[subject]):
                story[:] = [line for line in story if not line.startswith(AFTER_THE_RECORD)]
        has_failed = refusals or any(line.startswith("JobFailed ") for line in lines)
        if has_failed and records not in stock:
            stock[records] = ours.get(records, [])[:1] or ["a record"]


def expect_the_batch_to_count_the_failure(case, stock, ours):
    """Stock's count is lost with the transaction, and so is all that follows from it."""
    batch = f"{case.label} batch"
    has_failed = any(line.startswith("JobFailed ") for lines in stock.values() for line in lines)
    if ("failure in an open transaction" in case.features and has_failed
            and "'failed_jobs': 0" in "".join(stock.get(batch, []))
            and "'failed_jobs': 1" in "".join(ours.get(batch, []))):
        stock[batch] = ours[batch]
        for effects in (stock, ours):
            story = effects[f"{case.label} story"]
            story[:] = [line for line in story if not line.startswith("finally ")]


def expect_no_mutex_of_a_dead_run(case, stock, ours):
    if "ends its PHP" in case.features and case.plan["held"] != "mutex":
        keys = stock[f"{case.label} keys"]
        keys[:] = [key for key in keys if not key.endswith(">")]


def expect_a_report_of_each_rejected_event(case, stock, ours):
    """Stock is not shown those, as the first would end its run."""
    rejection = re.compile(r'log #0 ".*(CRON|valid position|bad timezone)')
    for subject, lines in list(ours.items()):
        ours[subject] = [line for line in lines if not rejection.match(line)]


# Every difference that is allowed, by the words of docs/laravel*.md that allow it. A function edits
# the effects of a case before they are compared. A text says how the difference is kept from view.
ALLOWED = {
    "whose message is the real cause": name_no_cause,
    "is that of the attempt that died": number_no_attempt_of_a_late_failure,
    "is rolled back, before `failed()`": expect_the_batch_to_count_the_failure,
    "has one record, in the application's own store": expect_a_record_of_each_failure,
    "`withoutOverlapping` takes our lock": expect_no_mutex_of_a_dead_run,
    "the job returns after its backoff": "a job that is killed has no long backoff",
    "the pause after an exception": "waits of under half an hour are not compared",
    "a fixed time runs once": "no run is within a day of a clock change",
    "Only that event fails": expect_a_report_of_each_rejected_event,
    "the rest run in a new PHP": "`schedule:run` is resumed after an event that ends it",
}


def cases_of(draw, seed, size):
    only = int(os.environ["DRAWN_CASE"]) if "DRAWN_CASE" in os.environ else None
    return draw_cases(draw, seed, int(os.environ.get("DRAWN_SIZE", size)), set(AVOIDED), only)


def as_lines(effects):
    return [f"{subject}: {line}" for subject in sorted(effects) for line in effects[subject]]


def assert_same_effects(seed, cases, stock, ours):
    __tracebackhide__ = True
    expected, seen = stock.effects(), ours.effects()
    assert len(cases) == 1 or len(expected) > len(cases) / 5, "stock did next to nothing"
    reports = []
    for case in [*cases, Case(WHOLE_RUN, Dice())]:
        sides = expected[case.label], seen[case.label]
        for allow in filter(callable, [*ALLOWED.values(), *AVOIDED.values()]):
            allow(case, *sides)
        if lines := list(difflib.unified_diff(*map(as_lines, sides), "stock", "ours", lineterm="")):
            number = case.label.removeprefix("case")
            again = f"DRAWN_SEED={seed}" + (f" DRAWN_CASE={number}" if case.plan else "")
            heading = f"{again} {sorted(case.features)}"
            reports.append("\n".join([heading, json.dumps(case.plan), *lines]))
    if reports:
        pytest.fail("\n\n".join(reports), pytrace=False)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_drawn_jobs_have_the_same_effects(app, runner, new_server, postgres, seed):
    cases = cases_of(jobs.draw, seed, 50)
    stock, ours = (Side(runner, new_server(), name, cases) for name in ("stock", "ours"))
    for side in (stock, ours):
        side.app.use_postgres(postgres.new_database())
        side.app.configure(QUEUE_RETRY_AFTER=jobs.RETRY_AFTER)
        side.app.artisan("cases:push", env=side.environment)
        side.environment["TELL_EVENTS"] = 1
    dice = Dice(seed)
    flags = ("--queue=urgent,default", "--memory=128", f"--tries={dice.choice([3, 2, 1])}",
             *dice.choice([(), ("--backoff=1",)]))

    our_worker = partial(app.worker, *flags, cwd=ours.app.folder, env=ours.environment)
    supervisor = Supervisor(ours, our_worker)
    finish_all(Supervisor(stock, partial(stock.app.worker, *flags, env=stock.environment)),
               supervisor)

    assert_same_effects(seed, cases, stock, ours)
    assert {worker.popen.returncode for worker in supervisor.workers} == {0}


def run_stock_schedule(runner, stock):
    """To its end, and to the end of what it started in the background."""
    last = 0
    while True:
        run = runner.start("php", "artisan", "schedule:run", cwd=stock.app.folder,
                           env=stock.environment | {"RESUME_AFTER": last})
        status = run.popen.wait(LONG)
        if status == 0:
            break
        fatal = [entry.id for entry in stock.ledger if entry.event in ("ran", "when")
                 and re.match(r'\["(exit|crash)"' if entry.event == "ran" else r'\["throw"',
                              entry.detail)]
        assert fatal and int(fatal[-1].removeprefix("case")) > last, run.summary()
        last = int(fatal[-1].removeprefix("case"))
    eventually(lambda: not runner.live_pids())


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_drawn_schedules_have_the_same_effects(app, runner, new_server, schedule, seed):
    setting = schedules.draw_setting(seed)
    cases = cases_of(partial(schedules.draw, setting=setting), seed, 25)
    our_server = new_server()
    mark_as_known(our_server)
    stock = Side(runner, new_server(), "stock", cases)
    ours = Side(runner, our_server, "ours", cases)
    clock = schedule.clock()
    for side in (stock, ours):
        side.app.configure(APP_TIMEZONE=setting.zone)
        side.app.schedule(r"App\Drawn\Events::define($schedule)")
        side.environment |= clock.set(setting.instant + 1).env
        events = side.app.artisan("cases:hold", env=side.environment).rows
        side.aliases = {event["mutex"]: event["label"] for event in events}
        if setting.is_down:
            (side.app.folder / "storage/framework/down").write_text("{}")

    clock.set(setting.instant + 1)
    run_stock_schedule(runner, stock)
    clock.set(setting.instant + 1)
    app.run("queue-schedule", "run", cwd=ours.app.folder, env=ours.environment, timeout=LONG)

    assert_same_effects(seed, cases, stock, ours)
