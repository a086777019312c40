<?php

declare(strict_types=1);

namespace QueueWork;

use Generator;

/** A way to go through the application's failed jobs in order, while others add and delete them. */
interface FailedSource
{
    /** A number that marks the latest failure, and that no later failure is below. */
    public function newest(): int;

    /**
     * @param list<string> $connections
     * @return list<array{queue: string, count: int, until: int}> with the mark of each queue's latest failure
     */
    public function counts(array $connections): array;

    /** @return Generator<string, object|int> under a cursor, a record or how many it has passed over */
    public function walk(FailedQuery $query): Generator;
}
