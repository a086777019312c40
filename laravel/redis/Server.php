<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Support\ConfigurationUrlParser;

/**
 * A Redis connection in config/database.php. A subclass reads it as its client would.
 *
 * @phpstan-type Settings array<array-key, mixed>
 */
abstract class Server
{
    /** @var non-empty-list<Settings> One server, a cluster's seeds, or sentinels, as they are written. */
    protected array $nodes;
    /** @var Settings The shared options, under the connection's own. */
    protected array $options;

    /** @param Settings $own */
    protected function __construct(protected string $name, protected array $own, public bool $isCluster)
    {
        $listed = array_values(array_filter($own, 'is_int', ARRAY_FILTER_USE_KEY));

        $this->nodes = array_map(fn ($node) => is_array($node) ? $node : ['url' => $node], $listed ?: [$own]);
        $this->options = array_merge(
            config('database.redis.options') ?? [],
            $isCluster ? config('database.redis.clusters.options') ?? [] : [],
            $own['options'] ?? [],
        );
    }

    public static function named(string $name): self
    {
        $redis = config('database.redis', []);
        $own = $redis[$name] ?? $redis['clusters'][$name]
            ?? throw new Refusal("config/database.php has no Redis connection \"$name\": add it, or give --redis and --prefix");
        $arguments = [$name, is_array($own) ? $own : ['url' => $own], !isset($redis[$name])];

        return match (self::client()) {
            'phpredis', 'relay' => new PhpRedisServer(...$arguments),
            'predis' => new PredisServer(...$arguments),
            default => throw new Refusal('the Redis client "' . self::client() . '" is neither phpredis nor Predis, '
                . 'so its settings cannot be read: set REDIS_CLIENT to one of those'),
        };
    }

    abstract public function prefix(): string;

    /** Refuses a connection whose jobs we could not serve, wherever they are. */
    abstract public function checkServable(): void;

    abstract protected function address(): RedisUrl;

    /** @param string $folder the application's, by way of any link that a deploy moves */
    public function url(string $folder): string
    {
        $client = self::client();
        if ((fn () => isset($this->customCreators[$client]))->call(app('redis'))) {
            throw new Refusal("Redis::extend has replaced the connector of $client");
        }
        return $this->address()->text($folder);
    }

    /** Whether it has this URL, or has been given its parts by a config/database.php that takes it apart. */
    public function uses(string $url): bool
    {
        $first = $this->nodes[0];
        if (!empty($first['url'])) {
            return in_array($url, array_column($this->nodes, 'url'), true);
        }
        $parts = parse_url($url) ?: [];
        return isset($parts['host'])
            && $parts['host'] === self::splitHost((string) ($first['host'] ?? ''))[1]
            && ($parts['port'] ?? RedisUrl::PORT) === (int) ($first['port'] ?? RedisUrl::PORT)
            && str_contains((string) @file_get_contents(config_path('database.php')), 'REDIS_URL');
    }

    /**
     * Replaces its `url` by the parts of that, as Laravel does.
     *
     * @param Settings $node
     * @return Settings
     */
    protected static function parse(array $node): array
    {
        $node = (new ConfigurationUrlParser())->parseConfiguration($node);
        $driver = strtolower($node['driver'] ?? '');

        return (in_array($driver, ['tcp', 'tls'], true) ? ['scheme' => $driver] : []) + $node;
    }

    /** @return array{?string, string} the scheme, if the host begins with one, and the rest */
    protected static function splitHost(string $host): array
    {
        $parts = explode('://', $host, 2);
        return isset($parts[1]) ? [strtolower($parts[0]), $parts[1]] : [null, $host];
    }

    protected function prefixFrom(mixed $setting): string
    {
        return is_scalar($setting ?? '') ? (string) $setting
            : throw new Refusal("the prefix of the Redis connection \"$this->name\" is not text: make it a string in config/database.php");
    }

    private static function client(): string
    {
        return config('database.redis.client') ?? 'phpredis';
    }
}
