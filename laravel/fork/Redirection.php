<?php

declare(strict_types=1);

namespace QueueWork;

use php_user_filter;

/** A stream that the boot opened on standard output or error is the template's. This makes it the fork's. */
final class Redirection extends php_user_filter
{
    public static function applyToOpenStreams(): void
    {
        $targets = ['php://stdout' => STDOUT, 'php://fd/1' => STDOUT, 'php://stderr' => STDERR, 'php://fd/2' => STDERR];

        stream_filter_register(self::class, self::class);
        foreach (get_resources('stream') as $stream) {
            $target = $targets[strtolower(stream_get_meta_data($stream)['uri'] ?? '')] ?? $stream;
            if ($target !== $stream) {
                stream_filter_append($stream, self::class, STREAM_FILTER_WRITE, $target);
            }
        }
    }

    public function filter($in, $out, &$consumed, bool $closing): int
    {
        while ($bucket = stream_bucket_make_writeable($in)) {
            $consumed += (int) fwrite($this->params, $bucket->data);
        }
        return PSFS_PASS_ON;
    }
}
