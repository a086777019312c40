<?php

declare(strict_types=1);

namespace QueueWork;

use Laravel\Horizon\Contracts\SupervisorRepository;
use Laravel\Horizon\Events\MasterSupervisorLooped;
use Laravel\Horizon\Events\SupervisorLooped;
use Laravel\Horizon\MasterSupervisor;

/**
 * A worker as Horizon's records and listeners see it. It starts no process. Those listeners trim
 * Horizon's lists and watch its `waits`, under their own locks.
 */
final class HorizonMaster extends MasterSupervisor
{
    /** @var list<array<string, mixed>> */
    private array $pools = [];

    /** @param list<array<string, mixed>> $pools */
    public function standFor(array $pools, bool $isPaused): void
    {
        if ($pools !== $this->pools) {
            app(SupervisorRepository::class)->forget($this->supervisors->pluck('name')->all());
            $this->supervisors = collect($pools)->map(fn ($pool) => new HorizonSupervisor($this->name, $pool));
            $this->pools = $pools;
        }
        $this->working = !$isPaused;
        foreach ($this->supervisors as $supervisor) {
            $supervisor->working = !$isPaused;
            $supervisor->countProcesses();
            $supervisor->persist();
        }
        $this->persist();

        event(new MasterSupervisorLooped($this));
        foreach ($this->supervisors as $supervisor) {
            event(new SupervisorLooped($supervisor));
        }
    }

    /** Or Horizon's `memory_limit` would have it terminate. */
    public function memoryUsage(): float
    {
        return 0;
    }
}
