"""Draws a schedule's events, and the minute in which it runs."""

from datetime import datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .cases import Case, Dice
from .cron import draw_frequency

PLACES = ["UTC", "America/New_York", "Europe/Oslo", "Asia/Kathmandu", "Australia/Lord_Howe"]
ZONES: dict[str, tzinfo] = {name: ZoneInfo(name) for name in PLACES} | {
    "+05:30": timezone(timedelta(hours=5.5)),
}
UNUSUAL_ZONES: dict[str, tzinfo] = {
    "PST": timezone(timedelta(hours=-8)), "CET": timezone(timedelta(hours=1)),
    "europe/oslo": ZoneInfo("Europe/Oslo"), "GMT+2": timezone(timedelta(hours=2)),
    "Mars/Olympus": timezone.utc,
}
TEXTS = ["plain", "two words", "it's \"quoted\"", "$HOME `id` 100%", "émile; 東京"]
HOOKS = ["before", "after", "onSuccess", "onFailure"]
OUTPUT_HOOKS = ["thenWithOutput", "onSuccessWithOutput", "onFailureWithOutput"]
ENDINGS = {
    "call": {"true": 10, "false": 2, "throw": 2, "exit": 1, "crash": 1},
    "job": {"true": 1},
    "command": {"0": 4, "1": 1, "77": 1, "throw": 1},
    "exec": {"0": 4, "1": 1, "75": 0.5, "77": 0.5, "255": 0.5},
}


class Setting(NamedTuple):
    """What a run's events share."""

    instant: int
    zone: str
    is_down: bool


def is_near_a_clock_change(moment: datetime) -> bool:
    days = (moment - timedelta(days=1), moment + timedelta(days=1))
    return any(len({day.astimezone(zone).utcoffset() for day in days}) > 1
               for zone in ZONES.values())


def draw_setting(seed: int) -> Setting:
    dice = Dice(seed)
    while True:
        moment = datetime(2030, dice.randint(1, 12), 1, dice.choice([0, dice.randrange(24)]),
                          dice.choice([0, 30, dice.randrange(60)]), tzinfo=timezone.utc)
        moment += timedelta(days=dice.choice([-1, 0, dice.randrange(28)]))
        if not is_near_a_clock_change(moment):
            return Setting(int(moment.timestamp()), dice.choice(PLACES), dice.chance(0.1))


def draw_timing(case: Case, setting: Setting) -> list[list]:
    dice, calls, zone = case.dice, [], setting.zone
    if dice.chance(0.35):
        zone = dice.choice(list(ZONES if dice.chance(0.75) else UNUSUAL_ZONES))
        calls.append(["timezone", [zone]])
    if zone in UNUSUAL_ZONES:
        case.features.add("unusual zone")
    now = datetime.fromtimestamp(setting.instant, (ZONES | UNUSUAL_ZONES)[zone])
    calls.append(draw_frequency(case, now))
    if dice.chance(0.15) and zone != "Mars/Olympus":  # `between` would throw as it is defined.
        ends = [f"{now + timedelta(hours=hours):%H:%M}" for hours in dice.sample([-5, -1, 1, 5], 2)]
        calls.append([dice.choice(["between", "unlessBetween"]), ends])
    if dice.chance(0.1):
        calls.append(["environments", [dice.choice(["production", "staging"])]])
    if dice.chance(0.7 if setting.is_down else 0.05):
        calls.append(["evenInMaintenanceMode", []])
    return calls


def draw_callbacks(dice: Dice, has_output: bool) -> list[list]:
    filters = [["when", dice.weighted({"true": 8, "false": 2, "throw": 1})],
               ["skip", dice.weighted({"false": 8, "true": 2})]]
    hooks = [[hook, dice.weighted({"true": 15, "throw": 1})]
             for hook in HOOKS + OUTPUT_HOOKS * has_output]
    return [each for each in filters if dice.chance(0.25)] + dice.sample(hooks, dice.randint(0, 4))


def draw_locks(case: Case) -> None:
    for method, held in (("withoutOverlapping", "mutex"), ("onOneServer", "claim")):
        if case.dice.chance(0.25):
            case.plan["isNamed"] |= case.plan["kind"] in ("call", "job")
            case.plan["calls"].append([method, []])
            if case.dice.chance(0.3):
                case.plan["held"] = held


def draw(case: Case, setting: Setting) -> None:
    dice = case.dice
    kind = dice.weighted({"call": 4, "job": 2, "command": 1.5, "exec": 3})
    is_program = kind in ("command", "exec")
    ending = dice.weighted(ENDINGS[kind])
    # Artisan's report of an exception is as wide as the application's path is long.
    has_output = is_program and ending != "throw" and dice.chance(0.5)
    plan = case.plan = {
        "kind": kind, "ending": ending, "text": dice.choice(TEXTS), "isNamed": dice.chance(0.5),
        "calls": draw_timing(case, setting), "callbacks": draw_callbacks(dice, has_output),
        "output": dice.choice(["sendOutputTo", "appendOutputTo"]) if has_output else None,
        "held": None, "tenants": [], "hasChangingArgument": is_program and dice.chance(0.1),
    }
    if plan["hasChangingArgument"]:
        case.features.add("changing argument")
        return
    draw_locks(case)
    if plan["held"] == "mutex" and any(method == "skip" for method, _ in plan["callbacks"]):
        case.features.add("filter behind a held mutex")
    if has_output and dice.chance(0.3):
        plan["calls"].append([dice.choice(["emailOutputTo", "emailOutputOnFailure"]), ["a@b.test"]])
    if is_program and dice.chance(0.25):
        plan["calls"].append(["runInBackground", []])
        case.features.add("background")
        if ["before", "throw"] in plan["callbacks"]:
            case.features.add("background event whose before throws")
    if ending in ("exit", "crash"):
        case.features.add("ends its PHP")
    elif ["when", "throw"] not in plan["callbacks"] and dice.chance(0.15):
        plan["tenants"] = ["b", "c", "d"]
        if kind == "call" and dice.chance(0.5):
            plan |= {"ending": "add a tenant", "isNamed": False, "held": None,
                     "calls": [["everyMinute", []]]}
            case.features.add("changing data")
