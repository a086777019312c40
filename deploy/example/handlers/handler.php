#!/usr/bin/env php
<?php
// A resident handler in PHP.
//
//   queue-work --resident -- php handler.php

declare(strict_types=1);

/**
 * Your work goes here. Return any result, or throw to fail the attempt.
 *
 * @param callable(float, string): void $progress
 */
function runJob(string $name, mixed $data, callable $progress): mixed
{
    if ($name === 'greet') {
        $who = $data['name'] ?? throw new InvalidArgumentException('give the job a name=');
        echo "Hello, $who\n";
    }
    if ($name === 'render') {
        for ($page = 1; $page <= $data['pages']; $page++) {
            $progress(100 * ($page - 1) / $data['pages'], "page $page");
            usleep(100_000);
        }
        return ['rendered' => $data['pages']];
    }
    return null;
}

/** @param resource $worker */
function handle(string $line, $worker): void
{
    $tag = (int) substr($line, strlen('{"tag":'), 20);
    $say = function (string $word, string $text) use ($worker, $tag): void {
        fwrite($worker, "$word $tag " . strtr($text, "\r\n", '  ') . "\n");
    };
    try {
        $flags = JSON_THROW_ON_ERROR | JSON_BIGINT_AS_STRING;
        $payload = json_decode($line, true, 1024, $flags)['payload'];
        $progress = fn (float $percent, string $note) => $say('progress', "$percent $note");
        $result = runJob($payload['job'], $payload['data'] ?? null, $progress);
        $say('done', $result === null ? '' : json_encode($result, JSON_THROW_ON_ERROR));
    } catch (Throwable $error) {
        $say('error', substr($error::class . ': ' . $error->getMessage(), 0, 1000));
    }
}

ini_set('memory_limit', '-1'); // queue-work --memory sets the limit
$worker = fopen('php://fd/3', 'r+') ?: exit(1);
stream_set_timeout($worker, -1); // or a quiet minute would look like the end
fwrite($worker, "ready 1\n");
while (($line = fgets($worker)) !== false && str_ends_with($line, "\n")) {
    handle($line, $worker);
}
