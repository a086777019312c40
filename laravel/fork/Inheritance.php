<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseManager;
use Illuminate\Database\Events\QueryExecuted;
use Illuminate\Foundation\Application;
use Monolog\Handler\SocketHandler;
use Monolog\Handler\StreamHandler;
use Monolog\Handler\SyslogHandler;
use Monolog\Handler\SyslogUdpHandler;
use Monolog\Processor\UidProcessor;
use PDO;
use Random\Engine\Mt19937;
use Random\Engine\PcgOneseq128XslRr64;
use Random\Engine\Xoshiro256StarStar;
use Redis;
use Symfony\Component\Mailer\Transport\Smtp\SmtpTransport;

/**
 * What forks must not inherit from the boot: connections, and the state of random generators. Only
 * what opens again by itself is closed here. queue-work looks from outside for what is left.
 */
final class Inheritance
{
    private const SESSION_STATEMENT = '/^\s*(set|use|listen|prepare|attach|alter\s+session|create\s+temp\w*)\s'
        . '|^\s*pragma\s.*=|\b(set_config|get_lock|pg_(try_)?advisory_lock\w*)\s*\(/is';
    private const SQLITE_ADDITIONS = 'SELECT (SELECT count(*) FROM pragma_function_list)'
        . ' + (SELECT count(*) FROM pragma_collation_list)';

    /** @var list<callable(): mixed> */
    private array $stepsInFork = [];
    private bool $isBooting = true;
    private ?string $changedSession = null;

    public function watch(Application $app): void
    {
        $app->make('events')->listen(QueryExecuted::class, function (QueryExecuted $query): void {
            if ($this->isBooting && preg_match(self::SESSION_STATEMENT, $query->sql)) {
                $this->changedSession = $query->connectionName;
            }
        });
    }

    /** Call last before forking. Throws a Refusal if a fork would not be as good as a boot. */
    public function prepare(Application $app): void
    {
        $this->isBooting = false;
        if ($this->changedSession !== null) {
            throw self::sessionRefusal($this->changedSession);
        }
        $reachable = new Reachable($app);
        if ($reachable->processIdName !== null) {
            throw new Refusal("the boot keeps its process id as \"$reachable->processIdName\": "
                . 'call getmypid() where it is needed');
        }
        foreach ($reachable->objects as $object) {
            $this->disconnect($object);
            $this->planReseeding($object);
        }
        Redirection::applyToOpenStreams();
    }

    /** Call first in each fork. */
    public function takeUp(): void
    {
        mt_srand();
        // This one cannot be seeded, so each fork goes on from another place.
        set_error_handler(fn (): bool => true); // PHP 8.4 deprecates it, and Laravel would log that.
        for ($skips = random_int(1, 4096); $skips > 0; $skips--) {
            lcg_value();
        }
        restore_error_handler();
        $_SERVER['REQUEST_TIME'] = (int) $_SERVER['REQUEST_TIME_FLOAT'] = microtime(true);
        clearstatcache(true);
        foreach ($this->stepsInFork as $step) {
            $step();
        }
    }

    private function disconnect(object $object): void
    {
        match (true) {
            $object instanceof DatabaseManager => array_map([self::class, 'disconnectDatabase'], $object->getConnections()),
            $object instanceof Redis => $this->disconnectRedis($object),
            $object instanceof StreamHandler => $object->getUrl() === null || $object->close(),
            $object instanceof SocketHandler,
            $object instanceof SyslogHandler,
            $object instanceof SyslogUdpHandler,
            $object instanceof \RedisCluster => $object->close(),
            $object instanceof \Predis\Client => $object->disconnect(), // @phpstan-ignore class.notFound, class.notFound
            $object instanceof \Memcached => $object->quit(),
            $object instanceof SmtpTransport => is_callable([$object, 'stop']) && $object->stop(),
            default => null,
        };
    }

    private static function disconnectDatabase(Connection $connection): void
    {
        $pdo = $connection->getRawPdo();
        $hasReader = $connection->getRawReadPdo() !== null;
        if (!$pdo instanceof PDO && !$connection->getRawReadPdo() instanceof PDO) {
            return;
        }
        if ($pdo instanceof PDO && ($pdo->inTransaction() || self::hasSqliteState($pdo))) {
            throw self::sessionRefusal((string) $connection->getName());
        }

        // Laravel's own `disconnect` would leave `getPdo` returning null.
        $connection->setPdo(function () use ($connection): PDO {
            $connection->reconnect();
            return $connection->getPdo();
        });
        $connection->setReadPdo(!$hasReader ? null : function () use ($connection): PDO {
            $connection->reconnect();
            return $connection->getReadPdo();
        });
    }

    /** A database in memory, or functions and collations that were added to this connection. */
    private static function hasSqliteState(PDO $pdo): bool
    {
        $ask = fn (PDO $pdo, string $query) => ($pdo->query($query) ?: null)?->fetchColumn();

        return $pdo->getAttribute(PDO::ATTR_DRIVER_NAME) === 'sqlite'
            && (!$ask($pdo, 'SELECT file FROM pragma_database_list')
                || $ask($pdo, self::SQLITE_ADDITIONS) != $ask(new PDO('sqlite::memory:'), self::SQLITE_ADDITIONS));
    }

    /** phpredis connects again by itself, but before version 6 to database 0. */
    private function disconnectRedis(Redis $redis): void
    {
        if (!$redis->isConnected() || $redis->getMode() !== Redis::ATOMIC) {
            return;
        }
        if ($database = $redis->getDbNum()) {
            $this->stepsInFork[] = fn () => $redis->select($database);
        }
        $redis->close();
    }

    private function planReseeding(object $object): void
    {
        if ($object instanceof UidProcessor) {
            $this->stepsInFork[] = fn () => $object->reset();
        } elseif (in_array($object::class, [Mt19937::class, PcgOneseq128XslRr64::class, Xoshiro256StarStar::class])) {
            $this->stepsInFork[] = [$object, '__construct'];
        }
    }

    private static function sessionRefusal(string $connection): Refusal
    {
        return new Refusal("the boot changes the session of the database connection \"$connection\", which a new "
            . 'one would lack: do that in config/database.php, or before each job');
    }
}
