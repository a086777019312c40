<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\Scheduling\CacheEventMutex;
use Illuminate\Console\Scheduling\CacheSchedulingMutex;
use Illuminate\Contracts\Cache\LockProvider;
use Illuminate\Contracts\Cache\Repository;
use ReflectionMethod;
use ReflectionObject;

/**
 * One of the scheduler's mutexes in the application's cache, in the form that this Laravel gives it.
 * It holds an owner's name, by which we tell our own from one that `schedule:run` has taken.
 */
final class OwnedMutex
{
    private Repository $cache;
    private ?LockProvider $locks;

    public function __construct(CacheEventMutex|CacheSchedulingMutex $stock, private string $name, private string $owner)
    {
        $this->cache = $stock->cache->store($stock->store);
        $store = $this->cache->getStore();
        $usesLocks = (new ReflectionObject($stock))->hasMethod('shouldUseLocks')
            && (fn () => $this->shouldUseLocks($store))->call($stock);
        $this->locks = $usesLocks && $store instanceof LockProvider ? $store : null;
    }

    public function take(int $seconds): bool
    {
        return $this->locks
            ? (bool) $this->locks->lock($this->name, $seconds, $this->owner)->get()
            : $this->cache->add($this->name, $this->owner, $seconds);
    }

    public function isOurs(): bool
    {
        return $this->holder() === $this->owner;
    }

    /** Some stores still name the holder of a mutex that has expired. */
    public function mayBeAnothers(): bool
    {
        return !in_array($this->holder(), [$this->owner, null, false], true);
    }

    /** Leaves it alone if it is not ours. */
    public function release(): void
    {
        if ($this->locks) {
            $this->locks->restoreLock($this->name, $this->owner)->release();
        } elseif ($this->isOurs()) {
            $this->cache->forget($this->name);
        }
    }

    private function holder(): mixed
    {
        $lock = $this->locks?->restoreLock($this->name, $this->owner);
        return $lock ? (new ReflectionMethod($lock, 'getCurrentOwner'))->getClosure($lock)() : $this->cache->get($this->name);
    }
}
