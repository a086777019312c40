"""Draws when an event is due, so near to a given moment that it often is."""

from datetime import datetime

from .cases import Case, Dice

RANGES = [(0, 59), (0, 23), (1, 31), (1, 12), (0, 6)]
DAY, MONTH, WEEKDAY = 2, 3, 4
NAMES = {
    MONTH: "- jan feb mar apr may jun jul aug sep oct nov dec".split(),
    WEEKDAY: "sun mon tue wed thu fri sat".split(),
}
MACROS = ["@hourly", "@daily", "@weekly", "@monthly", "@yearly"]
REJECTED = ["61 * * * *", "* * * *", "* * * * * *", "*/0 * * * *", "@reboot", "* * * * 8"]


def ordinary_field(dice: Dice, index: int, now: datetime) -> str:
    low, high = RANGES[index]
    value = (now.minute, now.hour, now.day, now.month, now.isoweekday() % 7)[index]
    if dice.chance(0.15):
        value = dice.randint(low, high)
    first, last = dice.randint(low, value), dice.randint(value, high)
    forms = [
        f"{value}", f"{value:02}", f"{first},{value}", f"{first}-{last}",
        f"{first}-{last},{high}", f"*/{dice.randint(1, 5)}",
    ]
    if last - first > 3:
        forms.append(f"{first}-{last}/{dice.randint(1, 3)}")
    if names := NAMES.get(index):
        forms += [names[value].upper(), f"{names[first]}-{names[last]}"]
    if index == DAY:
        forms += ["L", f"{min(value, 28)}W", "?"]
    if index == WEEKDAY:
        forms += [f"{value or 7}", f"{value}L", f"{value}#{(now.day + 6) // 7}", f"{first or 1}-7"]
    return dice.choice(forms)


def unusual_field(dice: Dice, index: int) -> str:
    low, high = RANGES[index]
    first, last = sorted(dice.sample(range(low, high + 1), 2))
    return dice.choice([
        f"{last}-{first}", f"{high + (index == WEEKDAY)}-{first}", f"{first}/{dice.randint(1, 9)}",
        f"*/{high + dice.randint(1, 31)}", f"{first}-{last}/{high}", f"*,{first}", "?", "LW",
    ])


def draw_expression(case: Case, now: datetime) -> str:
    dice = case.dice
    fields = [ordinary_field(dice, index, now) if dice.chance(0.3) else "*" for index in range(5)]
    if dice.chance(0.15):
        case.features.add("unusual expression")
        index = dice.randrange(5)
        fields[index] = unusual_field(dice, index)
        if dice.chance(0.2):
            return dice.choice(REJECTED)
    return dice.choice(MACROS) if dice.chance(0.03) else dice.choice([" ", " ", "  "]).join(fields)


def draw_frequency(case: Case, now: datetime) -> list:
    """A method of Laravel's, and its arguments."""
    time = f"{now.hour}:{now.minute:02}"
    if case.dice.chance(0.65):
        return ["cron", [draw_expression(case, now)]]
    return case.dice.choice([
        ["everyMinute", []], ["everyTwoMinutes", []], ["everyFiveMinutes", []], ["weekdays", []],
        ["hourlyAt", [now.minute]], ["dailyAt", [time]], ["lastDayOfMonth", [time]],
        ["weeklyOn", [now.isoweekday() % 7, time]], ["monthlyOn", [now.day, time]],
        ["twiceMonthly", [1, now.day, time]], ["yearlyOn", [now.month, now.day, time]],
    ])
