<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Cache\Lock;
use Illuminate\Redis\Limiters\ConcurrencyLimiterBuilder;
use ReflectionClass;

/**
 * Laravel has no event for a lock, and applications replace its cache manager and stores at will.
 * So each of its lock classes is loaded under another name, and a subclass that tells Locks takes
 * its place.
 */
final class LockClasses
{
    private const CACHE_LOCKS = [
        'CacheLock', 'DatabaseLock', 'DynamoDbLock', 'FileLock', 'MemcachedLock', 'PhpRedisLock', 'RedisLock',
    ];

    /** Must come before the application boots, which may load them. */
    public static function watch(): void
    {
        spl_autoload_register(static function (string $class): void {
            if ($class === 'Illuminate\Redis\Limiters\ConcurrencyLimiter') {
                self::load('ConcurrencyLimiter', ConcurrencyLimiterBuilder::class, WatchedFunnel::class);
            } elseif (str_starts_with($class, 'Illuminate\Cache\\')) {
                $name = substr($class, strlen('Illuminate\Cache\\'));
                if (in_array($name, self::CACHE_LOCKS, true)) {
                    self::load($name, Lock::class, WatchedLock::class);
                }
            }
        }, prepend: true);
    }

    /** @param class-string $neighbour a class in the same folder */
    private static function load(string $name, string $neighbour, string $trait): void
    {
        $beside = new ReflectionClass($neighbour);
        $path = dirname((string) $beside->getFileName()) . "/$name.php";
        $source = is_file($path) ? (string) file_get_contents($path) : '';
        $renamed = preg_replace("/^class $name\\b/m", "class Stock$name", $source, 1, $count);

        if ($count === 1) {
            eval("?>$renamed");
            eval("namespace {$beside->getNamespaceName()}; class $name extends Stock$name { use \\$trait; }");
        }
    }
}
