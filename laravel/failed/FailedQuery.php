<?php

declare(strict_types=1);

namespace QueueWork;

/** Which failed jobs a walk is for. Null stands for all. */
final class FailedQuery
{
    /**
     * @param ?string $cursor the walk goes on after the step that had this key
     * @param int $until from FailedSource::newest; later failures are left out
     * @param ?list<string> $queues
     * @param ?list<string> $connections
     * @param string $text only a hint: a record that lacks one of its words is not wanted
     */
    public function __construct(
        public ?string $cursor,
        public int $until,
        public bool $isNewestFirst,
        public ?array $queues,
        public ?array $connections,
        public string $text,
    ) {
    }
}
