<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Container\Container;
use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Contracts\Queue\Interruptible;
use Illuminate\Queue\CallQueuedHandler;
use Illuminate\Queue\Events\JobAttempted;
use Illuminate\Queue\Events\JobProcessed;
use Illuminate\Queue\Jobs\RedisJob;
use Illuminate\Queue\ManuallyFailedException;
use Illuminate\Queue\RedisQueue;
use Illuminate\Support\Defer\DeferredCallbackCollection;
use Laravel\Horizon;
use Throwable;

/** A job that queue-work holds. What would change Redis becomes our answer: see worker/laravel/bridge.h. */
final class Job extends RedisJob
{
    /** Starts the reason of a failure whose hooks have had their turn. */
    public const NOT_LOGGED = 'not logged yet: ';
    /** In place of a reason, before the lease under which a job that was taken for lost succeeded. */
    public const DONE_LATE = 'done late under the lease ';
    /** In place of a reason, for a job whose dead attempt held locks. */
    public const LEFT_LOCKS = 'left locks';
    /** Then Redis is away, and the job goes on, as any does: it must not time out with its work undone. */
    private const DELETION_TIMEOUT_SECONDS = 5;
    private const TAG_VARIABLE = 'QUEUE_WORK_JOB_TAG';
    private const PAYLOAD_MEMBER = ',"payload":';

    public int $tag;
    /** Names this attempt. It is empty for a job that is not to be run. */
    public string $lease;
    public int $startedAt;
    /** For a job that has already failed, out of PHP's sight: why. */
    public ?string $reason;
    public bool $isSuspendable;
    public bool $isLogged = false;
    /** What ended this attempt, if that was not the job's own wish. */
    public string $trouble = '';
    /** When it times out, by `hrtime`. */
    public float $deadlineNs = INF;

    private int $attempt;
    private ?Throwable $failure = null;
    /** How the answer starts, if queue-work is to bring it back. */
    private ?string $comeback = null;
    /** Whether queue-work has been told to remove it from Redis. */
    private bool $isLetGo = false;
    /** @var array<string, mixed> */
    private array $members;

    public function __construct(Container $app, RedisQueue $redis, private Channel $channel, string $line)
    {
        $start = (int) strpos($line, self::PAYLOAD_MEMBER);
        $head = json_decode(substr($line, 0, $start) . '}', flags: JSON_THROW_ON_ERROR);
        $body = substr($line, $start + strlen(self::PAYLOAD_MEMBER), -strlen("}\n"));

        $this->tag = $head->tag;
        $this->lease = $head->lease ?? '';
        $this->startedAt = time();
        $this->attempt = $head->attempt;
        $this->isSuspendable = isset($head->suspendable);
        $this->reason = $head->failure ?? null;
        $this->members = (array) json_decode($body, true, 513);
        parent::__construct($app, $redis, $body, '', $redis->getConnectionName(), $head->queue);
    }

    /** @return array<string, mixed> */
    public function payload(): array
    {
        return $this->members;
    }

    /** The payload's own count is one higher in a job from Laravel 5.1 to 5.3. */
    public function attempts(): int
    {
        return $this->attempt;
    }

    public function getReservedJob(): string
    {
        return (string) json_encode(array_replace($this->members, ['attempts' => parent::attempts()]));
    }

    /** The seconds after its start at which a stock worker's job comes back, unless it is deleted. */
    public function retryAfter(): int
    {
        return (int) (config("queue.connections.$this->connectionName.retry_after") ?? 60);
    }

    /** @return list<string> */
    public function deadLeases(): array
    {
        return isset($this->members['lease']) ? Payload::deadLeases($this->getRawBody()) : [];
    }

    /** From now on it must not run beside another attempt, which would take its locks for left. */
    public function noteLocked(bool $canBeFreed): void
    {
        $seconds = $canBeFreed ? 0 : max(0, $this->startedAt + $this->retryAfter() - time());

        $this->channel->send("locked $this->tag $seconds");
        if (!$this->isSuspendable) {
            $this->isSuspendable = true;
            self::prepareForSuspension();
        }
    }

    public function noteUnlocked(): void
    {
        $this->channel->send("unlocked $this->tag");
    }

    /** A suspension must neither use up the job's time nor, as it ends, cut a `sleep` short. */
    public static function prepareForSuspension(): void
    {
        if (extension_loaded('pcntl')) {
            pcntl_alarm(0);
            pcntl_signal(SIGCONT, SIG_IGN); // For SIG_DFL, PHP installs a handler of its own.
        }
    }

    /** Symfony's Process passes on only what `$_SERVER` has too. */
    public function markItsProcesses(): void
    {
        if (function_exists('putenv')) {
            putenv(self::TAG_VARIABLE . '=' . $_SERVER[self::TAG_VARIABLE] = (string) $this->tag);
        }
    }

    public function outliveTimeout(): void
    {
        $this->deadlineNs = INF;
        $this->channel->send("untimed $this->tag");
    }

    public function noteReserved(): void
    {
        if ($this->redis instanceof Horizon\RedisQueue) {
            // queue-work moves due jobs without PHP, so this is the first moment at which we can tell.
            if ($this->attempt > 1 || !empty($this->members['delay'])) {
                $this->tellHorizon(new Horizon\Events\JobsMigrated([$this->getRawBody()]));
            }
            $this->tellHorizon(new Horizon\Events\JobReserved($this->getReservedJob()));
        }
    }

    /** TERM would cut any job's `sleep` short, so only one that is written for it gets it. */
    public function askForInterruption(): void
    {
        $class = $this->members['data']['commandName'] ?? null;
        if (is_string($class) && is_a($class, Interruptible::class, true)) { // @phpstan-ignore class.notFound (Laravel 13)
            $this->channel->send("interrupt $this->tag");
        }
    }

    public function fire(): void
    {
        if ($this->isOnlyMatchedByWildcard()) {
            $this->fail(new Refusal("PHP does not run \"{$this->getName()}\", as the API's --accept did not spell out"
                . ' each name in its request'));
        } else {
            parent::fire();
        }
    }

    public function delete(): void
    {
        $this->deleted = true;
        $caller = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS, 2)[1]['class'] ?? null;
        if ($caller !== CallQueuedHandler::class) {
            $this->leaveWill();
            $this->awaitDeletion();
        } elseif ($this->hasCodeToFollow()) {
            $this->leaveWill();
        }
        if ($this->redis instanceof Horizon\RedisQueue) {
            $this->tellHorizon(new Horizon\Events\JobDeleted($this, $this->getReservedJob()));
        }
    }

    /** @param \DateTimeInterface|\DateInterval|int $delay */
    public function release($delay = 0): void
    {
        $seconds = max(0, (int) $this->secondsUntil($delay));
        if ($this->isLetGo) {
            parent::release($seconds);
            return;
        }
        $this->released = true;
        $this->comeback = $this->comebackIn($seconds);
        $this->leaveWill();
        if ($this->redis instanceof Horizon\RedisQueue) {
            $this->tellHorizon(new Horizon\Events\JobReleased($this->getReservedJob(), $seconds));
        }
    }

    /** @param ?Throwable $e */
    public function fail($e = null): void
    {
        if (!$this->deleted) {
            $this->failure = $e ?? new ManuallyFailedException();
        }
        parent::fail($e);
    }

    public function noteLogged(): void
    {
        $this->isLogged = true;
        $this->leaveWill();
    }

    public function noteForgotten(): void
    {
        $this->reason = null;
        $this->deleted = true;
    }

    /** The answer, if the job has been deleted, released or failed. */
    public function answer(): ?string
    {
        $why = $this->failure ? Bridge::summary($this->failure) : $this->reason;

        return match (true) {
            $why !== null && !$this->isLogged => "fail $this->tag " . self::NOT_LOGGED . $why,
            $this->comeback !== null => "$this->comeback $this->trouble",
            $why !== null => "logged $this->tag $why",
            $this->deleted => "done $this->tag",
            default => null,
        };
    }

    public function answerAgainIn(int $seconds): string
    {
        return "{$this->comebackIn($seconds)} $this->trouble";
    }

    /** @param ?Throwable $e */
    protected function failed($e): void
    {
        if (!$this->isOnlyMatchedByWildcard()) {
            parent::failed($e);
        }
    }

    /** Laravel takes any word for a class or an alias. No wildcard matches a name with \ or @. */
    private function isOnlyMatchedByWildcard(): bool
    {
        return isset($this->members['byWildcard']) && strpbrk($this->getName(), '\\@') === false;
    }

    /** Once there is trouble, it is Laravel's worker that names the delay. */
    private function comebackIn(int $seconds): string
    {
        return ($this->trouble === '' ? 'again' : 'backoff') . " $this->tag $seconds";
    }

    /**
     * Whether any of the application's code, in which PHP could die, runs between the handler's own
     * `delete` and the answer. If none does, a second line would only slow short jobs down.
     */
    private function hasCodeToFollow(): bool
    {
        /** @var \Illuminate\Events\Dispatcher $events */
        $events = $this->container->make('events');

        if (
            $this->redis instanceof Horizon\RedisQueue || $events->hasListeners(JobProcessed::class)
            || method_exists($this->members['data']['commandName'] ?? '', '__destruct')
        ) {
            return true;
        }
        if (!$this->container->bound(DeferredCallbackCollection::class)) {
            return $events->hasListeners(JobAttempted::class);
        }
        // Laravel's own listener runs the deferred callbacks.
        return count($events->getRawListeners()[JobAttempted::class] ?? []) > 1
            || $events->hasWildcardListeners(JobAttempted::class)
            || count($this->container->make(DeferredCallbackCollection::class)) > 0;
    }

    private function leaveWill(): void
    {
        $answer = (string) $this->answer();

        $this->isLetGo = str_starts_with($answer, 'done') || str_starts_with($answer, 'logged');
        $this->channel->send("will $answer");
    }

    /**
     * An object job deletes itself so that what it does next never happens twice. Every string job
     * must delete itself, usually as its last act, so those are spared the wait.
     */
    private function awaitDeletion(): void
    {
        if ($this->isLetGo && $this->getName() === CallQueuedHandler::class . '@call') {
            $this->channel->send("confirm $this->tag");
            $secondsLeft = max(0, $this->deadlineNs - hrtime(true)) / 1e9;
            if ($this->channel->receive(min(self::DELETION_TIMEOUT_SECONDS, $secondsLeft / 2)) === false) {
                throw new Refusal('queue-work ended before the job was deleted');
            }
        }
    }

    private function tellHorizon(Horizon\Events\RedisEvent|Horizon\Events\JobsMigrated $event): void
    {
        $this->container->make(Dispatcher::class)
            ->dispatch($event->connection($this->connectionName)->queue($this->queue));
    }
}
