<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;
use Illuminate\Support\Str;
use Throwable;

/**
 * The locks that the running attempt holds. Each is listed in Redis before it is taken, so that
 * LeftLocks can free it whenever the attempt dies.
 *
 * @phpstan-import-type Place from LeftLocks
 * @phpstan-import-type Entry from LeftLocks
 */
final class Locks
{
    /** These belong to a job that was dispatched, or to a scheduled event, whoever takes them. */
    private const OF_OTHERS = ['laravel_unique_job:', 'framework/schedule-'];

    public static ?self $current = null;

    /** @var array<string, Entry> */
    private array $held = [];
    /** @var array<string, true> Those whose release a rollback may undo. */
    private array $releasedInTransaction = [];
    private int|false $process;

    public function __construct(private Job $job, private LeftLocks $left, private Transactions $transactions)
    {
        $this->process = getmypid();
    }

    /**
     * @param Closure(): ?Place $locate
     * @param Closure(): mixed $acquire
     */
    public function take(mixed $name, mixed $owner, Closure $locate, Closure $acquire): mixed
    {
        $key = "$owner $name";

        unset($this->releasedInTransaction[$key]);
        if (isset($this->held[$key]) || Str::contains((string) $name, self::OF_OTHERS) || getmypid() !== $this->process) {
            return $acquire();
        }
        $this->held[$key] = ['name' => (string) $name, 'owner' => (string) $owner, 'place' => $locate()];
        $this->save();
        $result = $acquire();
        if (!$result) {
            $this->forget($name, $owner);
        }
        return $result;
    }

    public function forget(mixed $name, mixed $owner): void
    {
        if (isset($this->held["$owner $name"])) {
            unset($this->held["$owner $name"]);
            $this->save();
        }
    }

    /** The lock may no longer be this attempt's to free. */
    public function share(mixed $name, mixed $owner): void
    {
        if (isset($this->held["$owner $name"]['place'])) {
            $this->held["$owner $name"]['place'] = null;
            $this->save();
        }
    }

    /** @param Closure(): mixed $release */
    public function releaseAgainLater(mixed $name, mixed $owner, Closure $release): void
    {
        $this->releasedInTransaction["$owner $name"] = true;
        $this->transactions->afterwards(function () use ($name, $owner, $release): void {
            if (isset($this->releasedInTransaction["$owner $name"])) {
                $release();
                $this->forget($name, $owner);
            }
        });
    }

    /** What an attempt still holds when it ends by itself, it means to keep. */
    public function close(): void
    {
        if ($this->held !== []) {
            $this->held = [];
            $this->save();
        }
    }

    private function save(): void
    {
        if (getmypid() !== $this->process) {
            return;
        }
        try {
            $this->left->write($this->job, array_values($this->held));
            $isListed = true;
        } catch (Throwable) {
            $isListed = false;
        }
        $this->held === [] ? $this->job->noteUnlocked() : $this->job->noteLocked($isListed);
    }
}
