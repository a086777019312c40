<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Redis\Connectors\PhpRedisConnector;
use Illuminate\Support\ConfigurationUrlParser;

/** A Redis connection in config/database.php, read as phpredis or Predis would read it. */
final class Server
{
    /** PHP's names for TLS settings, and those in our URLs. */
    private const TLS_SETTINGS = [
        'cafile' => 'cacert',
        'capath' => 'cacertdir',
        'local_cert' => 'cert',
        'local_pk' => 'key',
        'peer_name' => 'sni',
    ];

    /** @var non-empty-list<array<string, mixed>> One server, a cluster's seeds, or sentinels. */
    private array $nodes;
    /** @var array<string, mixed> */
    private array $options;
    /** @var array<string, mixed> All that holds for the server that has the data. */
    private array $settings;
    private bool $isPredis;
    private bool $isCluster;

    public function __construct(private string $name)
    {
        $redis = config('database.redis', []);
        $isCluster = $this->isCluster = !isset($redis[$name]);
        $own = $redis[$name] ?? $redis['clusters'][$name]
            ?? throw new Refusal("config/database.php has no Redis connection \"$name\": add it, or give --redis and --prefix");
        $own = is_array($own) ? $own : ['url' => $own];
        $listed = array_filter($own, 'is_int', ARRAY_FILTER_USE_KEY);

        $this->isPredis = ($redis['client'] ?? 'phpredis') === 'predis';
        if (!$this->isPredis && !in_array($redis['client'] ?? 'phpredis', ['phpredis', 'relay'], true)) {
            throw new Refusal("the Redis client \"{$redis['client']}\" is neither phpredis nor Predis, so its "
                . 'settings cannot be read: set REDIS_CLIENT to one of those');
        }
        $this->nodes = array_map([self::class, 'parse'], array_values($listed) ?: [$own]);
        $this->options = array_merge(
            $redis['options'] ?? [],
            $isCluster ? $redis['clusters']['options'] ?? [] : [],
            $own['options'] ?? [],
            $this->isPredis ? array_intersect_key($listed ? $own : $this->nodes[0], ['prefix' => true]) : [],
        );
        $this->settings = $this->merge($isCluster);
        if ($this->isPredis && count($listed) > 1 && !$this->hasSentinels()
            && !($isCluster && ($this->options['cluster'] ?? null) === 'redis')) {
            throw new Refusal("Predis itself spreads the Redis connection \"$name\" over several servers: "
                . 'give the queue a connection to one server or to a Redis Cluster');
        }
    }

    public function isCluster(): bool
    {
        return $this->isCluster;
    }

    public function prefix(): string
    {
        $prefix = ($this->isPredis ? $this->options : $this->settings)['prefix'] ?? '';
        return is_scalar($prefix) ? (string) $prefix
            : throw new Refusal("the prefix of the Redis connection \"$this->name\" is not text: make it a string in config/database.php");
    }

    public function url(): string
    {
        $first = $this->nodes[0];
        $database = (int) ($this->settings['database'] ?? 0);
        $path = $first['scheme'] === 'unix' ? $first['path'] ?? $first['host'] : null;
        if ($path !== null) {
            return "unix://{$this->credentials()}" . str_replace('%2F', '/', rawurlencode($path)) . "?db=$database";
        }

        $isTls = in_array($this->settings['scheme'] ?? null, ['tls', 'rediss', 'ssl'], true);
        $query = $isTls ? $this->tlsSettings() : [];
        $scheme = $isTls ? 'rediss' : 'redis';
        $hosts = implode(',', array_map([self::class, 'address'], $this->nodes));
        if ($this->hasSentinels()) {
            $scheme .= '+sentinel';
            $hosts .= '/' . rawurlencode($this->options['service'] ?? 'mymaster');
            $query += ['sentinel-username' => $first['username'] ?? null, 'sentinel-password' => $first['password'] ?? null];
            $query += $isTls === ($first['scheme'] === 'tls') ? [] : ['sentinel-tls' => $isTls ? 'false' : 'true'];
        }
        $query = http_build_query(array_filter($query), '', '&', PHP_QUERY_RFC3986);
        return "$scheme://{$this->credentials()}$hosts/$database" . ($query === '' ? '' : "?$query");
    }

    /** With either, phpredis writes delayed jobs in a form that no worker can read back. */
    public function checkEncoding(): void
    {
        foreach ($this->isPredis ? [] : ['serializer', 'compression'] as $option) {
            if (!empty($this->settings[$option])) {
                throw new Refusal("the Redis connection \"$this->name\" has a phpredis $option, which "
                    . 'changes jobs as they are written: give the queue a connection without one');
            }
        }
    }

    /**
     * @param array<string, mixed>|string $node
     * @return array<string, mixed>
     */
    private static function parse(array|string $node): array
    {
        $node = (new ConfigurationUrlParser())->parseConfiguration($node);
        $host = (string) ($node['host'] ?? '127.0.0.1');
        [$scheme, $host] = str_contains($host, '://') ? explode('://', $host, 2) : [null, $host];

        $scheme ??= in_array($node['driver'] ?? null, ['tcp', 'tls'], true) ? $node['driver'] : null;
        $scheme ??= $node['scheme'] ?? (str_starts_with((string) $host, '/') ? 'unix' : null);
        return ['scheme' => $scheme, 'host' => $host] + $node;
    }

    /** @param array<string, mixed> $node */
    private static function address(array $node): string
    {
        $host = trim($node['host'], '[]');
        return (str_contains($host, ':') ? "[$host]" : $host) . ':' . ((int) ($node['port'] ?? 0) ?: 6379);
    }

    /** @return array<string, mixed> */
    private function merge(bool $isCluster): array
    {
        $node = array_filter($this->nodes[0], fn ($value) => $value !== null && $value !== '');
        if ($this->isPredis) {
            $defaults = $this->options['parameters'][$this->name] ?? $this->options['parameters'] ?? [];
            return $this->hasSentinels() ? $defaults : array_merge($defaults, $node);
        }
        $scheme = $node['scheme'] ?? (isset($this->options['context']) ? 'tls' : null);
        return $isCluster ? ['scheme' => $scheme] + $this->options : self::mergeAsPhpRedis($node);
    }

    /**
     * Which of two settings wins has changed between versions, so Laravel's own connector says.
     *
     * @param array<string, mixed> $node
     * @return array<string, mixed>
     */
    private static function mergeAsPhpRedis(array $node): array
    {
        $connector = new class () extends PhpRedisConnector {
            /** @var array<string, mixed> */
            public array $settings = [];

            /** @param array<string, mixed> $config */
            protected function createClient(array $config): mixed
            {
                $this->settings = $config;
                return null; // @phpstan-ignore return.type (nothing is to connect)
            }
        };
        $connector->connect($node, config('database.redis.options', []));
        return $connector->settings;
    }

    private function hasSentinels(): bool
    {
        return $this->isPredis && ($this->options['replication'] ?? null) === 'sentinel';
    }

    private function credentials(): string
    {
        $password = $this->settings['password'] ?? '';
        [$user, $password] = is_array($password)
            ? array_pad(array_values($password), -2, '')
            : [$this->settings['username'] ?? '', $password];

        return (string) $password === '' ? '' : rawurlencode((string) $user) . ':' . rawurlencode((string) $password) . '@';
    }

    /** @return array<string, string> */
    private function tlsSettings(): array
    {
        $context = $this->isPredis ? $this->settings : $this->settings['context'] ?? [];
        $given = $context['stream'] ?? $context['ssl'] ?? $context;
        $settings = ($given['verify_peer'] ?? true) ? [] : ['insecure' => 'true'];

        foreach (array_filter(array_intersect_key($given, self::TLS_SETTINGS)) as $name => $value) {
            $settings[self::TLS_SETTINGS[$name]] = $name === 'peer_name' ? $value : (realpath($value) ?: $value);
        }
        return $settings;
    }
}
