<?php

declare(strict_types=1);

namespace QueueWork;

/** The options of a TLS stream in PHP, as settings in our URLs. PHP ignores those it does not know. */
final class TlsOptions
{
    private const VERSIONS = [
        '1.0' => STREAM_CRYPTO_PROTO_TLSv1_0,
        '1.1' => STREAM_CRYPTO_PROTO_TLSv1_1,
        '1.2' => STREAM_CRYPTO_PROTO_TLSv1_2,
        '1.3' => STREAM_CRYPTO_PROTO_TLSv1_3,
    ];
    private const FILES = ['cafile' => 'cacert', 'capath' => 'cacertdir', 'local_cert' => 'cert', 'local_pk' => 'key'];

    /** @param array<mixed> $options */
    private function __construct(private array $options)
    {
    }

    /**
     * Returns null for a scheme without TLS.
     *
     * @param array<mixed> $options
     */
    public static function forScheme(string $scheme, array $options): ?self
    {
        $version = str_starts_with($scheme, 'tlsv') ? self::VERSIONS[substr($scheme, strlen('tlsv'))] ?? null : null;

        return match (true) {
            in_array($scheme, ['tcp', 'unix'], true) => null,
            in_array($scheme, ['tls', 'ssl'], true) => new self($options),
            $version !== null => new self(['crypto_method' => $version] + $options),
            default => throw new Refusal("the scheme \"$scheme\" is unknown"),
        };
    }

    /** @return array<string, string|int> */
    public function urlSettings(string $folder): array
    {
        if (!empty($this->options['alpn_protocols'])) {
            throw new Refusal('the TLS option `alpn_protocols` cannot be followed');
        }
        $settings = [
            'sni' => $this->options['peer_name'] ?? null,
            'send-sni' => $this->isOn('SNI_enabled', true) ? null : 'false',
            'insecure' => $this->isOn('verify_peer', true) ? null : 'true',
            'check-name' => $this->isOn('verify_peer_name', true) ? 'common' : 'none',
            'self-signed' => $this->isOn('allow_self_signed', false) ? 'true' : null,
            // PHP counts the root too.
            'verify-depth' => isset($this->options['verify_depth']) ? max(0, (int) $this->options['verify_depth'] - 1) : null,
            'fingerprint' => $this->fingerprint(),
            'key-password' => $this->options['passphrase'] ?? null,
            'ciphers' => $this->ciphers(),
        ];
        return array_filter($settings + $this->versions() + $this->files($folder), fn ($value) => ($value ?? '') !== '');
    }

    private function isOn(string $name, bool $default): bool
    {
        return (bool) (array_key_exists($name, $this->options) ? $this->options[$name] : $default);
    }

    /** Of several digests of one certificate, the longest says all that the others do. */
    private function fingerprint(): ?string
    {
        $given = $this->options['peer_fingerprint'] ?? [];
        $digests = is_array($given) ? $given : [strlen($given) === 32 ? 'md5' : 'sha1' => $given];

        uasort($digests, fn (string $a, string $b) => strlen($b) <=> strlen($a));
        return $digests ? array_key_first($digests) . ':' . reset($digests) : null;
    }

    private function ciphers(): ?string
    {
        $ciphers = $this->options['ciphers'] ?? null;
        $level = $this->options['security_level'] ?? null;

        return $level === null ? $ciphers : ($ciphers ?: 'DEFAULT') . ':@SECLEVEL=' . (int) $level;
    }

    /** @return array<string, string> Versions before 1.2 are used only if nothing later is allowed. */
    private function versions(): array
    {
        $allowed = array_keys(array_filter(self::VERSIONS, fn (int $bit) =>
            $bit & (int) ($this->options['crypto_method'] ?? $bit)
            && $bit >= ($this->options['min_proto_version'] ?? $bit)
            && $bit <= ($this->options['max_proto_version'] ?? $bit)));
        if (!$allowed) {
            throw new Refusal('`crypto_method`, `min_proto_version` and `max_proto_version` leave no version of TLS');
        }
        $newest = (string) max($allowed);
        return ['min-tls' => (string) max(min($allowed), min('1.2', $newest)), 'max-tls' => $newest];
    }

    /** @return array<string, string> */
    private function files(string $folder): array
    {
        $given = array_filter(array_intersect_key($this->options, self::FILES));
        if (!isset($given['cafile']) && !isset($given['capath'])) {
            $given += array_filter(['cafile' => ini_get('openssl.cafile'), 'capath' => ini_get('openssl.capath')]);
        }
        if (!isset($given['local_cert'])) {
            unset($given['local_pk']);
        }

        $files = [];
        foreach ($given as $name => $path) {
            $files[self::FILES[$name]] = self::lastingPath($name, (string) $path, $folder);
        }
        return $files;
    }

    /** A certificate is read again for each connection, perhaps after this release has been pruned. */
    private static function lastingPath(string $name, string $path, string $folder): string
    {
        $path = str_starts_with($path, 'file://') ? substr($path, strlen('file://')) : $path;
        $here = getcwd() . '/';

        return match (true) {
            str_contains($path, '://') => throw new Refusal("the TLS option `$name` is not a plain file"),
            str_starts_with($path, $here) => "$folder/" . substr($path, strlen($here)),
            str_starts_with($path, '/') => $path,
            default => "$folder/$path",
        };
    }
}
