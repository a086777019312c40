<?php

declare(strict_types=1);

namespace App\Drawn;

use App\Jobs\Act;
use App\Ledger;
use App\Story;
use Illuminate\Queue\Events\JobProcessed;
use Illuminate\Queue\Worker;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use LogicException;

/** A job as differential/jobs.py draws it. A step that this Laravel lacks does nothing. */
class Job extends Act
{
    public string $label;
    /** @var list<array<string, mixed>> */
    public array $through = [];
    public bool $countCrashesAsExceptions = false;

    /** @return list<object> */
    public function middleware(): array
    {
        Ledger::note('uuid', $this->label, 0, $this->job->uuid());
        return array_filter(array_map(fn ($drawn) => Middleware::make($this->label, $drawn), $this->through));
    }

    protected function take(string $verb, string $value): void
    {
        match ($verb) {
            'error' => throw new LogicException('it cannot be'),
            'hang' => $this->hang(),
            'survive-timeout' => $this->surviveTimeout(),
            'exit' => exit((int) $value),
            'exhaust' => ini_set('memory_limit', '100M') . str_repeat('x', 1 << 30),
            'hoard' => $this->hoard((int) $value),
            'begin' => DB::beginTransaction(),
            'write' => DB::table('notes')->insert(['label' => $this->label, 'attempt' => $this->attempts()]),
            'commit' => DB::commit(),
            'roll-back' => DB::rollBack(),
            'disconnect' => DB::select('SELECT pg_terminate_backend(pg_backend_pid())'),
            'push' => dispatch($this->child()),
            'push-after-commit' => dispatch($this->child())->afterCommit(),
            'add-to-batch' => $this->batch()->add([$this->child()]),
            'cancel-batch' => $this->batch()->cancel(),
            'defer', 'defer-always' => function_exists('defer')
                && defer(fn () => $this->takeLater($verb, $value), always: $verb === 'defer-always'),
            'once-processed' => $this->takeOnceProcessed($value),
            default => parent::take($verb, $value),
        };
    }

    private function child(): self
    {
        return new self(['label' => "$this->label.child{$this->attempts()}"]);
    }

    private function hang(): void
    {
        while (true) {
            sleep(60);
        }
    }

    private function hoard(int $megabytes): void
    {
        ini_set('memory_limit', '-1');
        $kept = str_repeat('x', $megabytes << 20);
        sleep(2);
        unset($kept);
    }

    private function surviveTimeout(): void
    {
        if (property_exists(Worker::class, 'killOnTimeout')) {
            Worker::$killOnTimeout = false;
            Queue::before(fn () => Worker::$killOnTimeout = true);
        }
    }

    private function takeOnceProcessed(string $step): void
    {
        Event::listen(fn (JobProcessed $event) => $event->job === $this->job ? $this->takeLater('processed', $step) : null);
    }

    private function takeLater(string $moment, string $step): void
    {
        Story::tell($moment, $step);
        $this->take($step, '');
    }
}
