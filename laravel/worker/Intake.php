<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Foundation\Application;
use Illuminate\Queue\RedisQueue;

/** Tells queue-work when PHP can start a job, and from which queues, and takes what it sends. */
final class Intake
{
    public bool $isClosed = false;

    private bool $isReady = false;
    /** @var list<string> */
    private array $skipped = [];
    /** A job that came after a wait, and so must let the worker check again that it may run. */
    private ?Job $arrival = null;

    public function __construct(private Application $app, private Channel $channel, private Checks $checks)
    {
        $channel->send('ready', 'wait');
    }

    /** @param list<string> $paused */
    public function take(RedisQueue $redis, array $paused, float $seconds): ?Job
    {
        $this->skip($paused);
        [$job, $this->arrival] = [$this->arrival, null];
        if ($job === null) {
            $this->setReady(true);
            $start = hrtime(true);
            $job = $this->receive($redis, $seconds);
            if ($job === null || hrtime(true) - $start > Checks::MOMENT_NS) {
                $this->checks->forget();
                $this->arrival = $job;
                return null;
            }
        }
        if (in_array($job->getQueue(), $paused, true)) {
            $this->giveBack($job);
            return null;
        }
        return $job;
    }

    /** @param list<string> $queues all that we work */
    public function standBy(RedisQueue $redis, array $queues, float $seconds): void
    {
        $this->skip($queues);
        $this->giveBack($this->arrival);
        $this->arrival = null;
        $this->giveBack($this->receive($redis, $seconds));
        $this->checks->forget();
    }

    /** It asks for the next job too, which comes while the loop goes round, unless that may be slow. */
    public function answer(string $line, bool $expectsDelay): void
    {
        $this->setReady(!$expectsDelay);
        $this->channel->send($line);
    }

    /** Sends what is held, and asks for nothing until the next `take`. */
    public function wait(): void
    {
        $this->setReady(false);
        $this->channel->send();
    }

    public function close(): void
    {
        $this->channel->hold('ready 0');
        $this->giveBack($this->arrival);
        $this->channel->send();
    }

    private function setReady(bool $isReady): void
    {
        if ($isReady !== $this->isReady) {
            $this->channel->hold($isReady ? 'ready' : 'wait');
        }
        $this->isReady = $isReady;
    }

    /** @param list<string> $queues */
    private function skip(array $queues): void
    {
        if ($queues !== $this->skipped) {
            $this->channel->hold('skip ' . implode(',', $queues));
        }
        $this->skipped = $queues;
    }

    private function receive(RedisQueue $redis, float $seconds): ?Job
    {
        $line = $this->channel->receive($seconds);

        $this->isClosed = $line === false;
        // An empty line confirms a deletion too late for the job that waited for it.
        return is_string($line) && $line !== "\n" ? new Job($this->app, $redis, $this->channel, $line) : null;
    }

    private function giveBack(?Job $job): void
    {
        if ($job !== null) {
            $this->channel->send("return $job->tag");
        }
    }
}
