<?php

declare(strict_types=1);

namespace QueueWork;

use Generator;
use Illuminate\Queue\Failed\FailedJobProviderInterface;

/**
 * Any other driver. Its interface gives only all records at once, newest first, so a walk goes on in
 * the list that it began with, while that is recent. A cursor is the TIME:ID of a record.
 */
final class FailedList implements FailedSource
{
    private const REUSED_FOR_NS = 10e9;

    /** @var list<mixed> */
    private array $records = [];
    private float $staleAt = 0;

    public function __construct(private FailedJobProviderInterface $store)
    {
    }

    public function newest(): int
    {
        return max([0, ...array_column($this->load(), 'time')]);
    }

    public function counts(array $connections): array
    {
        $counts = [];

        foreach (collect($this->load())->whereIn('connection', $connections)->groupBy('queue') as $queue => $records) {
            $counts[] = ['queue' => (string) $queue, 'count' => count($records), 'until' => $records->max('time')];
        }
        return $counts;
    }

    public function walk(FailedQuery $query): Generator
    {
        $records = $query->cursor === null || hrtime(true) > $this->staleAt ? $this->load() : $this->records;

        foreach (self::after($query, $query->isNewestFirst ? $records : array_reverse($records)) as $record) {
            if ($record->time <= $query->until && self::isAmong($record->queue, $query->queues) && self::isAmong($record->connection, $query->connections)) {
                yield $record->cursor => $record;
            }
        }
    }

    /** @return list<mixed> */
    private function load(): array
    {
        $this->records = [];
        foreach ($this->store->all() as $record) {
            $record = (object) $record;
            $time = FailedPages::timeOf($record);
            $this->records[] = (object) [
                'id' => $record->id,
                'connection' => $record->connection,
                'queue' => $record->queue,
                'payload' => $record->payload,
                'exception' => $record->exception,
                'failed_at' => $record->failed_at,
                'time' => $time,
                'cursor' => "$time:$record->id",
            ];
        }
        usort($this->records, fn ($one, $other) => $other->time <=> $one->time);
        $this->staleAt = hrtime(true) + self::REUSED_FOR_NS;
        return $this->records;
    }

    /**
     * If the cursor's record is gone, those of the same second come again, so that none is missed.
     *
     * @param list<mixed> $records
     * @return array<mixed>
     */
    private static function after(FailedQuery $query, array $records): array
    {
        if ($query->cursor === null) {
            return $records;
        }
        $place = array_search($query->cursor, array_column($records, 'cursor'), true);
        $time = (int) $query->cursor;

        return $place !== false
            ? array_slice($records, $place + 1)
            : array_filter($records, fn ($record) => $query->isNewestFirst ? $record->time <= $time : $record->time >= $time);
    }

    /** @param ?list<string> $names */
    private static function isAmong(mixed $name, ?array $names): bool
    {
        return $names === null || in_array((string) $name, $names, true);
    }
}
