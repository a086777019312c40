<?php

declare(strict_types=1);

namespace App\Drawn;

use Illuminate\Cache\RateLimiting\Limit;
use Illuminate\Queue\Middleware\WithoutOverlapping;
use Illuminate\Support\Facades\Cache;
use Illuminate\Support\Facades\RateLimiter;
use LogicException;
use ReflectionMethod;

/** Laravel's own middleware, with keys that no other case shares. */
final class Middleware
{
    /**
     * @param array<string, mixed> $drawn
     * @return ?object null if this Laravel has no such middleware
     */
    public static function make(string $label, array $drawn): ?object
    {
        $class = "Illuminate\\Queue\\Middleware\\{$drawn['name']}";

        return !class_exists($class) ? null : match ($drawn['name']) {
            'WithoutOverlapping' => new WithoutOverlapping($label, $drawn['releaseAfter'], $drawn['expireAfter']),
            'RateLimited', 'RateLimitedWithRedis' => self::rateLimited($class, $label, $drawn),
            'ThrottlesExceptions', 'ThrottlesExceptionsWithRedis' =>
                (new $class($drawn['most'], self::anHourFor($class)))->by($label),
            'Skip' => $class::when($drawn['when']),
            'FailOnException' => new $class([LogicException::class]),
            'SkipIfBatchCancelled' => new $class(),
        };
    }

    /** Takes the locks that the case says another job holds. */
    public static function hold(Job $job): void
    {
        foreach ($job->through as $drawn) {
            if ($drawn['isHeld'] ?? false) {
                Cache::lock(self::make($job->label, $drawn)->getLockKey($job))->get();
            }
        }
    }

    /** @param array<string, mixed> $drawn */
    private static function rateLimited(string $class, string $label, array $drawn): object
    {
        RateLimiter::for($label, fn () => Limit::perHour($drawn['most']));
        return $drawn['releases'] ? new $class($label) : (new $class($label))->dontRelease();
    }

    /** Laravel 11 changed the unit. */
    private static function anHourFor(string $class): int
    {
        return (new ReflectionMethod($class, '__construct'))->getParameters()[1]->name === 'decayMinutes' ? 60 : 3600;
    }
}
