<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\EventMutex;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Application;
use Throwable;

/** The application's schedule, built once, and described for schedule/sources/laravel_source.c. */
final class Timetable
{
    private const CACHES_OF_ONE_HOST = ['file', 'array', 'apc', 'null'];

    /** @var array<string, Event> by name, in the schedule's order */
    public array $events = [];

    /** @var array<string, Throwable> why Laravel cannot tell whether an event is due */
    public array $problems = [];

    /** @var array<string, string> the name of our lock, for each of Laravel's mutexes */
    private array $locks = [];

    public int $minute;

    /** False if this PHP helps or replaces the one that built the minute's schedule. */
    public bool $isFirst;

    public EventNames $names;

    /** @param array<string, mixed> $greeting from schedule/laravel/php_pool.c */
    public function __construct(private Application $app, array $greeting)
    {
        [$this->minute, $this->isFirst] = [$greeting['minute'], $greeting['is_first']];

        // Some schedules are defined only once Artisan starts.
        $app->make(Kernel::class)->all();
        $events = array_values($app->make(Schedule::class)->events());
        $this->names = new EventNames($events, $greeting['names'] ?? []);
        foreach ($events as $index => $event) {
            $this->events[$this->names->entry($index)['name']] = $event;
        }
    }

    /** @return iterable<array<string, mixed>> */
    public function rows(): iterable
    {
        $index = 0;
        foreach ($this->events as $name => $event) {
            $name = (string) $name;
            $isForHere = $event->runsInEnvironment((string) $this->app->environment());
            $repeats = ($event->repeatSeconds ?? null) !== null;

            yield [
                'identity' => $this->names->entry($index++),
                'action' => $event->command ? EventIdentity::command($event) : 'PHP',
                'is_for_other_environment' => !$isForHere,
                'is_command' => (bool) $event->command,
                'repeats' => $repeats,
                'is_on_one_server' => $event->onOneServer,
                // One `schedule:run` repeats a foreground event only after it has ended.
                'is_without_overlapping' => $event->withoutOverlapping || ($repeats && !$event->runInBackground),
                'is_per_host' => $this->isPerHost($event),
                'runs_in_maintenance' => $event->runsInMaintenanceMode(),
                'runs_when_paused' => $event->evenWhenPaused ?? false,
            ] + $this->timing($name, $event, $isForHere);
        }
    }

    /** The event's own, also once it has been replaced. */
    public function mutexOf(Event $event): EventMutex
    {
        return $event->mutex instanceof OverlapMutex ? $event->mutex->stock : $event->mutex;
    }

    /** What we write into Laravel's mutex. Whoever has the lock of this name may remove the mutex. */
    public function mutexOwner(Event $event): string
    {
        $lock = $this->lockOf($event);
        return 'queue-work:' . md5($lock . ($this->isPerHost($this->events[$lock]) ? gethostname() : ''));
    }

    /** @return array<string, mixed> */
    private function timing(string $name, Event $event, bool $isForHere): array
    {
        try {
            $lock = $event->withoutOverlapping ? $this->lockOf($event) : null;
            return [
                'is_due' => EventTiming::isDue($event, $this->app, $this->minute),
                'lock' => $lock,
                'is_lock_per_host' => $lock !== null && $this->isPerHost($this->events[$lock]),
            ] + EventTiming::describe($event, $this->minute);
        } catch (Throwable $problem) {
            // Its run is what reports the problem.
            $this->problems[$name] = $problem;
            return ['is_due' => $isForHere, 'when' => $event->expression, 'zone' => 'UTC'];
        }
    }

    /** Events that share a mutex share the lock of the first of them. */
    private function lockOf(Event $event): string
    {
        foreach ($this->locks ? [] : $this->events as $name => $each) {
            if ($each->withoutOverlapping) {
                $this->locks[rescue(fn () => $each->mutexName(), '', false)] ??= (string) $name;
            }
        }
        return $this->locks[$event->mutexName()] ?? (string) array_search($event, $this->events, true);
    }

    private function isPerHost(Event $event): bool
    {
        $store = $this->mutexOf($event)->store ?? config('cache.default');
        $isShared = !in_array(config("cache.stores.$store.driver"), self::CACHES_OF_ONE_HOST, true);
        return !$event->onOneServer && !($event->withoutOverlapping && $isShared);
    }
}
