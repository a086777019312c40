<?php

declare(strict_types=1);

namespace App\Drawn;

use App\Ledger;
use App\Story;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Log\Events\MessageLogged;
use Illuminate\Mail\Events\MessageSent;
use Illuminate\Support\Stringable;
use RuntimeException;
use Throwable;
use WeakMap;

/**
 * The schedule in cases.json, as differential/schedules.py draws it.
 *
 * One bad event ends all of `schedule:run`. So that it can speak for the others, it is given
 * RESUME_AFTER: it then passes over the cases up to that number, and the events that it rejects.
 */
final class Events
{
    /** @var WeakMap<Event, array<string, mixed>> */
    public static WeakMap $drawn;

    public static function define(Schedule $schedule): void
    {
        self::$drawn = new WeakMap();
        self::listen();
        foreach (json_decode(file_get_contents(base_path('cases.json')), true) as $label => $case) {
            foreach (self::labels($label, $case) as $each) {
                $event = self::add($schedule, ['label' => $each] + $case);
                if (getenv('RESUME_AFTER') !== false && self::isPassedOver($label, $event)) {
                    $event->cron('* * * * *')->timezone('UTC')->environments('none');
                }
            }
        }
    }

    /**
     * @param array<string, mixed> $case
     * @return list<string>
     */
    private static function labels(string $label, array $case): array
    {
        $added = is_file(storage_path("$label.added")) ? ['added'] : [];
        return $case['tenants'] ? array_map(fn ($tenant) => "$label.$tenant", [...$added, ...$case['tenants']]) : [$label];
    }

    private static function isPassedOver(string $label, Event $event): bool
    {
        try {
            $event->isDue(app());
            return (int) substr($label, strlen('case')) <= (int) getenv('RESUME_AFTER') || is_file(storage_path("$label.added"));
        } catch (Throwable) {
            return true;
        }
    }

    /** @param array<string, mixed> $case */
    private static function add(Schedule $schedule, array $case): Event
    {
        ['label' => $label, 'ending' => $ending, 'text' => $text] = $case;
        $changing = $case['hasChangingArgument'] ? [(string) hrtime(true)] : [];
        $program = 'printf "ran\t%s\t0\t0\tnull\n" "$0" >>"$LEDGER"; echo "$2"; echo trouble >&2; exit "$1"';
        $event = match ($case['kind']) {
            'call' => $schedule->call(fn () => self::act($label, 'ran', $ending)),
            'job' => $schedule->job(new Job(['label' => $label]), 'reports'),
            'command' => $schedule->command('cases:note', [$label, $ending, $text, ...$changing]),
            'exec' => $schedule->exec('sh -c ' . escapeshellarg($program), [$label, $ending, $text, ...$changing]),
        };
        self::$drawn[$event] = $case;
        if ($case['isNamed']) {
            $event->name($label);
        }
        foreach ($case['calls'] as [$method, $arguments]) {
            $event->$method(...$arguments);
        }
        if ($case['output']) {
            $event->{$case['output']}(storage_path("$label.output"));
        }
        foreach ($case['callbacks'] as [$method, $answer]) {
            $event->$method(str_ends_with($method, 'WithOutput')
                ? fn (Stringable $output) => Ledger::note($method, $label, 0, (string) $output)
                : fn () => self::act($label, $method, $answer, $event->exitCode));
        }
        return $event;
    }

    private static function act(string $label, string $moment, string $answer, ?int $exitCode = null): bool
    {
        Story::$label = $label;
        Story::tell($moment, [$answer, $exitCode]);
        return match ($answer) {
            'true', 'false' => $answer === 'true',
            'throw' => throw new RuntimeException("no $moment"),
            'exit' => exit(3),
            'crash' => posix_kill(getmypid(), SIGKILL),
            'add a tenant' => touch(storage_path(strtok($label, '.') . '.added')),
        };
    }

    private static function listen(): void
    {
        app('events')->listen('Illuminate\Console\Events\Scheduled*', function (string $class, array $arguments): void {
            $event = $arguments[0];
            Story::$label = self::$drawn[$event->task]['label'];
            Story::tell(class_basename($class), [
                $event->task->exitCode, Story::describe($event->exception ?? null), $event->reason ?? null,
            ]);
        });
        app('events')->listen(fn (MessageSent $event) => Story::tell('mail', $event->message->getSubject()));
        app('events')->listen(fn (MessageLogged $event) => Story::$label ? Story::tell('log', $event->message) : null);
    }
}
