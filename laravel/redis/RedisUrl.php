<?php

declare(strict_types=1);

namespace QueueWork;

/** A URL for core/redis/connection/address.c, in parts. */
final class RedisUrl
{
    public const PORT = 6379;

    public string $username = '';
    public string $password = '';
    public int $database = 0;
    public ?TlsOptions $tls = null;

    /** With a service, the nodes are sentinels. */
    public ?string $service = null;
    public string $sentinelUsername = '';
    public string $sentinelPassword = '';
    public ?TlsOptions $sentinelTls = null;

    /** @var list<string> */
    private array $hosts = [];
    private ?string $socket = null;

    /** @param string $host a name, an address, or a socket's path */
    public function addNode(string $host, int $port): void
    {
        if (str_contains($host, '/')) {
            $this->socket = str_starts_with($host, '/') ? $host : getcwd() . "/$host";
            return;
        }
        $host = trim($host, '[]');
        $this->hosts[] = (str_contains($host, ':') ? "[$host]" : $host) . ':' . ($port > 0 ? $port : self::PORT);
    }

    public function text(string $folder): string
    {
        $login = $this->password === '' ? '' : rawurlencode($this->username) . ':' . rawurlencode($this->password) . '@';
        if ($this->socket !== null) {
            return $this->service === null
                ? "unix://$login" . str_replace('%2F', '/', rawurlencode($this->socket)) . "?db=$this->database"
                : throw new Refusal('a sentinel has the `scheme` unix');
        }

        $scheme = $this->tls ? 'rediss' : 'redis';
        $place = implode(',', $this->hosts);
        $query = ($this->tls ?? $this->sentinelTls)?->urlSettings($folder) ?? [];
        if ($this->service !== null) {
            $scheme .= '+sentinel';
            $place .= '/' . rawurlencode($this->service);
            $query += $this->sentinelSettings();
        }
        $query = http_build_query($query, '', '&', PHP_QUERY_RFC3986);
        return "$scheme://$login$place/$this->database" . ($query === '' ? '' : "?$query");
    }

    /** @return array<string, string> */
    private function sentinelSettings(): array
    {
        $login = ['sentinel-username' => $this->sentinelUsername, 'sentinel-password' => $this->sentinelPassword];
        return ['sentinel-tls' => $this->sentinelTls ? 'true' : 'false'] + ($this->sentinelPassword === '' ? [] : $login);
    }
}
