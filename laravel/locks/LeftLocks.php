<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Cache\Lock;
use Illuminate\Contracts\Cache\LockProvider;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Redis\Factory;
use Illuminate\Queue\RedisQueue;
use Illuminate\Redis\Connections\Connection;
use Illuminate\Redis\Limiters\ConcurrencyLimiter;
use Throwable;

/**
 * The list of an attempt's locks, kept in Redis under its lease, and freeing them once it is dead.
 * A lock is released in its owner's name, so one that has since passed to another is safe. A lock
 * with no `place` cannot be freed.
 *
 * @phpstan-type Place array{stores: list<string>}|array{connection: string, stem: string, slots: int}
 * @phpstan-type Entry array{name: string, owner: string, place: ?Place}
 * @phpstan-type Listing array{locks: list<Entry>, returns_at: int}
 */
final class LeftLocks
{
    private const LIFE_SECONDS = 7 * 86400;
    /** What Laravel draws for a lock or a funnel. Any other owner is one that others may use too. */
    private const RANDOM_OWNER = '/^([[:alnum:]]{16}|[[:alnum:]]{20})$/D';

    public function __construct(private RedisQueue $redis)
    {
    }

    /** @return ?array{stores: list<string>} the stores in use that make locks of its kind */
    public static function ofCache(Lock $lock, string $owner): ?array
    {
        if (!preg_match(self::RANDOM_OWNER, $owner)) {
            return null;
        }
        $stores = [];
        foreach ((fn () => $this->stores ?? [])->call(app('cache')) as $name => $repository) {
            $store = $repository->getStore();
            // Making a lock may connect, and a store that is away is not the one that made this.
            $sample = $store instanceof LockProvider ? rescue(fn () => $store->restoreLock('', ''), report: false) : null;
            if ($sample && $sample::class === $lock::class) {
                $stores[] = (string) $name;
            }
        }
        return $stores ? ['stores' => $stores] : null;
    }

    /** @return ?array{connection: string, stem: string, slots: int} */
    public static function ofFunnel(object $redis, string $stem, int $slots): ?array
    {
        $name = $redis instanceof Connection ? $redis->getName() : null;
        return $name === null ? null : ['connection' => $name, 'stem' => $stem, 'slots' => $slots];
    }

    /** @param list<Entry> $locks */
    public function write(Job $job, array $locks): void
    {
        $listing = ['locks' => $locks, 'returns_at' => $job->startedAt + $job->retryAfter()];

        if ($locks === []) {
            $this->redis->getConnection()->del(self::key($job->lease));
        } else {
            $this->redis->getConnection()->setex(self::key($job->lease), self::LIFE_SECONDS, serialize($listing));
        }
    }

    /** How long the job must stay away to return no sooner than stock's, if it left what cannot be freed. */
    public function secondsToWait(Job $job): int
    {
        $seconds = 0;
        foreach ($this->read($job) as $listing) {
            if (in_array(null, array_column($listing['locks'], 'place'), true)) {
                $seconds = max($seconds, $listing['returns_at'] - time());
            }
        }
        return $seconds;
    }

    /**
     * Frees what the job's dead attempts held. Until the job is in its context, such as a tenant's,
     * a lock may be out of reach, so a list is then kept unless all of it was freed.
     */
    public function free(Job $job, bool $isInContext): void
    {
        foreach ($this->read($job) as $key => $listing) {
            $freed = array_filter($listing['locks'], fn ($lock) => self::orReport(fn () => self::release($lock)));
            if ($isInContext || count($freed) === count($listing['locks'])) {
                self::orReport(fn () => $this->redis->getConnection()->del($key));
            }
        }
    }

    /** @return iterable<string, Listing> */
    private function read(Job $job): iterable
    {
        foreach ($job->deadLeases() as $lease) {
            if ($text = self::orReport(fn () => $this->redis->getConnection()->get(self::key($lease)))) {
                yield self::key($lease) => unserialize($text, ['allowed_classes' => false]);
            }
        }
    }

    /** @param Entry $entry */
    private static function release(array $entry): bool
    {
        ['name' => $name, 'owner' => $owner, 'place' => $place] = $entry;

        if (isset($place['slots'])) {
            $funnel = new ConcurrencyLimiter(app(Factory::class)->connection($place['connection']), $name, $place['slots'], 0);
            for ($slot = 1; $slot <= $place['slots']; $slot++) {
                (fn () => $this->release($place['stem'] . $slot, $owner))->call($funnel);
            }
            return true;
        }
        foreach ($place['stores'] ?? [] as $store) {
            // The name has the prefix that the store had at the time.
            $lock = app('cache')->store($store)->getStore()->restoreLock('', $owner);
            (fn () => $this->name = $name)->call($lock);
            if ($lock->release()) {
                return true;
            }
        }
        return false;
    }

    private static function key(string $lease): string
    {
        return "queue-work:locks:$lease";
    }

    private static function orReport(callable $action): mixed
    {
        try {
            return $action();
        } catch (Throwable $problem) {
            app(ExceptionHandler::class)->report($problem);
            return null;
        }
    }
}
