<?php

declare(strict_types=1);

namespace QueueWork;

/**
 * Whether the code in this folder may have been left behind by a deploy. That is asked only where
 * core/laravel/release.c cannot follow the deploy's link, and then `queue:restart` is the sign.
 */
final class Release
{
    /** A Unix time, or 0 if the cache knows of none. */
    public static function lastRestart(): int
    {
        return (int) app('cache.store')->get('illuminate:queue:restart');
    }

    /** @return list<array{is_old_release: true}> a row for the scheduler, if there is anything to tell it */
    public static function notice(): array
    {
        return self::isOld(fn () => rescue(fn () => self::lastRestart(), report: false)) ? [['is_old_release' => true]] : [];
    }

    /** @param callable(): mixed $lastRestart */
    public static function isOld(callable $lastRestart): bool
    {
        $atStart = get_cfg_var('queue_work.last_restart');
        return $atStart !== false && (int) $lastRestart() > (int) $atStart;
    }
}
