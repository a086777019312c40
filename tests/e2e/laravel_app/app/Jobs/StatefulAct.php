<?php

declare(strict_types=1);

namespace App\Jobs;

use App\Story;
use Illuminate\Queue\Events\JobProcessed;
use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Queue\TimeoutExceededException;
use Illuminate\Queue\Worker;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\Concurrency;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Redis;
use RuntimeException;

/** With steps that take locks, open transactions and leave work behind. */
final class StatefulAct extends Act
{
    /** The seconds for which WithoutOverlapping locks, where 0 is for ever. */
    public $overlapSeconds;
    public $countCrashesAsExceptions = false;

    public function middleware(): array
    {
        return $this->overlapSeconds === null ? [] : [(new WithoutOverlapping('key'))->expireAfter($this->overlapSeconds)];
    }

    protected function take(string $verb, string $value): void
    {
        match ($verb) {
            'begin' => DB::beginTransaction(),
            'begin-in-sql' => DB::unprepared('BEGIN'),
            'write' => DB::table('notes')->insert(['label' => $value, 'attempt' => 0]),
            'bad-query' => DB::select('SELECT * FROM nowhere'),
            'commit' => DB::commit(),
            'roll-back' => DB::rollBack(),
            'lock' => Cache::lock($value, 600)->get() || throw new RuntimeException('locked'),
            'lock-as-importer' => Cache::lock($value, 600, 'importer')->get(),
            'use-broken-store' => $this->useBrokenStore(),
            'lend' => $this->lend($value),
            'funnel' => Redis::funnel('funnel')->limit(1)->releaseAfter(600)->block(0)->then(fn () => $this->take($value, '')),
            'dispatch-unique' => dispatch(new UniqueAct())->onQueue('elsewhere'),
            'defer' => defer(fn () => $this->take($value, '')),
            'once-processed' => Event::listen(JobProcessed::class, fn () => $this->take($value, '')),
            'outlive-timeout' => $this->outliveTimeout((float) $value),
            'keep' => $GLOBALS['kept'][] = str_repeat('x', (int) $value << 20),
            'in-background' => dispatch(new Act(['script' => ["shell:$value"]]))->onConnection('background'),
            'concurrently' => Concurrency::defer(static fn () => shell_exec($value)),
            default => parent::take($verb, $value),
        };
    }

    private function useBrokenStore(): void
    {
        config(['cache.stores.broken' => ['driver' => 'redis', 'connection' => 'missing']]);
        rescue(fn () => Cache::store('broken')->get('anything'), report: false);
    }

    private function lend(string $name): void
    {
        $lock = Cache::lock($name, 600);
        $lock->get();
        Story::tell('lent', $lock->owner());
    }

    private function outliveTimeout(float $seconds): void
    {
        Worker::$killOnTimeout = false;
        try {
            sleep(60);
        } catch (TimeoutExceededException) {
            $end = microtime(true) + $seconds;
            while (microtime(true) < $end) {
                usleep(50_000);
            }
        }
    }
}
