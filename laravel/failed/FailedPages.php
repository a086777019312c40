<?php

declare(strict_types=1);

namespace QueueWork;

use Generator;
use Illuminate\Foundation\Application;
use Illuminate\Support\Carbon;
use Illuminate\Support\Str;

/** Reads the application's failed jobs for core/report/app_failed.c, a bounded page at a time. */
final class FailedPages
{
    private const PAGE_NS = 50_000_000;
    private const PAGE_BYTES = 1 << 20;
    private const REASON_BYTES = 1024;

    private FailedJobs $jobs;
    private FailedSource $source;

    public function __construct(private Application $app)
    {
        $this->jobs = new FailedJobs($app);
        $this->source = FailedTable::of($this->jobs) ?? new FailedList($app->make('queue.failer'));
    }

    /** @return array{counts: list<array{queue: string, count: int, until: int}>, took_ms: int} */
    public function counts(): array
    {
        $start = hrtime(true);
        $counts = $this->source->counts(self::connectionsOnRedis());

        return ['counts' => $counts, 'took_ms' => intdiv(hrtime(true) - $start, 1_000_000)];
    }

    /**
     * Answers with `records`, the `until` that it went by, and a `cursor` that is null at the end. It
     * and each record say how many records of the queues have been `read` so far.
     *
     * @param array<string, mixed> $question
     * @return array<string, mixed>
     */
    public function read(array $question): array
    {
        $batch = isset($question['batch']) ? (new Batches($this->app))->find($question['batch']) : null;
        $inBatch = array_flip($batch->failedJobIds ?? []);
        $until = $question['until'] ?? (isset($question['ids']) ? 0 : $this->source->newest());
        $steps = isset($question['ids']) ? $this->named($question['ids']) : $this->source->walk(new FailedQuery(
            cursor: $question['cursor'] ?? null,
            until: $until,
            isNewestFirst: $question['is_newest_first'],
            queues: isset($question['queues']) ? self::spellings($question['queues']) : null,
            connections: $question['is_only_redis'] ? self::connectionsOnRedis() : null,
            text: implode(' ', [$question['text'] ?? '', $question['tag'] ?? '', $batch ? '' : $question['batch'] ?? '']),
        ));
        $end = hrtime(true) + self::PAGE_NS;
        [$records, $read, $bytes, $stop] = [[], 0, 0, null];

        foreach ($steps as $cursor => $found) {
            $read += is_int($found) ? $found : 1;
            if (!is_int($found)) {
                $records[] = $row = self::row($found, $question, $inBatch) + ['cursor' => $cursor, 'read' => $read];
                $bytes += strlen($row['reason']) + strlen($row['payload'] ?? '') + strlen($row['exception'] ?? '');
            }
            if (!isset($question['ids']) && (count($records) >= $question['limit'] || $bytes > self::PAGE_BYTES || hrtime(true) > $end)) {
                $stop = $cursor;
                break;
            }
        }
        return ['records' => $records, 'read' => $read, 'cursor' => $stop, 'until' => $until];
    }

    /**
     * @param list<string> $ids
     * @return Generator<string, object>
     */
    private function named(array $ids): Generator
    {
        foreach ($this->jobs->named($ids) as $record) {
            yield '' => (object) $record;
        }
    }

    /**
     * @param array<string, mixed> $question
     * @param array<string, int> $inBatch has the batch's failed jobs as keys
     * @return array<string, mixed>
     */
    private static function row(mixed $record, array $question, array $inBatch): array
    {
        $members = json_decode($record->payload, true);
        $name = $members['displayName'] ?? $members['job'] ?? '';

        return [
            'id' => (string) $record->id,
            'queue' => (string) $record->queue,
            'job' => is_string($name) ? $name : '',
            'failed_at' => self::timeOf($record),
            'reason' => self::reasonIn((string) $record->exception),
        ]
            + (is_string($members['uuid'] ?? null) && isset($inBatch[$members['uuid']]) ? ['is_in_batch' => true] : [])
            + ($question['wants_payloads'] ? ['payload' => $record->payload] : [])
            + ($question['wants_exceptions'] ? ['exception' => (string) $record->exception] : []);
    }

    public static function timeOf(mixed $record): int
    {
        return (is_string($record->failed_at) ? strtotime($record->failed_at) : false) ?: Carbon::parse($record->failed_at)->getTimestamp();
    }

    /** The class and message of the first exception, without the file, which differs between releases. */
    private static function reasonIn(string $exception): string
    {
        $head = Str::before($exception, "\nStack trace:");
        // The bridge's own exceptions come from no file.
        $place = max((int) strrpos($head, ' in /'), (int) strrpos($head, ' in Command line code'));

        return mb_strcut($place > 0 && $head !== $exception ? substr($head, 0, $place) : $head, 0, self::REASON_BYTES);
    }

    /**
     * @param list<string> $queues
     * @return list<string> each with and without braces
     */
    private static function spellings(array $queues): array
    {
        return array_merge(...array_map(fn ($name) => [$name, trim($name, '{}'), '{' . $name . '}'], $queues));
    }

    /** @return list<string> */
    private static function connectionsOnRedis(): array
    {
        $isRedis = fn ($connection) => ($connection['driver'] ?? null) === 'redis';
        return array_map('strval', array_keys(array_filter(config('queue.connections'), $isRedis)));
    }
}
