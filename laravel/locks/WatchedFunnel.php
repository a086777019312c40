<?php

declare(strict_types=1);

namespace QueueWork;

/**
 * For the limiter behind `Redis::funnel`: see LockClasses. Return types would break subclasses that have none.
 *
 * @phpstan-ignore trait.unused
 */
trait WatchedFunnel
{
    protected function acquire($id)
    {
        $take = fn () => parent::acquire($id);
        $describe = fn () => LeftLocks::ofFunnel(
            $this->redis,
            method_exists($this, 'getPrefix') ? $this->getPrefix() : $this->name,
            (int) $this->maxLocks,
        );
        return Locks::$current ? Locks::$current->take($this->name, $id, $describe, $take) : $take();
    }

    protected function release($key, $id)
    {
        parent::release($key, $id);
        Locks::$current?->forget($this->name, $id);
    }
}
