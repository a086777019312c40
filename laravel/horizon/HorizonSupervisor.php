<?php

declare(strict_types=1);

namespace QueueWork;

use Laravel\Horizon\Supervisor;
use Laravel\Horizon\SupervisorOptions;

/** A pool as Horizon's records see it. It starts no process. */
final class HorizonSupervisor extends Supervisor
{
    /** No process has this id, so `horizon:pause-supervisor` fails instead of pausing every pool. */
    private const NO_PROCESS = 0x7fffffff;

    /** @param array<string, mixed> $pool */
    public function __construct(string $master, array $pool)
    {
        parent::__construct(SupervisorOptions::fromArray([
            'name' => "$master:" . ($pool['name'] ?: 'queue-work'),
            'connection' => $pool['connection'] ?? config('queue.default'),
            'queue' => $pool['queue'],
            'balance' => $pool['is_balanced'] ? 'auto' : 'off',
            'maxProcesses' => $pool['concurrency'],
            'minProcesses' => $pool['min_per_queue'],
            'timeout' => $pool['timeout'],
        ]));
    }

    /** Horizon divides a queue's work by these to get its wait: its own slots, and its part of the rest. */
    public function countProcesses(): void
    {
        $queue = app('queue')->connection($this->options->connection);
        $pools = $this->processPools;
        $busy = $pools->count() > 1 ? $pools->filter(fn ($pool) => $queue->readyNow($pool->queue()) > 0) : $pools;
        $shared = $this->options->maxProcesses - $pools->count() * $this->options->minProcesses;

        foreach ($pools as $index => $pool) {
            $part = $busy->has($index) ? (int) ceil($shared / $busy->count()) : 0;
            $pool->processes = array_fill(0, $this->options->minProcesses + $part, null);
        }
    }

    public function pid(): int
    {
        return self::NO_PROCESS;
    }

    /** Or Horizon would have it terminate. */
    public function memoryUsage(): float
    {
        return 0;
    }
}
