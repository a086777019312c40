<?php

declare(strict_types=1);

namespace QueueWork;

/**
 * A connection as Predis reads it.
 *
 * @phpstan-import-type Settings from Server
 */
final class PredisServer extends Server
{
    public function prefix(): string
    {
        $own = isset($this->own[0]) ? $this->own : self::parse($this->own);
        return $this->prefixFrom($own['prefix'] ?? $this->options['prefix'] ?? '');
    }

    public function checkServable(): void
    {
        $isRedisCluster = $this->isCluster && in_array($this->options['cluster'] ?? null, ['redis', 'redis-cluster'], true);

        if (count($this->writableNodes()) !== 1 && !$this->hasSentinels() && !$isRedisCluster) {
            throw new Refusal("Predis itself spreads the Redis connection \"$this->name\" over several servers: "
                . 'give the queue a connection to one server or to a Redis Cluster');
        }
    }

    protected function address(): RedisUrl
    {
        $this->checkServable();
        if (isset($this->own[0], $this->options['aggregate'])) {
            throw new Refusal('the option `aggregate` leaves the choice of a server to PHP code');
        }

        $url = new RedisUrl();
        $nodes = $this->writableNodes();
        $tls = null;
        foreach ($nodes as $node) {
            $url->addNode($node['scheme'] === 'unix' ? $node['path'] ?? '' : $node['host'], (int) ($node['port'] ?? 0));
            $tls ??= self::tls($node);
        }

        $server = $this->hasSentinels() ? $this->complete([]) : $nodes[0];
        $url->username = (string) ($server['username'] ?? '');
        $url->password = (string) ($server['password'] ?? '');
        $url->database = (int) ($server['database'] ?? 0);
        $url->tls = $this->hasSentinels() ? self::tls($server) : $tls;
        if ($this->hasSentinels()) {
            $url->service = $this->options['service'] ?? 'mymaster';
            $url->sentinelTls = $tls;
            $url->sentinelUsername = (string) ($nodes[0]['username'] ?? '');
            $url->sentinelPassword = (string) (self::parse($this->nodes[0])['password'] ?? '');
        }
        return $url;
    }

    /** @return list<Settings> the nodes, but for replicas that Predis only reads from */
    private function writableNodes(): array
    {
        $nodes = array_map(fn (array $node) => $this->complete(self::parse($node)), $this->nodes);
        $isReplicated = count($nodes) > 1 && !empty($this->options['replication']) && !$this->hasSentinels();

        return array_values(array_filter(
            $nodes,
            fn (array $node) => !$isReplicated || ($node['role'] ?? $node['alias'] ?? null) === 'master',
        ));
    }

    /**
     * A node's own setting hides the default in `parameters`, even if it is null.
     *
     * @param Settings $node
     * @return Settings
     */
    private function complete(array $node): array
    {
        $defaults = $this->options['parameters'] ?? [];
        $node += $this->isCluster ? $defaults : $defaults[$this->name] ?? $defaults;
        [$scheme, $host] = self::splitHost((string) (($node['host'] ?? '') ?: '127.0.0.1'));

        return ['scheme' => $scheme ?? (($node['scheme'] ?? '') ?: 'tcp'), 'host' => $host] + $node;
    }

    /** @param Settings $node */
    private static function tls(array $node): ?TlsOptions
    {
        $options = is_array($node['ssl'] ?? null) ? $node['ssl'] : [];
        $scheme = ['redis' => 'tcp', 'rediss' => 'tls'][$node['scheme']] ?? $node['scheme'];

        return TlsOptions::forScheme($scheme, ['crypto_method' => $options['crypto_type'] ?? null] + $options);
    }

    private function hasSentinels(): bool
    {
        return in_array($this->options['replication'] ?? null, ['sentinel', 'redis-sentinel'], true);
    }
}
