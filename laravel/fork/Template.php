<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Foundation\Application;
use Illuminate\Queue\Worker as StockWorker;

/**
 * A process that boots the application once, and then only forks handlers. The other side is in
 * core/process: forker.h has the packets, and handover.h the descriptors.
 *
 * PHP has no dup2, and `fclose(STDOUT)` would spoil that constant for good. So we are started with
 * descriptors 0 to 3 closed, and fill them with streams of our own. A fork closes those, and the
 * next that it opens get the same numbers, to which STDOUT and STDERR still write.
 */
final class Template
{
    private const INPUT = 'php://fd/10';
    private const OUTPUT = 'php://fd/11';
    private const SOCKET = 'php://fd/13';
    private const F_SETFD = 2;
    private const IDLE_SECONDS = 5;
    private const REQUEST_BYTES = 256 << 10;
    private const NEEDED = [
        'pcntl_exec', 'pcntl_fork', 'pcntl_waitpid', 'posix_kill', 'posix_mkfifo', 'posix_setsid', 'getmypid',
        'stream_select', 'stream_socket_pair', 'stream_socket_recvfrom', 'stream_socket_sendto',
    ];

    /** @var array{mixed}|null In a fork: what `queue:restart` had left in the cache at the boot. */
    private static ?array $restartAtBoot = null;

    /** @var array<int, resource> by descriptor */
    private array $descriptors = [];
    /** @var resource */
    private $socket;
    private Inheritance $inheritance;

    public function __construct()
    {
        // OPcache, if there is one, has taken 0 for its empty lock file.
        if (@fstat(STDIN) === false) {
            $this->descriptors[0] = self::open(self::INPUT);
        } else {
            self::keepInputAcrossExec();
        }
        for ($number = 1; $number <= 6; $number++) {
            $this->descriptors[$number] = self::open(self::OUTPUT);
        }
        $this->socket = self::open(self::SOCKET);
        $this->inheritance = new Inheritance();

        $missing = array_filter(self::NEEDED, fn (string $name) => !function_exists($name));
        if ($missing) {
            $this->refuse('PHP lacks ' . reset($missing) . '(): install the pcntl and posix extensions, '
                . 'and check disable_functions');
        }
        fwrite($this->socket, 'started');
    }

    /** Call before the application's providers run. */
    public function watch(Application $app): void
    {
        $this->inheritance->watch($app);
    }

    /** @return list<string> only in a forked handler: a mode, then what artisan would be given */
    public function serve(Application $app): array
    {
        $restart = [self::lastRestart($app)];
        Preload::run($app);
        try {
            $this->inheritance->prepare($app);
        } catch (Refusal $obstacle) {
            $this->refuse($obstacle->getMessage());
        }
        Preload::settleHeap();
        fwrite($this->socket, 'booted');

        do {
            $request = $this->nextRequest();
        } while (!$this->fork(...array_slice($request, 0, 3)));

        self::$restartAtBoot = $restart;
        $this->inheritance->takeUp();
        return array_slice($request, 3);
    }

    /** Whether this is a fork, and `queue:restart` has come since its boot. */
    public static function isStale(Application $app): bool
    {
        return self::$restartAtBoot !== null && self::$restartAtBoot[0] != self::lastRestart($app);
    }

    /** @return array{mixed}|null once in a fork: the value that its worker must start from */
    public static function takeRestartAtBoot(): ?array
    {
        [$restart, self::$restartAtBoot] = [self::$restartAtBoot, null];
        return $restart;
    }

    private static function lastRestart(Application $app): mixed
    {
        $isRestartable = get_class_vars(StockWorker::class)['restartable'] ?? true;
        return $isRestartable ? $app->make('cache.store')->get('illuminate:queue:restart') : null;
    }

    /** OPcache has its lock file closed on exec, which would leave a job's programs with no input. */
    private static function keepInputAcrossExec(): void
    {
        try {
            // @phpstan-ignore method.notFound (cdef declares it)
            \FFI::cdef('int fcntl(int, int, ...);')->fcntl(0, self::F_SETFD, 0);
        } catch (\Error) {
            // FFI is missing or turned off, and PHP has no other way.
        }
    }

    /** @return resource */
    private static function open(string $path)
    {
        return fopen($path, 'r+') ?: exit(1);
    }

    /** @return list<string> */
    private function nextRequest(): array
    {
        for ($idleSeconds = 0; $idleSeconds < self::IDLE_SECONDS;) {
            $idleSeconds = self::reapGuards() ? 0 : $idleSeconds + 1;
            [$readable, $none] = [[$this->socket], null];
            if (@stream_select($readable, $none, $none, 1)) {
                return explode("\0", stream_socket_recvfrom($this->socket, self::REQUEST_BYTES) ?: self::vanish());
            }
        }
        self::vanish();
    }

    /** Returns whether any is left. A stopped guard would enforce nothing. */
    private static function reapGuards(): bool
    {
        while (($guard = pcntl_waitpid(-1, $status, WNOHANG | WUNTRACED)) > 0) {
            if (pcntl_wifstopped($status)) {
                posix_kill($guard, SIGCONT);
            }
        }
        return $guard === 0;
    }

    /** Returns true in the handler, and false in the template. */
    private function fork(string $program, string $flag, string $ticket): bool
    {
        $guard = self::split();
        if ($guard < 0) {
            fwrite($this->socket, "failed $ticket");
        }
        if ($guard !== 0) {
            return false;
        }

        posix_setsid();
        if (!$this->replaceOutput('/dev/shm') && !$this->replaceOutput(sys_get_temp_dir())) {
            fwrite($this->socket, 'unsafe PHP cannot make a pipe in /dev/shm or ' . sys_get_temp_dir()
                . ': set TMPDIR to a folder that it may write to');
            self::vanish();
        }
        $handler = $this->replaceChannel() ? self::split() : -1;
        if ($handler < 0) {
            fwrite($this->socket, "failed $ticket");
            self::vanish();
        }
        if ($handler > 0) {
            @pcntl_exec($program, [$flag, $ticket, (string) $handler]);
            fwrite($this->socket, 'unsafe PHP cannot run queue-work as a guard: '
                . pcntl_strerror(pcntl_get_last_error()));
            self::vanish();
        }

        array_map('fclose', [$this->socket, ...array_slice($this->descriptors, -3)]);
        stream_set_timeout($this->descriptors[3], -1);
        return fread($this->descriptors[3], 1) === "\n" || self::vanish();
    }

    /** @phpstan-impure */
    private static function split(): int
    {
        return @pcntl_fork();
    }

    /**
     * Output goes to pipes, because a socket cannot be opened as /dev/stderr. PHP can make only named
     * ones, so they are made in a private folder, which is removed at once.
     */
    private function replaceOutput(string $parent): bool
    {
        $folder = "$parent/queue-work-" . bin2hex(random_bytes(8));
        if (!@mkdir($folder, 0700)) {
            return false;
        }
        $isReplaced = $this->replaceByPipe(1, "$folder/pipe") && $this->replaceByPipe(2, "$folder/pipe");
        rmdir($folder);
        return $isReplaced;
    }

    private function replaceByPipe(int $number, string $path): bool
    {
        if (!posix_mkfifo($path, 0600)) {
            return false;
        }
        // With `n`, the reader does not wait for the writer.
        foreach ([$number + 3 => 'rn', $number => 'w'] as $end => $mode) {
            fclose($this->descriptors[$end]);
            $this->descriptors[$end] = fopen($path, $mode) ?: self::vanish();
        }
        return unlink($path);
    }

    private function replaceChannel(): bool
    {
        fclose($this->descriptors[3]);
        fclose($this->descriptors[6]);
        $pair = @stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        if ($pair) {
            [$this->descriptors[3], $this->descriptors[6]] = $pair;
        }
        return (bool) $pair;
    }

    /** Waits to be killed, so that the reason cannot arrive after the news of our end. */
    private function refuse(string $obstacle): never
    {
        fwrite($this->socket, "unsafe $obstacle");
        fread($this->socket, 1);
        exit(1);
    }

    /** Ends without destructors and shutdown functions, which are the handlers' to run. */
    private static function vanish(): never
    {
        posix_kill((int) getmypid(), SIGKILL);
        exit(1);
    }
}
