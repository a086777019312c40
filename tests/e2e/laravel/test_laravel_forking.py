"""Handlers that are forked from one boot are as safe as those that boot by themselves."""

import json
import os
import shutil
import signal

import pytest

from support import procfs
from support.laravel import PREFIX
from support.waiting import eventually, throughout

ALONE = "boots by itself"
NOTE_BOOT = r"App\Ledger::note('boot', '', 0, null);"
WAIT = "while (!file_exists(base_path('go'))) { usleep(20000); clearstatcache(); }"


class Site:
    """An application with the test's own PHP in its boot and its jobs."""

    def __init__(self, laravel, ledger, server):
        self.laravel, self.ledger, self.folder = laravel, ledger, laravel.folder
        self.app = laravel.as_home()
        self.redis_flags = (f"--redis={server.url}", f"--prefix={PREFIX}")
        self.at_boot("")

    def at_boot(self, php):
        (self.folder / "boot.php").write_text(f"<?php {NOTE_BOOT} {php}")

    def push(self, php, *flags, count=1):
        lines = count * (json.dumps({"php": php}) + "\n")
        return self.app.dispatch(
            r"App\Jobs\Evaluate@handle", "--lines", *self.redis_flags, *flags, feed=lines.encode()
        ).lines

    def run(self, php):
        """Returns what one more job returns."""
        done = len(self.results())
        self.push(php)
        return json.loads(self.ledger.wait_for("php-done", done + 1).detail)

    def hold(self, count, php="", *flags):
        """Returns the pids of so many jobs, which go on to `php` after `go`."""
        started = len(self.ledger.entries("php-start"))
        self.push(WAIT + php, *flags, count=count)
        self.ledger.wait_for("php-start", started + count)
        return [entry.pid for entry in self.ledger.entries("php-start")[started:]]

    def go(self):
        (self.folder / "go").touch()

    def results(self):
        return [json.loads(detail) for detail in self.ledger.details("php-done")]

    def boots(self):
        return [entry.pid for entry in self.ledger.entries("boot")]


@pytest.fixture
def site(laravel, ledger, server):
    return Site(laravel, ledger, server)


def output(worker):
    return worker.stdout + worker.stderr


@pytest.mark.parametrize("flags, boots", [((), 1), (("--no-fork",), 3)])
def test_handlers_share_one_boot_unless_told_not_to(site, flags, boots):
    worker = site.app.worker("--concurrency=3", *flags)
    pids = site.hold(3)
    site.go()
    worker.wait_for("success", 3)

    assert len(set(pids)) == 3 and len(site.boots()) == boots
    assert ALONE not in output(worker)


def test_pools_share_a_boot_and_keep_their_own_flags(site):
    site.app.pools(a={"queue": "default"}, b={"queue": "b", "isolate": True})
    site.push("return $_SERVER['argv'][2];")
    site.push("return $_SERVER['argv'][2];", "--queue=b", count=2)

    site.app.worker().wait_for("success", 3)

    assert sorted(site.results()) == ["--queue=b", "--queue=b", "--queue=default"]
    assert len({entry.pid for entry in site.ledger.entries("php-done")}) == 3
    assert len(site.boots()) == 1


def test_nothing_survives_an_isolated_job(site):
    site.push("return ++app('single')->count;", count=5)

    site.app.drain("--isolate")

    assert site.results() == 5 * [1] and len(site.boots()) == 1


def test_an_isolated_handler_runs_no_program_before_its_job(site):
    site.push("return getrusage(1)['ru_minflt'];")  # the page faults of its children

    site.app.drain("--isolate")

    assert site.results() == [0]


@pytest.mark.slow
def test_16_handlers_get_only_their_own_replies_from_servers_opened_at_boot(site, postgres, server):
    site.laravel.use_postgres(postgres.new_database())
    site.laravel.configure(REDIS_DB=3)
    site.redis_flags = (f"--redis={server.url}/3", f"--prefix={PREFIX}")
    site.at_boot("""
        app()->instance('kept', [app('db')->connection(), app('redis')->connection()]);
        app('kept')[0]->select('SELECT 1');
        app('kept')[1]->set('from-boot', 'seen');
        app('log')->error('booting');
    """)
    worker = site.app.worker("--concurrency=16", "--isolate")
    site.hold(16, """
        [$db, $redis] = app('kept');
        $wrong = (int) ($db->getPdo() === null);
        for ($i = 0; $i < 50; $i++) {
            usleep(getmypid() % 16 * 200);
            $word = getmypid() . "-$i";
            $wrong += $db->selectOne('SELECT ?::text AS word', [$word])->word !== $word;
            $wrong += $redis->echo($word) !== $word;
        }
        $backend = $db->selectOne('SELECT pg_backend_pid() AS pid')->pid;
        return [$wrong, $redis->get('from-boot'), $backend];
    """)
    site.go()
    worker.wait_for("success", 16)

    wrong, seen, backends = zip(*site.results())
    assert set(wrong) == {0} and set(seen) == {"seen"} and len(set(backends)) == 16
    assert len(site.boots()) == 1 and ALONE not in output(worker)


@pytest.mark.parametrize("php, reason", [
    ("$GLOBALS['kept'] = stream_socket_client('tcp://127.0.0.1:{port}');", "port {port} open"),
    ("$GLOBALS['kept'] = fopen(base_path('artisan'), 'r');", "/artisan open"),
    ("$GLOBALS['kept'] = proc_open(['sleep', '600'], [], $pipes);", "a second process"),
    ("app()->instance('worker.pid', getmypid());", "keeps its process id"),
    ("app('db')->statement('CREATE TEMP TABLE t (n INT)');", "changes the session"),
    ("@app('db')->getPdo()->sqliteCreateFunction('f', 'abs');", "changes the session"),
])
def test_a_boot_that_leaves_something_unsafe_is_not_forked(site, server, php, reason):
    site.at_boot(php.format(port=server.port))
    worker = site.app.worker("--concurrency=2")
    pids = site.hold(2)
    site.go()
    worker.wait_for("success", 2)

    assert set(pids) < set(site.boots())
    assert output(worker).count(ALONE) == 1 and reason.format(port=server.port) in output(worker)


def test_a_php_that_cannot_fork_boots_each_handler(site):
    php = site.app.script("no-fork-php", 'exec php -d disable_functions=pcntl_fork "$@"')
    site.push("return 1;")

    worker = site.app.drain(f"--php={php}")

    assert site.results() == [1] and "PHP lacks pcntl_fork()" in output(worker)


def test_random_generators_differ_in_each_handler(site):
    site.at_boot(r"""
        mt_srand(1); @lcg_value();
        app()->instance('dice', new Random\Randomizer(new Random\Engine\Xoshiro256StarStar(1)));
        app()->instance('uid', new Monolog\Processor\UidProcessor(16));
    """)
    site.push("return [mt_rand(), @lcg_value(), app('dice')->nextInt(), app('uid')->getUid()];",
              count=3)

    site.app.drain("--isolate")

    assert [len(set(values)) for values in zip(*site.results())] == [3, 3, 3, 3]
    assert len(site.boots()) == 1


@pytest.mark.parametrize("way", ["restart", "hup", "link"])
def test_no_job_starts_in_the_old_code_after_a_deploy(site, way):
    site.at_boot("define('VERSION', 'old');")
    link = site.folder.parent / "current"
    link.symlink_to(site.folder)
    worker = site.app.worker(f"--laravel={link}", "--concurrency=2")
    [old] = site.hold(1)

    if way == "link":
        shutil.copytree(site.folder, site.folder.parent / "next")
        (link.parent / "next/boot.php").write_text("<?php define('VERSION', 'new');")
        (link.parent / "draft").symlink_to(link.parent / "next")
        (link.parent / "draft").replace(link)
    else:
        site.at_boot("define('VERSION', 'new');")
    if way == "restart":
        site.laravel.artisan("queue:restart")
    if way == "hup":
        worker.signal(signal.SIGHUP)
        eventually(lambda: len(site.boots()) == 2)

    assert site.run("return VERSION;") == "new"
    assert procfs.is_alive(old) and "trying again" not in output(worker)
    site.go()
    worker.wait_for("success", 2)


def test_a_view_that_is_compiled_again_is_seen_whatever_php_ini_says(site):
    php = site.app.script("cached-php", 'exec php -d opcache.validate_timestamps=0 "$@"')
    view = site.folder / "compiled.php"
    view.write_text("<?php return 'old';")
    os.utime(view, (1e9, 1e9))
    include = "$f = base_path('compiled.php'); return [require $f, opcache_is_script_cached($f)];"
    site.app.worker(f"--php={php}")
    assert site.run(include) == ["old", True]

    view.write_text("<?php return 'new';")

    assert site.run(include)[0] == "new"


def test_a_boot_that_fails_uses_no_try(site):
    site.at_boot("throw new RuntimeException('half deployed');")
    site.push("return 1;", "--tries=1")
    worker = site.app.worker()
    eventually(lambda: "trying again" in output(worker))

    site.at_boot("")

    worker.wait_for("success")
    assert worker.outcomes() == [("success", 1)]
    assert "half deployed" in output(worker) and ALONE not in output(worker)


@pytest.mark.parametrize("victim", [int, procfs.parent], ids=["itself", "its guard"])
def test_the_death_of_the_booted_process_costs_no_job(site, victim):
    worker = site.app.worker("--concurrency=3")
    site.hold(2)

    os.kill(victim(site.boots()[0]), signal.SIGKILL)
    eventually(lambda: procfs.all_gone(site.boots()[0]))

    assert site.run("return 1;") == 1 and len(site.boots()) == 2
    site.go()
    worker.wait_for("success", 3)
    assert worker.outcomes() == 3 * [("success", 1)]


def start_daemons(site, count, *flags):
    """Each job leaves a process in a session of its own, and waits. Returns pairs of pids."""
    site.push(r"""
        $pid = (int) shell_exec('setsid sleep 600 >/dev/null 2>&1 & echo $!');
        App\Ledger::note('daemon', '', 0, $pid);
    """ + WAIT, *flags, count=count)
    site.ledger.wait_for("daemon", len(site.ledger.entries("php-done")) + count)
    return [(entry.pid, int(entry.detail)) for entry in site.ledger.entries("daemon")]


@pytest.mark.parametrize("is_parent_dead", [False, True])
def test_a_killed_worker_leaves_nothing_behind(site, is_parent_dead):
    worker = site.app.worker("--concurrency=2")
    pids = [pid for pair in start_daemons(site, 2) for pid in pair]
    guards = [procfs.parent(pid) for pid in pids]
    if is_parent_dead:
        os.kill(site.boots()[0], signal.SIGKILL)

    worker.signal(signal.SIGKILL)

    eventually(lambda: procfs.all_gone(*pids, *guards, *site.boots()))


@pytest.mark.parametrize("victim", ["handler", "guard"])
def test_a_kill_takes_one_handlers_tree_and_no_other(site, victim):
    worker = site.app.worker("--concurrency=2")
    struck, spared = start_daemons(site, 2)

    os.kill(struck[0] if victim == "handler" else procfs.parent(struck[0]), signal.SIGKILL)

    eventually(lambda: procfs.all_gone(*struck))
    assert "SIGKILL" in json.dumps(worker.wait_for("failed"))
    assert all(map(procfs.is_alive, spared))
    site.go()
    worker.wait_for("success")


def test_each_handlers_output_is_marked_with_its_own_job(site):
    site.at_boot("$GLOBALS['kept'] = fopen('php://stderr', 'w');")
    worker = site.app.worker("--concurrency=3")
    site.hold(3, r"""
        $id = $job->uuid();
        echo "echo $id\n";
        fwrite(STDOUT, "constant $id\n");
        fwrite(STDERR, "errors $id\n");
        file_put_contents('php://stderr', "stream $id\n");
        fwrite($GLOBALS['kept'], "kept $id\n");
        shell_exec("echo child $id >&2");
    """)
    site.go()
    worker.wait_for("success", 3)

    for job_id in worker.succeeded():
        lines = json.dumps([row for row in worker.rows if row.get("id") == job_id])
        assert all(f"{way} {job_id}" in lines
                   for way in ("echo", "constant", "errors", "stream", "kept", "child"))
    assert len(site.boots()) == 1


@pytest.mark.parametrize("flags", [(), ("--no-fork",)])
def test_a_jobs_subprocess_can_open_the_standard_streams_by_name(site, flags):
    worker = site.app.worker(*flags)

    status = site.run("""
        $script = 'echo named-out >/dev/stdout && echo named-err >/dev/stderr';
        return proc_close(proc_open($script, [], $pipes));
    """)

    assert status == 0
    worker.wait_for("success")
    assert "named-out" in output(worker) and "named-err" in output(worker)
    assert ALONE not in output(worker)


def test_the_memory_limit_counts_a_handlers_own_share(site):
    site.at_boot("ini_set('memory_limit', '-1'); $GLOBALS['kept'] = str_repeat('x', 100 << 20);")
    worker = site.app.worker("--concurrency=2", "--memory=0", "--memory-kill=60")
    [modest] = site.hold(1)

    site.push("$kept = str_repeat('y', 80 << 20);" + WAIT)

    assert "over the limit" in json.dumps(worker.wait_for("failed"))
    os.kill(site.boots()[0], signal.SIGKILL)
    throughout(0.5, lambda: procfs.is_alive(modest))
    site.go()
    worker.wait_for("success")


def test_a_jobs_program_has_an_empty_input(site):
    site.app.worker()
    if not site.run("return extension_loaded('ffi');"):
        pytest.skip("docs/laravel-processes.md says that this needs FFI")

    assert site.run("return shell_exec('cat; echo $?');") == "0\n"
