<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Redis\Connectors\PhpRedisConnector;
use ReflectionMethod;

/**
 * What reaches phpredis has changed between versions of Laravel, so Laravel's own connector is run
 * as far as it can be without connecting.
 *
 * @phpstan-import-type Settings from Server
 */
final class PhpRedisServer extends Server
{
    private const DEFAULTS = ['host' => '127.0.0.1', 'port' => RedisUrl::PORT];

    public function prefix(): string
    {
        return $this->prefixFrom(($this->settings()['prefix'] ?? '') ?: '');
    }

    /** With either, phpredis writes delayed jobs in a form that no worker can read back. */
    public function checkServable(): void
    {
        foreach (['serializer', 'compression'] as $option) {
            if (!empty($this->settings()[$option])) {
                throw new Refusal("the Redis connection \"$this->name\" has a phpredis $option, which "
                    . 'changes jobs as they are written: give the queue a connection without one');
            }
        }
    }

    protected function address(): RedisUrl
    {
        return $this->isCluster ? $this->addressOfCluster() : $this->addressOfOne();
    }

    private function addressOfOne(): RedisUrl
    {
        $settings = $this->settings() + self::DEFAULTS;
        $client = new class () {
            /** @var array<mixed> */
            public array $arguments = [];

            /** @param array<mixed> $arguments of `connect` or `pconnect` */
            public function __call(string $method, array $arguments): void
            {
                $this->arguments = $arguments;
            }
        };
        self::callConnector('establishConnection', $client, $settings);
        $context = $client->arguments[6] ?? $settings['context'] ?? [];

        $url = new RedisUrl();
        self::addNode($url, (string) $client->arguments[0], (int) $client->arguments[1], $context['stream'] ?? null);
        self::logIn($url, self::auth($settings) ?? $context['auth'] ?? null);
        $url->database = (int) ($settings['database'] ?? 0);
        return $url;
    }

    /** phpredis takes only the host and port of each seed. */
    private function addressOfCluster(): RedisUrl
    {
        $context = $this->options['context'] ?? null;
        $context = $context === null ? null : self::callConnector('normalizeClusterContext', $context) ?? $context;

        $url = new RedisUrl();
        foreach ($this->nodes as $node) {
            $node = self::parse($node) + self::DEFAULTS;
            self::addNode($url, self::callConnector('formatHost', $node), (int) $node['port'], $context);
        }
        self::logIn($url, self::callConnector('formatClusterPassword', $this->options) ?? $this->options['password'] ?? null);
        return $url;
    }

    /** A host with no scheme gets TLS if there are stream options, even an empty array of them. */
    private static function addNode(RedisUrl $url, string $host, int $port, mixed $stream): void
    {
        [$scheme, $host] = self::splitHost($host);
        $scheme = str_starts_with($host, '/') ? 'unix' : $scheme ?? (is_array($stream) ? 'tls' : 'tcp');

        $url->addNode($host, $port);
        $url->tls = TlsOptions::forScheme($scheme, is_array($stream) ? $stream : []) ?? $url->tls;
    }

    /** @param Settings $settings */
    private static function auth(array $settings): mixed
    {
        $password = ($settings['password'] ?? null) ?: null;
        $username = $settings['username'] ?? '';

        return $username !== '' && is_string($password) && self::sendsUsername() ? [$username, $password] : $password;
    }

    /** Laravel 8 and the first releases of 9 leave it out, and so log in as the default user. */
    private static function sendsUsername(): bool
    {
        $file = (string) (new ReflectionMethod(PhpRedisConnector::class, 'createClient'))->getFileName();
        return str_contains((string) file_get_contents($file), 'username');
    }

    /** Takes each form that `Redis::auth` does. */
    private static function logIn(RedisUrl $url, mixed $auth): void
    {
        $auth = (array) $auth;
        $isPair = count($auth) > 1;

        $url->username = (string) ($isPair ? $auth['user'] ?? $auth[0] ?? '' : '');
        $url->password = (string) ($auth['pass'] ?? $auth[(int) $isPair] ?? '');
    }

    /** @return Settings all that holds for the server, or for each in a cluster */
    private function settings(): array
    {
        if ($this->isCluster) {
            return $this->options;
        }
        $connector = new class () extends PhpRedisConnector {
            /** @var array<mixed> */
            public array $settings = [];

            /** @param array<mixed> $config */
            protected function createClient(array $config): mixed
            {
                $this->settings = $config;
                return null; // @phpstan-ignore return.type (nothing is to connect)
            }
        };
        $connector->connect(self::parse($this->nodes[0]), config('database.redis.options') ?? []);
        return $connector->settings;
    }

    /** Returns null if this version of Laravel has no such method. */
    private static function callConnector(string $method, mixed ...$arguments): mixed
    {
        return method_exists(PhpRedisConnector::class, $method)
            ? (new ReflectionMethod(PhpRedisConnector::class, $method))->invoke(new PhpRedisConnector(), ...$arguments)
            : null;
    }
}
