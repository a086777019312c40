<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;

/** Descriptor 3, which leaves standard output to the application. */
final class Channel
{
    /** Waking up, with cold caches, takes a good part of this. So while lines come that fast, we poll. */
    private const AT_ONCE_NS = 200_000;

    /** @var ?Closure(): string What to say if PHP ends now. */
    public ?Closure $lastWords = null;

    /** @var resource */
    private $stream;
    private string $unsent = '';
    private string $unfinishedLine = '';
    private bool $staysAwake = false;
    private int|false $process;

    public function __construct(private bool $hasSpareCore)
    {
        $this->stream = fopen('php://fd/3', 'r+') ?: throw new Refusal('descriptor 3 is not open');
        $this->process = getmypid();
    }

    /** Keeps a line for the next `send`, so that both leave in one system call. */
    public function hold(string $line): void
    {
        $this->unsent .= "$line\n";
    }

    public function send(string ...$lines): void
    {
        foreach ($lines as $line) {
            $this->unsent .= "$line\n";
        }
        if ($this->unsent !== '') {
            [$bytes, $this->unsent] = [$this->unsent, ''];
            @fwrite($this->stream, $bytes);
        }
    }

    /** Sends what is held, and returns the next line: null if none comes in time, false at the end. */
    public function receive(float $seconds): string|false|null
    {
        $this->send();
        $end = hrtime(true) + self::AT_ONCE_NS;
        $line = null;
        while ($this->staysAwake && $line === null && hrtime(true) < $end) {
            $line = $this->read(0);
        }
        $line ??= $this->read($seconds);
        $this->staysAwake = $this->hasSpareCore && hrtime(true) < $end;
        return $line;
    }

    private function read(float $seconds): string|false|null
    {
        stream_set_timeout($this->stream, (int) $seconds, (int) (fmod($seconds, 1) * 1e6));
        $this->unfinishedLine .= @fgets($this->stream);
        if (!str_ends_with($this->unfinishedLine, "\n")) {
            return feof($this->stream) ? false : null;
        }
        [$line, $this->unfinishedLine] = [$this->unfinishedLine, ''];
        return $line;
    }

    /** @return array<string, mixed> */
    public function question(): array
    {
        return json_decode((string) fgets($this->stream), true, flags: JSON_THROW_ON_ERROR);
    }

    /** @return iterable<array<string, mixed>> the questions up to an empty line */
    public function rows(): iterable
    {
        stream_set_timeout($this->stream, -1);
        while (($line = fgets($this->stream)) !== false && $line !== "\n") {
            yield json_decode($line, true, flags: JSON_THROW_ON_ERROR | JSON_INVALID_UTF8_SUBSTITUTE);
        }
    }

    /**
     * Sends each row as a line of JSON, then an empty line, by which a whole reply is known.
     *
     * @param iterable<array<string, mixed>> $rows
     */
    public function reply(iterable $rows): int
    {
        stream_set_timeout($this->stream, -1);
        foreach ($rows as $row) {
            $this->send(json_encode($row, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR));
        }
        $this->send('');
        return 0;
    }

    /** For PHP's shutdown, which a fatal error and a job's own forks also go through. */
    public function sayLastWords(): void
    {
        if (getmypid() === $this->process) {
            ini_set('memory_limit', '-1');
            $this->lastWords ? $this->send(($this->lastWords)()) : $this->send();
        }
    }
}
