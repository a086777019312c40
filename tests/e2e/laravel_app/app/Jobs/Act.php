<?php

declare(strict_types=1);

namespace App\Jobs;

use App\Story;
use Illuminate\Bus\Batchable;
use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Queue\InteractsWithQueue;
use Illuminate\Support\Facades\Artisan;
use Illuminate\Support\Facades\Log;
use RuntimeException;
use Throwable;

/** An object job that follows a script: steps like "sleep:2,throw" for each attempt, or the last. */
class Act implements ShouldQueue
{
    use Batchable;
    use InteractsWithQueue;
    use Queueable;

    public $tries;
    public $timeout;
    public $backoff;
    public $maxExceptions;
    public $retryUntil;
    public $failOnTimeout = false;
    public $whenFailed = 'pass';
    public $script = ['pass'];

    public function __construct(array $properties = [])
    {
        foreach ($properties as $name => $value) {
            $this->$name = $value;
        }
    }

    public function handle(): void
    {
        Story::tell('php-start', base_path(), $this->attempts());
        $this->follow($this->script[$this->attempts() - 1] ?? end($this->script));
        Story::tell('php-done', null, $this->attempts());
    }

    public function failed(?Throwable $cause): void
    {
        Story::tell('php-failed', Story::describe($cause));
        $this->follow($this->whenFailed);
    }

    private function follow(string $steps): void
    {
        foreach (explode(',', $steps) as $step) {
            $this->take(...explode(':', $step, 2) + [1 => '']);
        }
    }

    protected function take(string $verb, string $value): void
    {
        match ($verb) {
            'pass' => null,
            'throw' => throw new RuntimeException("it went\nwrong"),
            'release' => $this->release((int) $value),
            'release-until' => $this->release(now()->addSeconds((int) $value)),
            'delete' => $this->delete(),
            'fail' => $this->fail($value === '' ? null : new RuntimeException($value)),
            'print' => print("done 1\nready 0\n" . str_repeat('x', 100_000)),
            'log' => Log::error($value),
            'sleep' => usleep((int) ($value * 1e6)),
            'shell' => shell_exec($value),
            'deafen' => pcntl_sigprocmask(SIG_BLOCK, [SIGALRM, SIGTERM]),
            'allocate' => $this->allocate((int) $value),
            'limit' => ini_set('memory_limit', $value),
            'crash' => posix_kill(getmypid(), SIGKILL),
            'artisan' => Story::tell('artisan', [Artisan::call($value), Artisan::output()]),
            'quit' => app('queue.worker')->shouldQuit = true,
            'count' => Story::tell('counted', [++app('scoped')->count, ++app('single')->count]),
        };
    }

    private function allocate(int $megabytes): void
    {
        for ($kept = []; count($kept) < $megabytes; usleep(1000)) {
            $kept[] = str_repeat('x', 1_000_000);
        }
    }
}
