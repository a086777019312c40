<?php

declare(strict_types=1);

namespace QueueWork;

/**
 * For a cache lock: see LockClasses. Return types would break subclasses that have none.
 *
 * @phpstan-ignore trait.unused
 */
trait WatchedLock
{
    public function acquire()
    {
        $take = fn () => parent::acquire();
        $locate = fn () => LeftLocks::ofCache($this, (string) $this->owner);
        return Locks::$current ? Locks::$current->take($this->name, $this->owner, $locate, $take) : $take();
    }

    public function release()
    {
        $release = fn () => parent::release();
        if ($this instanceof \Illuminate\Cache\DatabaseLock && $this->connection->transactionLevel() > 0) {
            Locks::$current?->releaseAgainLater($this->name, $this->owner, $release);
            return $release();
        }
        $result = $release();
        Locks::$current?->forget($this->name, $this->owner);
        return $result;
    }

    public function forceRelease()
    {
        parent::forceRelease();
        Locks::$current?->forget($this->name, $this->owner);
    }

    /** Whoever asks may pass the lock on to another process. */
    public function owner()
    {
        Locks::$current?->share($this->name, $this->owner);
        return parent::owner();
    }
}
