"""queue.yaml and crontabs: what they mean, and how a bad one is refused."""

import json
import os
import pwd
import random
import re
import subprocess

import pytest

from support.queues import Queue
from support.schedule import seconds
from support.waiting import eventually

SATURDAY_NOON = seconds("2027-01-02T12:00:10+00:00")


def test_each_way_to_say_when(schedule):
    expected = {
        "every: 7m": "2027-01-02T12:05:00+00:00",
        "every: 1d, timezone: Europe/Oslo": "2027-01-03T01:00:00+01:00",
        "at: 02:30": "2027-01-03T02:30:00+00:00",
        "at: [9:15am, '17:45:30']": "2027-01-02T17:45:30+00:00",
        "at: 8:00, days: weekdays, timezone: America/New_York": "2027-01-04T08:00:00-05:00",
        "at: 8:00, days: [Thursday, 6]": "2027-01-06T08:00:00+00:00",
        "at: 8:00, days: last": "2027-01-31T08:00:00+00:00",
        "every: 1s, days: tue-fri, timezone: Asia/Kathmandu": "2027-01-05T00:00:00+05:45",
        "at: 8:00, timezone: local": "2027-01-03T08:00:00+09:00",
        "every: 10s, between: 22:00-06:00": "2027-01-02T22:00:00+00:00",
        "cron: '@hourly', between: [8:00, 13:00]": "2027-01-02T13:00:00+00:00",
        "cron: '*/5 * * * *', unless-between: 11:00 - 14:00": "2027-01-02T14:05:00+00:00",
    }
    schedule.path.write_text("x-task: &task {run: 'true'}\nschedule:\n" + "".join(
        f"  {json.dumps(when)}: {{<<: *task, {when}}}\n" for when in expected
    ))
    env = schedule.clock().set(SATURDAY_NOON).env | {"TZ": "Asia/Tokyo"}
    assert {name: row["next"] for name, row in schedule.listed(env=env).items()} == expected


@pytest.mark.parametrize("lines, line, cause", [
    (["cron: * * * * *", "run: x"], 4, "in quotes"),
    (["run: x", "cron: @daily"], 5, "in quotes"),
    (["cron: 0 0 30 2 *", "run: x"], 4, "never comes"),
    (["cron: 0 25 * * *", "run: x"], 4, '"25" is no hour'),
    (["every: 1h", "timezone: Europe/Olso", "run: x"], 5, "is no time zone"),
    (["every: 1h", "timezone: Europe", "run: x"], 5, "is no time zone"),
    (["every: 1h", "run: x", "without_overlaping: no"], 6, '"without-overlapping"'),
    (["every: 1h", "runs: x"], 5, 'nearest valid one is "run"'),
    (["every: 1h", "command: x"], 5, "the valid ones are run, job, "),
    (["every: 1h", "run: x", "env: {PATH: '/opt/bin:${PATH}'}"], 6, "not expanded"),
    (["'@daily ./backup.sh'"], 3, "names a task, as in"),
    (["every: 1h", "run: x", "every: 2h"], 6, "repeated"),
    (["every: 500ms", "run: x"], 4, "whole number of seconds"),
    (["every: 1h", "at: 02:00", "run: x"], 3, "one of cron:, every: and at:"),
    (["at: 24:00", "run: x"], 4, "no time of day"),
    (["at: 02:00", "days: mon tue", "run: x"], 5, "no list of days"),
    (["at: 02:00", "between: 09:00-17:00", "run: x"], 3, "never comes"),
    (["every: 1h", "run: x", "job: y"], 3, "either run: or job:"),
    (["every: 1h", "run:"], 5, "no value"),
    (["every: 1h", "run: x", "queue: mail"], 6, "goes with job:"),
    (["every: 1h", "job: x", "memory: 1G"], 6, "goes with run:"),
    (["every: 1h", "job: x", "data: hello"], 6, "JSON"),
    (["every: 1h", "run: x", "skip: yes"], 6, "not a switch"),
    (["every: 1h", "run: x", "when: False"], 6, "not a switch"),
    (["every: 1h", "run: x", "when: [ -f ready ]"], 6, "in quotes if it starts with ["),
    (["every: 1h", "run:", "- make a", "- make b"], 5, "one program and its arguments"),
    (["every: 1h", "run: []"], 5, "the command is empty"),
    (["every: 1h", "run: [ls, ~]"], 5, "~ means no value"),
    (["every: 1h", "run: x", "output: ~/log"], 6, "~ is not expanded"),
    (["every: 1h", "\trun: x"], 5, "not tabs"),
])
def test_a_bad_file_is_refused_whole_with_the_line_and_the_cause(
    schedule, ledger, lines, line, cause
):
    schedule.path.write_text("schedule:\n  good: {every: 1s, run: ./note run}\n  bad:\n" + "".join(
        f"    {text}\n" for text in lines
    ))
    message = schedule("run", status=78).stderr
    assert f"queue.yaml:{line}: " in message and cause in message
    assert ledger.events() == []


def test_values_as_people_write_them(schedule):
    schedule.path.write_text(f"""schedule:
      tâche:
        every: 5 min
        memory: 512M
        background: True
        on-one-server: No
        skip: false
        run: echo {"é" * 1000}; exit 1
    """)
    schedule.test("tâche", status=1)
    row = schedule.listed(env=schedule.clock().set(SATURDAY_NOON).env)["tâche"]
    assert row["next"] == "2027-01-02T12:05:00+00:00" and row["host"]
    assert schedule("list").lines[1].endswith("echo " + "é" * 27 + "...")
    assert schedule.history()[-1]["output"] == "é" * 511 + "\n"


def test_the_file_gives_server_and_prefix_unless_a_flag_or_variable_does(app, server, new_server):
    other = new_server()
    (app.folder / "queue.yaml").write_bytes(
        f"\ufeffredis: {other.url}\r\nprefix: 'file:'".encode()
    )
    app.send("a", env={"REDIS_URL": None})
    app.send("b", env={"REDIS_PREFIX": "env:"})
    app.send("c", f"--redis={other.url}", "--prefix=", env={"REDIS_PREFIX": "env:"})
    assert [
        [job["job"] for job in Queue(where.client, prefix=prefix).ready()]
        for where, prefix in [(other, "file:"), (server, "env:"), (other, "")]
    ] == [["a"], ["b"], ["c"]]


def test_a_file_in_a_world_writable_folder_must_be_named(schedule, app):
    schedule.write(t={"every": "1h", "run": "true"})
    app.folder.chmod(0o777)
    assert "world-writable" in schedule("list", status=78).stderr
    assert list(schedule.listed("--config=queue.yaml")) == ["t"]
    assert "cannot read" in schedule("list", "--config=missing.yaml", status=78).stderr
    assert "16 MB" in schedule("list", "--config=/dev/zero", status=78).stderr


def test_a_crontab_keeps_crons_ways(schedule, app, gate):
    (app.folder / "tab").write_bytes(f"""\ufeff# a comment
        * * * * * echo "$HOME|$LOGNAME|$PATH|$SHELL|$PWD|$LEDGER" > {app.folder}/environment
        MAILTO=""
        HOME = {app.folder}
        GREETING=' $HOME # kept'
        *\t*  * * *\tcat > input; echo "100\\% $GREETING" >> input%one%two\\%
        SHELL=/bin/bash
        * * * * * ({gate}; seq 99999 && echo "${{BASH:+bash}}" > daemon) &""".replace(
        "\n", "\r\n").encode())
    assert len(schedule.start("run", "--crontab=tab").finish().logged("done")) == 3

    daemon = app.folder / "daemon"
    gate.open()
    eventually(lambda: daemon.exists() and daemon.read_text() == "bash\n")
    user = pwd.getpwuid(os.geteuid())
    assert (app.folder / "environment").read_text() == (
        f"{user.pw_dir}|{user.pw_name}|/usr/bin:/bin|/bin/sh|{user.pw_dir}|\n"
    )
    assert (app.folder / "input").read_text() == "one\ntwo%\n100%  $HOME # kept\n"


def test_a_crontab_is_in_local_time_and_each_host_has_its_own(schedule, app):
    tab = app.folder / "tab"
    tab.write_text("@daily /opt/backup.sh\nCRON_TZ=Europe/Oslo\n@daily true\n@daily true\n")
    env = schedule.clock().set(SATURDAY_NOON).env | {"TZ": "Asia/Tokyo"}
    listed = schedule.listed("--crontab=tab", env=env)
    assert [row["next"] for row in listed.values()] == [
        "2027-01-03T00:00:00+09:00", "2027-01-03T00:00:00+01:00", "2027-01-03T00:00:00+01:00"
    ]
    assert next(iter(listed)).startswith("backup.sh-")
    assert all(row["host"] for row in listed.values())

    tab.write_text("# moved down\n@hourly date\n" + tab.read_text())
    shared = schedule.listed("--crontab=tab", "--on-one-server")
    assert list(shared)[1:] == list(listed)
    assert not any(row["host"] for row in shared.values())


@pytest.mark.parametrize("line, cause", [
    ("MAILTO=ops@example.com\rBcc: x", "control character"),
    ("RANDOM_DELAY=5m", "number of minutes"),
    ("CRON_TZ=Mars/Olympus", "no time zone"),
    ("* * * * *", "and a command"),
    ("* * * * * * true", "five time fields"),
    ("@daily tar czf $(date +%F).tgz .", "write date +\\%F"),
    ("@daily date -u +'%T' >> log", "write date +\\%F"),
    ("61 * * * * true", "no minute"),
    ("0 1 * * * root true", "--system-crontab"),
])
def test_what_a_crontab_cannot_honour_is_refused_by_line(schedule, app, line, cause):
    (app.folder / "tab").write_text(f"* * * * * true\n\n{line}\n")
    message = schedule("run", "--crontab=tab", status=78).stderr
    assert "tab:3: " in message and cause in message


def test_a_crontab_can_be_piped_in_and_its_bad_lines_are_named_together(schedule):
    tab = b"@daily cd /srv && A=1 ./backup.sh $(date +\\%F)\n"
    [name] = schedule.listed("--crontab=-", feed=tab)
    assert name.startswith("backup.sh-")

    bad = b"RANDOM_DELAY=x\nCRON_TZ=Mars\n" + tab + b"@never true\n"
    message = schedule("list", "--crontab=-", feed=bad, status=78).stderr
    assert re.findall(r"-:(\d): ", message) == ["1", "2", "4"]


PHP_NEXT = """
require 'Cron/autoload.php';
foreach (json_decode(stream_get_contents(STDIN)) as $text) {
    $after = new DateTime("@$argv[1]");
    $next = (new Cron\\CronExpression($text))->getNextRunDate($after, 0, false, 'UTC');
    echo $next->format('c'), PHP_EOL;
}
"""


def random_field(rng, least, most):
    first = rng.randint(least, most - 1)
    last = rng.randint(first + 1, most)
    return rng.choice([
        "*", "*", f"{first}", f"{first}-{last}", f"{first},{last}",
        f"*/{rng.randint(2, (most - least) // 2)}",
        f"{first}-{last}/{rng.randint(1, last - first)}",
    ])


def random_expression(rng):
    day, weekday = random_field(rng, 1, 28), random_field(rng, 0, 6)
    day, weekday = rng.choice([
        (day, "*"), ("*", weekday), (day, "*"), ("*", weekday),
        # That library ORs a day field such as */2 with the other, which Vixie's cron does not.
        (day, weekday) if "*" not in day + weekday else ("*", "*"),
        (rng.choice(["L", f"{rng.randint(1, 27)}W"]), "*"),
        ("*", f"{rng.randint(1, 7)}{rng.choice(['L', '#1', '#2', '#4'])}"),
        ("*", rng.choice(["MON-FRI", "sun", "7", "SAT,SUN"])),
    ])
    return " ".join([random_field(rng, 0, 59), random_field(rng, 0, 23), day,
                     random_field(rng, 1, 12), weekday])


@pytest.mark.parametrize("seed", range(3))
def test_next_instants_agree_with_the_cron_library_that_laravel_uses(schedule, seed):
    rng = random.Random(seed)
    after = SATURDAY_NOON + rng.randrange(2_000_000) * 60
    expressions = [random_expression(rng) for _ in range(400)]
    theirs = subprocess.run(
        ["php", "-r", PHP_NEXT, str(after)], input=json.dumps(expressions), text=True,
        stdout=subprocess.PIPE, check=True,
    ).stdout.split()

    schedule.write(**{f"t{n}": {"cron": text, "run": "true"} for n, text in enumerate(expressions)})
    ours = [row["next"] for row in schedule.listed(env=schedule.clock().set(after).env).values()]
    assert dict(zip(expressions, ours, strict=True)) == dict(zip(expressions, theirs, strict=True))
