<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\Scheduling\CacheEventMutex;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\EventMutex;

/**
 * Stands in for the mutex of a `withoutOverlapping` event. Our own lock keeps our runs apart. Under
 * that lock we also take Laravel's mutex, which keeps them apart from those of `schedule:run`.
 */
final class OverlapMutex implements EventMutex
{
    /** Whether the filter of `withoutOverlapping` has said no. */
    public bool $hasRejected = false;

    private ?OwnedMutex $owned;
    private bool $isTaken = false;

    public function __construct(public EventMutex $stock, private Event $event, string $owner)
    {
        $this->owned = $stock::class === CacheEventMutex::class ? new OwnedMutex($stock, $event->mutexName(), $owner) : null;
    }

    /** Call only with our lock, which shows that a mutex of ours was left by a run that has died. */
    public function clearAbandoned(): void
    {
        $this->owned?->release();
    }

    /** For a run that is known to have taken it, and has died. */
    public function releaseForDeadRun(): void
    {
        $this->isTaken = true;
        $this->forget($this->event);
    }

    public function isHeldByAnother(): bool
    {
        // Some versions ask by taking it for a moment, and we may be killed just then.
        $probe = clone $this->event;
        $probe->expiresAt = 1;
        return ($this->owned?->mayBeAnothers() ?? true) && $this->stock->exists($probe);
    }

    public function take(): bool
    {
        return $this->isTaken = $this->owned?->take((int) ($this->event->expiresAt * 60)) ?? $this->stock->create($this->event);
    }

    /** Laravel asks among the filters. If the mutex could be ours, our lock decides afterwards. */
    public function exists(Event $event): bool
    {
        return $this->hasRejected = $this->owned && $this->isHeldByAnother();
    }

    public function create(Event $event): bool
    {
        return $this->isTaken;
    }

    public function forget(Event $event): void
    {
        if ($this->isTaken) {
            $this->isTaken = false;
            $this->owned ? $this->owned->release() : $this->stock->forget($event);
        }
    }
}
