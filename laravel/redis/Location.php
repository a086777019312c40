<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Foundation\Application;
use Illuminate\Queue\RedisQueue;
use ReflectionMethod;

/** Where a queue connection of the application keeps its jobs. */
final class Location
{
    private const REPLACED_METHODS = ['pop', 'getQueue', 'getQueueRedisKey', 'deleteReserved', 'deleteAndRelease'];
    private const KNOWN_QUEUES = [RedisQueue::class, 'Laravel\Horizon\RedisQueue'];

    /**
     * With a `refusal`, we cannot serve the connection; its server, or the default one, may still
     * hold a scheduler's locks. With a `url_refusal`, we need to be told where that server is.
     *
     * @param array<string, mixed> $question has the `folder` by which we know the application
     * @return array{url?: string, url_refusal?: string, uses_redis_url?: bool, prefix?: string, queue?: string, braces?: bool, forwards?: list<array{from: string, to: string}>, refusal?: string}
     */
    public static function of(Application $app, ?string $name, array $question): array
    {
        $name ??= (string) config('queue.default');
        $settings = config("queue.connections.$name", []);
        $isRedis = ($settings['driver'] ?? null) === 'redis';
        $location = [];

        try {
            $server = Server::named(($isRedis ? $settings['connection'] ?? null : null) ?: 'default');
            $location = ['prefix' => $server->prefix()] + self::address($server, $question['folder']);
            $queue = self::queueOf($app, $name);
            $server->checkServable();
            // Asking the queue for a key would connect to Redis, which may not be up yet.
            $location['braces'] = $server->isCluster && method_exists($queue, 'getQueueRedisKey');
            return $location + ['queue' => self::destination($queue, null), 'forwards' => self::forwards($app, $queue)];
        } catch (Refusal $refusal) {
            return $location + ['refusal' => self::driverProblem($name) ?? $refusal->getMessage()];
        }
    }

    public static function queueOf(Application $app, string $name): RedisQueue
    {
        if ($problem = self::driverProblem($name)) {
            throw new Refusal($problem);
        }
        $queue = $app->make('queue')->connection($name);
        foreach (self::REPLACED_METHODS as $method) {
            if (!$queue instanceof RedisQueue || !self::isStock($queue, $method)) {
                throw new Refusal("the queue connection \"$name\" takes its jobs in a way of its own: "
                    . $queue::class . "::$method. Leave it to `artisan queue:work`, or name another with --connection");
            }
        }
        return $queue;
    }

    /** @return array{url?: string, url_refusal?: string, uses_redis_url: bool} */
    private static function address(Server $server, string $folder): array
    {
        $address = ['uses_redis_url' => $server->uses((string) getenv('REDIS_URL'))];
        try {
            return $address + ['url' => $server->url($folder)];
        } catch (Refusal $refusal) {
            return $address + ['url_refusal' => $refusal->getMessage()];
        }
    }

    private static function isStock(RedisQueue $queue, string $method): bool
    {
        return !method_exists($queue, $method)
            || in_array((new ReflectionMethod($queue, $method))->class, self::KNOWN_QUEUES, true);
    }

    /** The queue that really holds the jobs of this one, or of the default one. */
    private static function destination(RedisQueue $queue, ?string $name): string
    {
        return substr($queue->getQueue($name), strlen('queues:'));
    }

    /** @return list<array{from: string, to: string}> what `Queue::forward` has set up */
    private static function forwards(Application $app, RedisQueue $queue): array
    {
        $forwards = $app->bound('queue.routes') ? (fn () => $this->forwards ?? [])->call($app->make('queue.routes')) : [];
        $names = array_map('strval', array_keys($forwards));

        return array_map(fn ($name) => ['from' => $name, 'to' => self::destination($queue, $name)], $names);
    }

    private static function driverProblem(string $name): ?string
    {
        $drivers = array_map(fn ($each) => $each['driver'] ?? null, config('queue.connections', []));
        $usable = implode(', ', array_keys($drivers, 'redis', true));
        $advice = $usable === '' ? 'add a Redis connection to config/queue.php'
            : "set QUEUE_CONNECTION in .env, or give --connection, to one on Redis: $usable";

        return match ($drivers[$name] ?? null) {
            'redis' => null,
            null => "there is no queue connection \"$name\"; $advice",
            default => "the queue connection \"$name\" has the driver {$drivers[$name]}; $advice",
        };
    }
}
