<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Bus\BatchRepository;
use Illuminate\Contracts\Bus\Dispatcher as Bus;
use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Contracts\Queue\ShouldBeUnique;
use Illuminate\Contracts\Queue\ShouldBeUniqueUntilProcessing;
use Illuminate\Database\Eloquent\ModelNotFoundException;
use Illuminate\Foundation\Application;
use Illuminate\Queue\CallQueuedHandler;
use Illuminate\Queue\Events\JobProcessed;
use Illuminate\Queue\Events\JobProcessing;
use Illuminate\Queue\Jobs\RedisJob;
use Illuminate\Queue\ManuallyFailedException;
use Illuminate\Queue\RedisQueue;
use ReflectionClass;
use Throwable;

/** Frees the unique locks of jobs that were deleted from their queue, and takes them out of their batches. */
final class Cancellations
{
    private RedisQueue $redis;
    private ?string $problem = null;
    /** @var array<string, array{job: RedisJob, sizes: array<string, int>}> A member, and each one's length as a chain. */
    private array $batches = [];

    public function __construct(private Application $app, ?string $connection)
    {
        $this->redis = Location::queueOf($app, $connection ?? config('queue.default'));
    }

    /**
     * Goes on after a problem, and returns the first.
     *
     * @param iterable<array<string, mixed>> $rows of `queue` and `payload`
     * @return list<array{problem: string}>
     */
    public function settle(iterable $rows): array
    {
        foreach ($rows as $row) {
            $job = new RedisJob($this->app, $this->redis, $row['payload'], '', $this->redis->getConnectionName(), $row['queue']);
            $this->attempt(fn () => $this->settleJob($job));
        }
        foreach ($this->batches as $id => ['job' => $job, 'sizes' => $sizes]) {
            $this->attempt(fn () => $this->inContextOf($job, fn () => $this->leaveBatch((string) $id, $sizes)));
        }
        return $this->problem === null ? [] : [['problem' => $this->problem]];
    }

    private function attempt(callable $action): void
    {
        try {
            $action();
        } catch (Throwable $problem) {
            $this->app->make(ExceptionHandler::class)->report($problem);
            $this->problem ??= Bridge::summary($problem);
        }
    }

    /** Waking a job up loads its models, so most are judged by their bare properties. */
    private function settleJob(RedisJob $job): void
    {
        ['commandName' => $class, 'command' => $text] = $job->payload()['data'];
        $text = str_starts_with($text, 'O:') ? $text : $this->app->make('encrypter')->decrypt($text);
        $properties = (array) @unserialize($text, ['allowed_classes' => false]);

        if (is_string($batch = $properties['batchId'] ?? null)) {
            $this->batches[$batch]['job'] ??= $job;
            $this->batches[$batch]['sizes'][(string) $job->uuid()] = 1 + count($properties['chained'] ?? []);
        }
        // A job that has been tried gave such a lock up, and a later one may have it now.
        $mayHaveLetGo = $job->attempts() > 1 && empty($properties['uniqueLockOwner'])
            && (is_a($class, ShouldBeUniqueUntilProcessing::class, true) || !empty($properties['shouldBeUniqueUntilProcessing']));
        if (!$mayHaveLetGo && (is_a($class, ShouldBeUnique::class, true) || !empty($properties['shouldBeUnique']))) {
            $this->inContextOf($job, fn () => $this->freeUniqueLock($text));
        }
    }

    private function freeUniqueLock(string $command): void
    {
        $handler = new CallQueuedHandler($this->app->make(Bus::class), $this->app);

        try {
            (fn () => $this->ensureUniqueJobLockIsReleased(unserialize($command)))->call($handler);
        } catch (ModelNotFoundException $problem) {
            // From Laravel 11 on, the job's context names its lock.
            if (!(new ReflectionClass($handler))->hasMethod('ensureUniqueJobLockIsReleasedViaContext')) {
                throw $problem;
            }
            (fn () => $this->ensureUniqueJobLockIsReleasedViaContext())->call($handler);
        }
    }

    /**
     * All but one job leave the batch's total in one step. Laravel counts the last, and so runs the
     * callbacks: as failed, unless the batch allows failures, which would then never finish.
     *
     * @param array<string, int> $sizes
     */
    private function leaveBatch(string $id, array $sizes): void
    {
        $repository = $this->app->make(BatchRepository::class);
        $batch = $repository->find($id);
        $sizes = array_diff_key($sizes, array_flip($batch->failedJobIds ?? []));
        $count = $batch ? min(array_sum($sizes), $batch->pendingJobs - $batch->failedJobs) : 0;

        if (!$batch || $count <= 0) {
            return;
        }
        if ($count > 1) {
            $repository->incrementTotalJobs($id, 1 - $count);
            if ($batch->finished()) {
                $repository->markAsFinished($id);
            }
        }
        if ($batch->allowsFailures()) {
            unset($batch->options['then']);
            $batch->recordSuccessfulJob((string) array_key_last($sizes));
        } else {
            $batch->recordFailedJob((string) array_key_last($sizes), new ManuallyFailedException('The job was cancelled.'));
        }
    }

    /** Listeners choose the job's tenant and load its context. They see a job that was deleted before it ran. */
    private function inContextOf(RedisJob $job, callable $action): void
    {
        (fn () => $this->deleted = true)->call($job);
        $this->app->forgetScopedInstances();
        $this->app->make('events')->dispatch(new JobProcessing($job->getConnectionName(), $job));
        try {
            $action();
        } finally {
            $this->app->make('events')->dispatch(new JobProcessed($job->getConnectionName(), $job));
        }
    }
}
