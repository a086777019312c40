<?php

declare(strict_types=1);

namespace QueueWork;

use Cron\CronExpression;
use DateTimeZone;
use Illuminate\Console\Application as Artisan;
use Illuminate\Console\Events\ScheduledTaskSkipped;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Application;
use RuntimeException;

/** The application's scheduled events, as tasks for schedule/sources/laravel_source.c. */
final class Timetable
{
    private const CACHES_OF_ONE_HOST = ['file', 'array', 'apc', 'null'];

    /** @return array<string, Event> by names that are the same on every host and in every process */
    public static function events(Application $app): array
    {
        // Some schedules are defined only once Artisan starts.
        $app->make(Kernel::class)->all();
        $events = [];

        foreach ($app->make(Schedule::class)->events() as $event) {
            $plain = mb_strcut(trim((string) preg_replace('/\s+|@(?=@)/', ' ', self::action($event))), 0, 200);
            $name = isset($events[$plain]) || $plain === 'closure' ? "$plain at $event->expression" : $plain;
            for ([$stem, $number] = [$name, 2]; isset($events[$name]); $number++) {
                $name = "$stem ($number)";
            }
            $events[$name] = $event;
        }
        return $events;
    }

    /** @return iterable<array<string, mixed>> */
    public static function tasks(Application $app): iterable
    {
        $firstWithMutex = [];

        foreach (self::events($app) as $name => $event) {
            $repeat = $event->repeatSeconds ?? null;
            $cron = new CronExpression($event->expression);
            $fields = str_replace('?', '*', $cron->getParts());
            $isShared = $event->onOneServer || ($event->withoutOverlapping && self::hasSharedMutex($event));

            yield [
                'name' => (string) $name,
                'action' => $event->command ? self::command($event) : 'PHP',
                'expression' => $event->expression,
                'cron' => ($repeat ? "*/$repeat " : '') . implode(' ', $fields),
                'takes_either_day' => $fields[2] !== '*' && $fields[4] !== '*',
                'zone' => self::zone($event),
                'is_never_due' => !$event->runsInEnvironment((string) $app->environment()) || !self::everComes($cron),
                'is_on_one_server' => $event->onOneServer,
                'filters_first' => self::filtersFirst($event),
                // One `schedule:run` repeats a foreground event only after it has ended.
                'is_without_overlapping' => $event->withoutOverlapping || ($repeat && !$event->runInBackground),
                'shares_lock_with' => $event->withoutOverlapping ? $firstWithMutex[$event->mutexName()] ??= (string) $name : null,
                'hears_of_overlap' => $event->withoutOverlapping && $app->make('events')->hasListeners(ScheduledTaskSkipped::class),
                'is_per_host' => !$isShared,
                'is_background' => $event->runInBackground,
                'runs_in_maintenance' => $event->runsInMaintenanceMode(),
                'runs_when_paused' => $event->evenWhenPaused ?? false,
            ];
        }
    }

    /** A host whose filters say no must not claim the instant, so they run before the claim. */
    public static function filtersFirst(Event $event): bool
    {
        $count = (fn () => count($this->filters) + count($this->rejects))->call($event);
        return $event->onOneServer && $count > (int) $event->withoutOverlapping;
    }

    private static function action(Event $event): string
    {
        return (string) ($event->description ?: ($event->command ? self::command($event) : 'closure'));
    }

    /** Without the path to PHP, which differs between hosts. */
    private static function command(Event $event): string
    {
        return str_replace(Artisan::formatCommandString(''), '', (string) $event->command);
    }

    private static function everComes(CronExpression $cron): bool
    {
        try {
            $cron->getNextRunDate();
            return true;
        } catch (RuntimeException) {
            return false;
        }
    }

    private static function hasSharedMutex(Event $event): bool
    {
        $store = $event->mutex->store ?? config('cache.default');
        return !in_array(config("cache.stores.$store.driver"), self::CACHES_OF_ONE_HOST, true);
    }

    private static function zone(Event $event): string
    {
        $zone = $event->timezone ?: date_default_timezone_get();
        return ($zone instanceof DateTimeZone ? $zone : new DateTimeZone($zone))->getName();
    }
}
