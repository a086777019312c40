"""System crontabs, folders of them, @reboot, MAILTO and RANDOM_DELAY."""

import email
import email.policy
import os
import pwd
import re
import shutil
import signal
import subprocess

import pytest

from support.paths import BIN
from support.schedule import Scheduler, seconds
from support.supervisors import UNSHARE

NOON = seconds("2027-01-02T12:00:00+00:00")
ME = pwd.getpwuid(os.geteuid()).pw_name
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be other users")


@pytest.fixture
def write(app):
    def write(text, name="tab"):
        path = app.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o644)
        return path
    return write


@pytest.fixture
def run(schedule):
    """Runs a minute, and returns the scheduler."""
    return lambda *flags, at=NOON, **env: schedule.start(
        "run", *flags, env=schedule.clock().set(at + 1).env | env).finish()


@pytest.fixture
def actions(schedule):
    return lambda *flags: [row["action"] for row in schedule.listed(*flags).values()]


def printed(scheduler):
    return sorted(row["message"] for row in scheduler.logged("output"))


@as_root
def test_each_line_of_a_system_crontab_runs_as_its_user(write, run):
    report = 'echo "$(id -u) $(id -G) $LOGNAME $USER $HOME $PWD"'
    write(f"LOGNAME=other\n* * * * * nobody {report}\n*/10 * * * *\twww-data\t{report}\n"
          f"HOME=/tmp\n@hourly root {report}\n")

    def expected(name, home=None):
        user = pwd.getpwnam(name)
        home = home or user.pw_dir
        groups = subprocess.check_output(["id", "-G", name], text=True).strip()
        return f"{user.pw_uid} {groups} {name} {name} {home} {home if os.path.isdir(home) else '/'}"

    assert printed(run("--crontab=tab")) == sorted(
        [expected("nobody"), expected("www-data"), expected("root", "/tmp")])


def test_a_user_that_we_cannot_become_is_refused_but_listed(app, write, actions):
    write("@daily nobody true\n@daily no-such-user true\n")
    message = app.runner.run("unshare", "--map-root-user", BIN / "queue-schedule", "work",
                             "--crontab=tab", status=78).stderr
    assert "tab:1: cannot become the user nobody: only root may" in message
    assert "tab:2: cannot become the user no-such-user: there is no such user" in message
    assert actions("--crontab=tab") == ["as nobody: true", "as no-such-user: true"]


def test_the_lines_settle_whether_the_sixth_word_is_a_user(write, actions):
    for lines, wanted in [
        (["www-data /bin/echo hi"], ["as www-data: /bin/echo hi"]),
        (["sync /bin/x", "root cd / && ls"], ["as sync: /bin/x", "as root: cd / && ls"]),
        (["sync /bin/x", "/bin/y z"], ["sync /bin/x", "/bin/y z"]),
        (["sync my-data"], ["sync my-data"]),
        (["backup --all"], ["backup --all"]),
        (["www-data -n /bin/x -n"], ["as www-data: /bin/x -n"]),
        (["-nq /bin/x", "echo -n x", "not-installed -s x"],
         ["/bin/x", "echo -n x", "not-installed -s x"]),
        (["not-installed > log"], ["not-installed > log"]),
        (["cd /srv && ./x"], ["cd /srv && ./x"]),
    ]:
        write("".join(f"@daily {line}\n" for line in lines))
        assert actions("--crontab=tab") == wanted


def test_where_nothing_settles_it_a_flag_does(schedule, write, actions):
    for text, cause in [
        ("@daily sync /bin/x\n", 'tab:1: "sync" could be a user or a program'),
        ("\n@daily not-here /bin/x\n", 'tab:2: "not-here" could be a user or a program'),
        ("@daily /bin/x y\n@daily root /bin/x\n", 'tab:2: "root" is a user, but line 1 names none'),
    ]:
        write(text)
        message = schedule("list", "--crontab=tab", status=78).stderr
        assert cause in message and "--system-crontab" in message and "--user-crontab" in message

    write("@daily sync /bin/x\n")
    write("@daily sync /bin/y\n", "other")
    write("@daily sync /bin/z\n", "cron.d/app")
    assert actions("--system-crontab=tab", "--user-crontab=other", "--crontab=cron.d/app") == [
        "as sync: /bin/x", "sync /bin/y", "as sync: /bin/z"]


def test_every_file_runs_once_with_its_own_variables(write, run):
    line = "* * * * * echo a=$A\n"
    write("A=1\n" + line, "a")
    write(line, "b")
    assert printed(run("--crontab=a", "--crontab=b", "--crontab=./a")) == ["a=", "a=1"]


def test_a_folder_is_read_by_crons_rules_and_again_on_hup(schedule, app, write, actions):
    for name in ["b_2", "a-1", "a.dpkg-old", "a~", ".hidden", "deeper/c"]:
        write(f"@daily {ME} echo {name}\n", f"cron.d/{name}")
    write("", "cron.d/empty")
    (app.folder / "cron.d/link").symlink_to(write(f"@daily {ME} echo linked\n"))
    assert actions("--crontab=cron.d/") == [
        f"as {ME}: echo {name}" for name in ["a-1", "b_2", "linked"]]

    scheduler = schedule.work("--crontab=cron.d")
    assert re.findall(r"cron.d/(\S+) is left out", scheduler.stderr) == ["a.dpkg-old", "a~"]
    write(f"@daily {ME} true\n", "cron.d/new")
    scheduler.signal(signal.SIGHUP)
    scheduler.wait_to_say("reloaded cron.d: 4 tasks")

    (app.folder / "tab").chmod(0o664)
    listing = schedule("list", "--crontab=cron.d")
    assert "cron.d/link is left out, as others may write to it" in listing.stderr
    assert "b_2" in listing.stdout and "linked" not in listing.stdout


@as_root
def test_a_file_of_another_user_runs_only_as_that_user(schedule, app, write, run):
    shutil.chown(write("* * * * * root true\n", "cron.d/app"), "nobody")
    (app.folder / "links").mkdir()
    (app.folder / "links/app").symlink_to(write("* * * * * root true\n"))
    os.lchown(app.folder / "links/app", pwd.getpwnam("nobody").pw_uid, -1)
    assert "belongs to another user" in schedule("run", "--crontab=cron.d/app", status=78).stderr
    write("* * * * * root echo safe\n", "cron.d/other")
    scheduler = run("--crontab=cron.d", "--crontab=links")
    assert scheduler.stderr.count("left out, as it belongs to another user") == 2
    assert printed(scheduler) == ["safe"] and len(scheduler.logged("done")) == 1

    shutil.chown(write("* * * * * id -un\n", "spool/cron/crontabs/nobody"), "nobody")
    write("* * * * * id -un\n", "spool/cron/crontabs/has-left")
    assert printed(run("--crontab=spool/cron/crontabs")) == ["nobody"]
    assert printed(run("--crontab=spool/cron/crontabs/nobody", at=NOON + 60)) == ["nobody"]

    write("* * * * * root id -un\n", "spool/cron/crontabs/nobody")
    assert printed(run("--system-crontab=spool/cron/crontabs", at=NOON + 120)) == []


def test_lines_for_quartz_are_refused_by_name(schedule, write):
    for times in ["0 0 9 * * 1-5", "0 0 0 * * ?", "0 15 10 ? * MON-FRI", "0 0 9 ? * 6#3 2030"]:
        write(f"{times} /bin/report\n")
        assert re.search("tab:1: .*Quartz", schedule("list", "--crontab=tab", status=78).stderr)


def test_reboot_runs_once_for_each_boot_of_a_host_or_container(schedule, app, server, write, run):
    app.runner.environment["STATE_DIRECTORY"] = str(app.folder)
    write("@reboot echo up\n")
    first = schedule.work("--crontab=tab", "--on-one-server")
    first.wait_for("done")
    first.stop()
    assert printed(first) == ["up"]
    assert printed(run("--crontab=tab", at=NOON + 30 * 86400)) == []
    [row] = schedule.listed("--crontab=tab").values()
    assert (row["when"], row["next"], row["last"]) == ("@reboot", None, "done")

    server.client.flushall()
    assert printed(run("--crontab=tab")) == []
    [record] = app.folder.glob("queue-schedule-boot-*")
    record.unlink()
    assert printed(run("--crontab=tab")) == []

    twice = f"for n in 1 2; do {BIN}/queue-schedule run --json --crontab=tab; done"
    for _ in range(2):
        container = app.runner.run(*UNSHARE, "sh", "-c", twice, kind=Scheduler)
        assert printed(container) == ["up"]


class Sendmail:
    def __init__(self, app):
        self._folder = app.folder
        app.script("bin/sendmail", f'echo "$@" > {app.folder}/$$.words; cat > {app.folder}/$$.mail')
        self.path = f"{app.folder}/bin:{os.environ['PATH']}"

    def sent(self):
        """Each mail and its arguments, by recipients."""
        mails = {}
        for path in self._folder.glob("*.mail"):
            mail = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
            mails[str(mail["To"])] = mail, path.with_suffix(".words").read_text().split()
        return mails


def test_mailto_sends_output_through_sendmail(app, write, run):
    sendmail = Sendmail(app)
    odd = "echo 'déjà =?UTF-8?Q?x?=' #\rBcc: other@example.com"
    write(f"""* * * * * echo before
        MAILTO=ops@example.com, dev@example.com
        * * * * * echo out; echo .; echo err >&2; false
        MAILTO=silent@example.com
        * * * * * true
        * * * * * -n echo fine
        MAILTO=failures@example.com
        * * * * * -n echo broken; false
        MAILTO=-X/tmp/log@example.com
        MAILFROM=cron@example.com
        * * * * * {odd}
        MAILTO=big@example.com
        * * * * * yes {"x" * 999} | head -n 1500
        MAILTO=""
        * * * * * echo after
    """)
    assert "out" in printed(run("--crontab=tab", PATH=sendmail.path))
    sent = sendmail.sent()
    assert len(sent) == 4 and sent["failures@example.com"][0].get_content() == "broken\n"

    mail, words = sent["ops@example.com, dev@example.com"]
    assert mail.get_content() == "out\n.\nerr\n" and {"-i", "-t"} <= set(words)
    assert re.fullmatch(f"Cron <{ME}@.+> echo out; echo .; echo err >&2; false", mail["Subject"])

    mail, words = sent["-X/tmp/log@example.com"]
    assert mail["Subject"].endswith(odd.replace("\r", "\\x0d")) and "Bcc" not in mail
    assert mail.get_content() == "déjà =?UTF-8?Q?x?=\n" and "cron@example.com" in mail["From"]
    assert words[-3:] == ["-t", "-f", "cron@example.com"] and "-X" not in " ".join(words)

    body = sent["big@example.com"][0].get_content()
    assert 1_000_000 < len(body) < 1_050_000 and body.endswith("[The rest is left out.]\n")


def test_output_that_sendmail_refuses_is_logged_even_when_quiet(app, write, run):
    sendmail = Sendmail(app)
    app.script("bin/sendmail", "exit 75")
    write("MAILTO=ops@example.com\n* * * * * echo $((6 * 7))nd\n")
    log = run("--crontab=tab", "--quiet", PATH=sendmail.path).stdout
    assert "sendmail: exit status 75" in log and "42nd" in log


@pytest.mark.skipif(bool(shutil.which("sendmail", path="/usr/sbin:/usr/lib")),
                    reason="this host has a sendmail")
def test_without_sendmail_output_is_logged(write, run):
    write("MAILTO=ops@example.com\n* * * * * echo hi\n")
    scheduler = run("--crontab=tab", PATH="/nonexistent")
    assert printed(scheduler) == ["hi"] and "no sendmail is installed" in scheduler.stdout


def test_random_delay_puts_later_lines_off_by_minutes_that_stay_the_same(schedule, write, run):
    lines = "".join(f"0 13 * * * echo {number}\n" for number in range(40))
    write(f"CRON_TZ=UTC\n0 13 * * * echo prompt\nRANDOM_DELAY=30\n{lines}")

    def delays(*flags):
        listed = schedule.listed("--crontab=tab", *flags, env=schedule.clock().set(NOON).env)
        return [(seconds(row["next"]) - NOON - 3600) / 60 for row in listed.values()]

    prompt, *rest = delays()
    assert prompt == 0 and len(set(rest)) == 1

    _, *rest = delays("--on-one-server")
    assert set(rest) <= set(range(31)) and len(set(rest)) > 10
    latest = max(rest)
    scheduler = run("--crontab=tab", "--on-one-server", at=NOON + 3600 + 60 * latest)
    assert {str(n) for n, delay in enumerate(rest) if delay == latest} <= set(printed(scheduler))
    assert not {"prompt", str(rest.index(min(rest)))} & set(printed(scheduler))


def test_a_tilde_picks_a_value_for_each_line_that_stays_the_same(schedule, write):
    def minutes(field):
        write("CRON_TZ=UTC\n" + "".join(f"{field} 13 * * * echo {n}\n" for n in range(60)))
        listed = schedule.listed("--crontab=tab", "--on-one-server",
                                 env=schedule.clock().set(NOON).env)
        return [(seconds(row["next"]) - NOON - 3600) // 60 for row in listed.values()]

    assert minutes("~") == minutes("~") and len(set(minutes("~"))) > 20
    for field, wanted in [("6~8", {6, 7, 8}), ("~1", {0, 1}), ("58~", {58, 59}),
                          ("10~59/3", {10, 11, 12}), ("30,4~5", {4, 5})]:
        assert set(minutes(field)) == wanted, field
    write("9~3 * * * * true\n")
    assert '"9~3" is no minute' in schedule("list", "--crontab=tab", status=78).stderr


def test_a_day_that_never_comes_turns_only_its_line_off(schedule, write, run):
    write("* * 31 2 * echo off\n* * * * * echo on\n")
    assert printed(run("--crontab=tab")) == ["on"]
    assert [row["next"] is None for row in schedule.listed("--crontab=tab").values()] == [
        True, False]
