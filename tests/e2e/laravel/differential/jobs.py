"""Draws jobs. What becomes of one never depends on timing, or on the order of a batch's retries."""

from .cases import Case, Dice

TIMEOUT = 3
LOCK_SECONDS = 2
RETRY_AFTER = 5  # So stock brings a killed job back after its lock has expired.
LATER = 3600  # A job that waits this long is compared as it lies in the queue.

ENDINGS = {
    "pass": 5, "throw": 8, "error": 2, "release": 3, "release:1": 1, f"release:{LATER}": 0.5,
    "fail": 1, "fail:no stock": 1, "delete": 0.5, "disconnect": 0.5,
    "crash": 1.5, "exit:0": 0.3, "exit:3": 0.3, "exhaust": 0.4, "hang": 1,
}
CRASHES = {"crash", "exit:0", "exit:3", "exhaust"}
FAILURES = {"throw", "error", "fail", "fail:no stock", "hang", "disconnect"}
OPENINGS = {
    "": 20, "write": 2, "push": 1, "log:a word": 1,
    "release": 1, "delete": 1, "fail": 1,
    "begin,write,push-after-commit,commit": 2, "begin,write,push-after-commit,roll-back": 1,
    # PHP quits after the job, or the next case would find itself in the open transaction.
    "quit,begin,write,push-after-commit": 2,
    "defer:write": 1, "defer-always:push": 1, "defer:throw": 0.5, "defer:crash": 0.5,
    "once-processed:crash": 0.3, "once-processed:throw": 0.3, "hoard:300": 0.1,
}


def draw_middleware(dice: Dice) -> dict:
    redis = dice.choice(["", "WithRedis"])
    return dice.choice([
        {"name": "WithoutOverlapping", "releaseAfter": dice.choice([0, 1, None]),
         "expireAfter": dice.choice([0, LOCK_SECONDS]), "isHeld": dice.chance(0.3)},
        {"name": f"RateLimited{redis}", "most": dice.randint(1, 3), "releases": dice.chance(0.7)},
        {"name": f"ThrottlesExceptions{redis}", "most": dice.randint(1, 3)},
        {"name": "Skip", "when": dice.chance(0.5)},
        {"name": "FailOnException"},
    ])


def draw_attempt(dice: Dice) -> str:
    opening, ending = dice.weighted(OPENINGS), dice.weighted(ENDINGS)
    if ending == "hang" and dice.chance(0.15):
        ending = "survive-timeout,hang"
    if ending == "disconnect":  # Middleware may hide that from the worker, which would go on.
        ending = "quit,disconnect"
    if opening == "release" and ending.startswith("release"):
        opening = ""
    return f"{opening},{ending}".lstrip(",")


def draw_job(case: Case, label: str) -> dict:
    dice = case.dice
    script = [draw_attempt(dice) for _ in range(dice.randint(1, 3))]
    job = {
        "class": dice.weighted({"Job": 6, "EncryptedJob": 1}),
        "label": label,
        "script": [*script, "pass"],
        "tries": dice.choice([None, None, 0, 1, 2, 4]),
        "backoff": dice.choice([None, None, 0, 1, [0, 1], [0, LATER]]),
        "maxExceptions": dice.choice([None, None, None, 1, 2]),
        "countCrashesAsExceptions": dice.chance(0.2),
        "retryUntil": dice.weighted({None: 16, LATER * 2: 3, -5: 1}),
        "failOnTimeout": dice.chance(0.3),
        "whenFailed": dice.weighted({"pass": 8, "throw": 1, "log:gone": 1}),
        "delay": dice.weighted({None: 9, 1: 1}),
        "through": [draw_middleware(dice) for _ in range(dice.weighted({0: 5, 1: 4, 2: 1}))],
    }
    job["through"] = list({each["name"][:4]: each for each in job["through"]}.values())
    steps = {step for attempt in script for step in attempt.split(",")}
    job["timeout"] = TIMEOUT if "hang" in steps else None
    make_it_end_alike(job, steps)
    case.features |= features_of(job, steps)
    return job


def is_killed(steps: set[str]) -> bool:
    return bool(steps & {*CRASHES, "hang", "defer:crash", "once-processed:crash"})


def make_it_end_alike(job: dict, steps: set[str]) -> None:
    """Takes out what would go on for ever, or end by the time at which a killed job returns."""
    for lock in job["through"]:
        if lock.get("isHeld") and (job["tries"] == 0 or job["retryUntil"]):
            lock["releaseAfter"] = None
        if "expireAfter" in lock and is_killed(steps):
            lock["expireAfter"] = LOCK_SECONDS
    if is_killed(steps) and job["backoff"] == [0, LATER]:
        job["backoff"] = [0, 1]


def features_of(job: dict, steps: set[str]) -> set[str]:
    attempts = [set(attempt.split(",")) for attempt in job["script"]]
    has_lock = any(each["name"] == "WithoutOverlapping" for each in job["through"])
    is_throttled = any(each["name"].startswith("Throttles") for each in job["through"])
    failing = [each for each in attempts if each & FAILURES]
    found = {
        "crash": steps & CRASHES,
        "failure in an open transaction": any(
            "begin" in each and not each & {"commit", "roll-back"} and each & FAILURES
            for each in attempts
        ),
        "killed with a lock": has_lock and is_killed(steps),
        "killed once it is done": steps & {"defer:crash", "once-processed:crash"},
        "needs more than --memory": "hoard:300" in steps,
        "crash with maxExceptions": job["maxExceptions"] and steps & CRASHES,
        "survives its timeout": "survive-timeout" in steps,
        "released after a second failure": any(
            each & {"fail", "fail:no stock"} and (is_throttled or "release" in each)
            for each in failing[1:]
        ),
    }
    return {name for name, is_there in found.items() if is_there}


def simple_job(label: str, *script: str, **properties: object) -> dict:
    return {"class": "Job", "label": label, "script": script or ["pass"], **properties}


def draw_alone(case: Case) -> list[dict]:
    return [draw_job(case, case.label) | {"queue": case.dice.choice([None, "urgent"])}]


def draw_unique(case: Case) -> list[dict]:
    kind = case.dice.choice(["UniqueJob", "UniqueUntilProcessingJob"])
    return [draw_job(case, case.label) | {"class": kind}] * 2


def draw_group(case: Case) -> list[dict]:
    """One member may do anything, and the rest succeed."""
    labels = [f"{case.label}.{index}" for index in range(case.dice.randint(2, 3))]
    wild = case.dice.choice(labels)
    return [draw_job(case, label) if label == wild else simple_job(label) for label in labels]


def draw_batch_of_one_try(case: Case) -> list[dict]:
    """No member comes back, so they run in order, and each may affect the next."""
    return [
        simple_job(f"{case.label}.{index}",
                   case.dice.choice(["pass", "throw", "fail", "add-to-batch", "cancel-batch"]),
                   tries=1, through=[{"name": "SkipIfBatchCancelled"}] * case.dice.randint(0, 1))
        for index in range(case.dice.randint(2, 4))
    ]


def draw(case: Case) -> None:
    shape, draw_jobs = case.dice.weighted({
        ("alone", draw_alone): 10, ("alone", draw_unique): 3, ("chain", draw_group): 3,
        ("batch", draw_group): 2, ("batch", draw_batch_of_one_try): 1,
        ("chain in a batch", draw_group): 1,
    })
    case.plan = {"shape": shape, "jobs": draw_jobs(case), "allowsFailures": case.dice.chance(0.4)}
