<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Database\Connection;
use Illuminate\Database\SQLiteConnection;
use Illuminate\Foundation\Application;
use PDO;
use PDOException;
use Throwable;

/** Database transactions that a job leaves open. Nothing commits them, so what they hold is lost. */
final class Transactions
{
    /** @var list<Closure(): mixed> */
    private array $waiting = [];

    public function __construct(private Application $app)
    {
    }

    public function areOpen(): bool
    {
        return $this->open() !== [];
    }

    /**
     * Keeps a write for the next `rollBack`, after which nothing can undo it.
     *
     * @param Closure(): mixed $write
     */
    public function afterwards(Closure $write): void
    {
        $this->waiting[] = $write;
    }

    /** Returns whether any was open. */
    public function rollBack(): bool
    {
        foreach ($open = $this->open() as $connection) {
            try {
                $connection->rollBack(0);
                if (self::isOpen($connection)) {
                    $connection->getPdo()->exec('ROLLBACK');
                }
            } catch (Throwable) {
                $connection->disconnect();
            }
        }
        while ($write = array_shift($this->waiting)) {
            try {
                $write();
            } catch (Throwable $problem) {
                $this->app->make(ExceptionHandler::class)->report($problem);
            }
        }
        return $open !== [];
    }

    /** @return array<Connection> */
    private function open(): array
    {
        return $this->app->resolved('db') ? array_filter($this->app->make('db')->getConnections(), [self::class, 'isOpen']) : [];
    }

    /** Laravel does not count one that was begun in SQL or through PDO. */
    private static function isOpen(Connection $connection): bool
    {
        $pdo = $connection->getRawPdo();
        return $connection->transactionLevel() > 0 || ($pdo instanceof PDO
            && ($connection instanceof SQLiteConnection ? !self::canBegin($pdo) : $pdo->inTransaction()));
    }

    /** Nor does PDO know of one that SQL began in SQLite. */
    private static function canBegin(PDO $pdo): bool
    {
        try {
            return $pdo->exec('BEGIN; ROLLBACK') !== false;
        } catch (PDOException) {
            return false;
        }
    }
}
