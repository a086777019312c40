<?php

declare(strict_types=1);

namespace QueueWork;

/** The members that queue-work adds to a payload, read and written as text so that nothing else changes. */
final class Payload
{
    /**
     * See proto/job/lease.h. Marks stand first in a payload, unless it has been encoded again.
     *
     * @return list<string>
     */
    public static function deadLeases(string $payload): array
    {
        preg_match('/^\s*\{(?:"lease":"[^"]*",)*/', $payload, $marks);
        $last = json_decode($payload, true)['lease'] ?? null;
        preg_match_all('/"!([^"]+)\?"/', ($marks[0] ?? '') . (is_string($last) ? "\"$last\"" : ''), $found);
        return array_values(array_unique($found[1]));
    }

    /**
     * Says from when the job's wait counts: see `payload_first_due_ms`. Null is for a failed job,
     * which `queue:retry` may push again at any time.
     */
    public static function dueAt(string $payload, ?float $time): string
    {
        $members = json_decode($payload, true);
        $start = strrpos($payload, '"createdAt":');
        if ($start === false || !is_numeric($members['createdAt'] ?? null)) {
            return $payload;
        }
        $delay = $time === null ? null : round(max(0, $time - $members['createdAt']), 3);
        $edited = substr($payload, 0, $start) . preg_replace(
            '/^("createdAt":[^,}]+)(?:,"delayedFor":[^,}]+)?/',
            '$1,"delayedFor":' . json_encode($delay),
            substr($payload, $start),
        );
        // The text that was found may have been part of the job's data.
        return json_decode($edited, true) == ['delayedFor' => $delay] + $members ? $edited : $payload;
    }
}
