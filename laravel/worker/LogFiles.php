<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Log\Logger;
use Illuminate\Log\LogManager;
use Monolog\Handler\HandlerInterface;
use Monolog\Handler\StreamHandler;
use Monolog\Logger as Monolog;

/** Monolog keeps a file open for ever, and so writes on to one that has been rotated away. */
final class LogFiles
{
    public function __construct(private LogManager $log)
    {
    }

    /** Each is opened again, by its name, for its next record. */
    public function close(): void
    {
        foreach ($this->log->getChannels() as $channel) {
            $logger = $channel instanceof Logger ? $channel->getLogger() : $channel;
            if ($logger instanceof Monolog) {
                self::closeAmong($logger->getHandlers(), 8);
            }
        }
    }

    /** @param array<mixed> $values handlers, or the properties of one that may wrap others */
    private static function closeAmong(array $values, int $depth): void
    {
        foreach ($values as $value) {
            if ($value instanceof StreamHandler) {
                if ($value->getStream() && !str_contains($value->getUrl() ?? '://', '://')) {
                    $value->close();
                }
            } elseif ($depth > 0 && ($value instanceof HandlerInterface || is_array($value))) {
                self::closeAmong((array) $value, $depth - 1);
            }
        }
    }
}
