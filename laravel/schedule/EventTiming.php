<?php

declare(strict_types=1);

namespace QueueWork;

use Cron\CronExpression;
use Cron\FieldFactory;
use DateTimeImmutable;
use DateTimeZone;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Foundation\Application;
use Illuminate\Support\Carbon;

/** When a scheduled event is due, as Laravel reads its expression and zone. */
final class EventTiming
{
    private const MAX_CLOCK_CHANGE = 3 * 3600;

    /** The values of each field, and a date that has such a value. 2023 begins on a Sunday. */
    private const FIELDS = [
        [0, 59, '2023-01-01 00:%02d'],
        [0, 23, '2023-01-01 %02d:00'],
        [1, 31, '2023-01-%02d'],
        [1, 12, '2023-%02d-01'],
        [0, 6, '2023-01-01 +%d days'],
    ];

    /** @var array<string, array<string, mixed>> */
    private static array $readings = [];

    /**
     * Laravel decides, but for one rule of ours: a fixed time that a clock change skips is due when
     * the gap ends, and one that it repeats is due on the first pass only.
     */
    public static function isDue(Event $event, Application $app, int $minute): bool
    {
        // Maintenance mode is asked about later, so that it is recorded as the reason for a skip.
        $event = clone $event;
        $event->evenInMaintenanceMode = true;
        if (Carbon::hasTestNow()) {
            return $event->isDue($app);
        }

        $isDue = self::isDueAt($event, $app, $minute);
        if (self::reading($event->expression)['follows_real_time']) {
            return $isDue;
        }
        $zone = self::zone($event, $minute);
        $offsetAt = fn (int $time): int => $zone->getOffset(new DateTimeImmutable("@$time"));
        $setback = $offsetAt($minute - self::MAX_CLOCK_CHANGE) - $offsetAt($minute);
        if ($setback > 0 && $offsetAt($minute - $setback) > $offsetAt($minute)) {
            return false;
        }
        $event->timezone = 'UTC';
        for ($wall = $minute + $offsetAt($minute - 60); $wall < $minute + $offsetAt($minute); $wall += 60) {
            $isDue = $isDue || self::isDueAt($event, $app, $wall);
        }
        return $isDue;
    }

    /**
     * The times in a form that schedule/time/cron.c reads as Laravel does. They serve to show the
     * next run and to record missed ones.
     *
     * @return array<string, mixed>
     */
    public static function describe(Event $event, int $minute): array
    {
        $reading = self::reading($event->expression);
        $seconds = isset($event->repeatSeconds) ? "*/$event->repeatSeconds " : '';
        $zone = self::zone($event, $minute);

        return [
            'when' => $seconds . $reading['when'],
            'cron' => $seconds . $reading['cron'],
            // To PHP an abbreviation such as CET is a fixed offset, whatever tzdata makes of it.
            'zone' => $zone->getLocation() ? $zone->getName() : (new DateTimeImmutable('now', $zone))->format('P'),
        ] + $reading;
    }

    private static function isDueAt(Event $event, Application $app, int $time): bool
    {
        Carbon::setTestNow(Carbon::createFromTimestamp($time, date_default_timezone_get()));
        try {
            return $event->isDue($app);
        } finally {
            Carbon::setTestNow();
        }
    }

    private static function zone(Event $event, int $time): DateTimeZone
    {
        return Carbon::createFromTimestamp($time)->setTimezone($event->timezone ?: date_default_timezone_get())
            ->toDateTimeImmutable()->getTimezone();
    }

    /** @return array<string, mixed> */
    private static function reading(string $expression): array
    {
        if (isset(self::$readings[$expression])) {
            return self::$readings[$expression];
        }
        $parts = (new CronExpression($expression))->getParts();
        $fields = str_replace('?', '*', $parts);

        return self::$readings[$expression] = [
            'when' => implode(' ', $fields),
            'cron' => implode(' ', array_map([self::class, 'spellOut'], array_keys($fields), $fields)),
            'takes_either_day' => $fields[2] !== '*' && $fields[4] !== '*',
            'follows_real_time' => $fields[0][0] === '*' || $fields[1][0] === '*',
        ];
    }

    /** Lists the values of ranges and steps, which Laravel's library reads in ways of its own. */
    private static function spellOut(int $position, string $text): string
    {
        [$min, $max, $format] = self::FIELDS[$position];
        $field = (new FieldFactory())->getField($position);
        $values = [];

        foreach (explode(',', $text) as $item) {
            if (strpbrk($item, '-/') === false) {
                $values[] = $item;
                continue;
            }
            foreach (range($min, $max) as $value) {
                $date = new DateTimeImmutable(sprintf($format, $value), new DateTimeZone('UTC'));
                if ($field->isSatisfiedBy($date, $item, false)) {
                    $values[] = $value;
                }
            }
        }
        return $values ? implode(',', $values) : 'never';
    }
}
