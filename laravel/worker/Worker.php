<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;
use Illuminate\Contracts\Queue\Interruptible;
use Illuminate\Foundation\Application;
use Illuminate\Queue\Events\Looping;
use Illuminate\Queue\RedisQueue;
use Illuminate\Queue\Worker as StockWorker;
use Illuminate\Queue\WorkerOptions;
use ReflectionClass;
use Throwable;

/**
 * Laravel's own loop, events and rules, with jobs that come from queue-work. An exporter gets only
 * jobs that have failed out of PHP's sight. Parameters that vary by version are passed on unseen.
 */
final class Worker extends StockWorker
{
    private const FATAL_ERRORS = E_ERROR | E_CORE_ERROR | E_COMPILE_ERROR | E_PARSE;

    private Checks $checks;
    private Intake $intake;
    private LeftLocks $leftLocks;
    private LogFiles $logFiles;
    private Transactions $transactions;
    private RedisQueue $redis;
    private WorkerOptions $flags;
    /** @var list<string> */
    private array $queueNames;
    private ?Job $jobInHand = null;
    private bool $hasRunJob = false;
    private bool $isLoopWatched = false;
    private bool $canInterrupt;

    public function __construct(private Application $app, private Channel $channel, private bool $isExporter)
    {
        $stock = $app->make('queue.worker');
        if ($stock::class !== StockWorker::class) {
            throw new Refusal('the application has a queue worker of its own, ' . $stock::class
                . ': remove its binding of queue.worker, or stay with `artisan queue:work`');
        }
        // The cache may be slow or away, and a job that has ended must not wait for it.
        $this->checks = new Checks($stock->events, fn () => $this->intake->wait());
        $this->logFiles = new LogFiles($app->make('log'));
        $this->transactions = new Transactions($app);
        $askIfDown = Closure::fromCallable($stock->isDownForMaintenance);
        $isDown = fn () => $this->checks->recent('down', $askIfDown);
        parent::__construct($stock->manager, $stock->events, $stock->exceptions, $isDown, $stock->resetScope);
        $this->canInterrupt = $this->supportsAsyncSignals() && interface_exists(Interruptible::class);
        $channel->lastWords = fn () => $this->lastWords();
    }

    public function daemon($connectionName, $queue, WorkerOptions $options): int
    {
        if (isset(self::$popCallbacks[$this->name])) {
            throw new Refusal("the application chooses the jobs of the worker \"$this->name\" with "
                . 'Worker::popUsing: give another --name, and order the queues with --queue or --weights');
        }
        $this->redis = Location::queueOf($this->app, $connectionName);
        $this->queueNames = explode(',', $queue);
        $this->flags = $options;
        $this->leftLocks = new LeftLocks($this->redis);
        $this->intake = new Intake($this->app, $this->channel, $this->checks);
        return parent::daemon($connectionName, $queue, $options);
    }

    /** A record that is written inside the job's transaction would be rolled back with it. */
    public function logFailure(Job $job, Throwable $cause): void
    {
        $log = fn () => (new FailedJobs($this->app))->log($job, $cause);
        $this->transactions->areOpen() ? $this->transactions->afterwards($log) : $log();
    }

    /** Only a job can be to blame. A PHP that is over the limit from the start still runs one, as stock's does. */
    public function memoryExceeded($memoryLimit): bool
    {
        if (!$this->hasRunJob || $this->isExporter || (float) $memoryLimit <= 0 || !parent::memoryExceeded($memoryLimit)) {
            return false;
        }
        $megabytes = memory_get_usage(true) >> 20;
        fwrite(STDERR, "replacing PHP: its memory reached $megabytes MB, and --memory is $memoryLimit\n");
        return true;
    }

    /** The intake has done the waiting. */
    public function sleep($seconds): void
    {
    }

    public function stop($status = 0, mixed ...$details): int
    {
        $this->intake->close();
        return parent::stop($status, ...$details);
    }

    /** After a timeout. The job stays ours until its processes are gone. */
    public function kill($status = 0, mixed ...$details): void
    {
        if ($job = $this->jobInHand) {
            $this->transactions->rollBack();
            $job->trouble = "timed out after {$this->timeoutForJob($job, $this->flags)}s";
            $answer = $job->answer() ?? $job->answerAgainIn($this->calculateBackoff($job, $this->flags));
            $this->channel->send("will $answer");
        }
        parent::kill($status, ...$details);
    }

    protected function daemonShouldRun(WorkerOptions $options, $connectionName, $queue): bool
    {
        if ($this->isExporter || parent::daemonShouldRun($options, $connectionName, $queue)) {
            return true;
        }
        $this->intake->standBy($this->redis, $this->queueNames, (float) $options->sleep);
        $this->shouldQuit = $this->shouldQuit || $this->intake->isClosed;
        return false;
    }

    protected function getNextJob($connection, $queue): ?Job
    {
        $name = $this->redis->getConnectionName();

        try {
            $this->callIfThere('raiseBeforeJobPopEvent', $name, $queue);
            $paused = $this->isExporter ? [] : $this->findPaused($name);
            // What need not wait for the job is done while it is on its way.
            $this->logFiles->close();
            $this->isLoopWatched = $this->events->hasListeners(Looping::class);
            $this->jobInHand = $this->intake->take($this->redis, $paused, (float) $this->flags->sleep);
            $this->shouldQuit = $this->shouldQuit || $this->intake->isClosed;
            if ($this->jobInHand) {
                $this->jobInHand->noteReserved();
                $this->callIfThere('raiseAfterJobPopEvent', $name, $this->jobInHand);
            }
        } catch (Throwable $problem) {
            $this->exceptions->report($problem);
            $this->stopWorkerIfLostConnection($problem);
            $this->answer();
            $this->intake->standBy($this->redis, $this->queueNames, 1);
            $this->shouldQuit = $this->shouldQuit || $this->intake->isClosed;
        }
        return $this->jobInHand;
    }

    protected function runJob($job, $connectionName, WorkerOptions $options): void
    {
        assert($job instanceof Job);
        $job->markItsProcesses();
        if ($job->reason === Job::LEFT_LOCKS) {
            $this->leftLocks->free($job, isInContext: false);
            $job->noteForgotten();
        } elseif (str_starts_with((string) $job->reason, Job::NOT_LOGGED)) {
            $this->leftLocks->free($job, isInContext: false);
            (new FailedJobs($this->app))->logWithoutHooks($job);
        } elseif (str_starts_with((string) $job->reason, Job::DONE_LATE)) {
            (new FailedJobs($this->app))->forgetDone($job);
        } elseif (!$this->isExporter && $seconds = $this->leftLocks->secondsToWait($job)) {
            $this->answer("release $job->tag $seconds");
        } else {
            Locks::$current = $this->isExporter ? null : new Locks($job, $this->leftLocks, $this->transactions);
            parent::runJob($job, $connectionName, $options);
            if ($this->transactions->rollBack()) {
                fwrite(STDERR, "the job left a database transaction open, so it was rolled back\n");
            }
            Locks::$current?->close();
            Locks::$current = null;
            $this->hasRunJob = true;
        }
        $this->answer();
    }

    protected function raiseBeforeJobEvent($connectionName, $job): void
    {
        parent::raiseBeforeJobEvent($connectionName, $job);
        if ($job instanceof Job) {
            $this->leftLocks->free($job, isInContext: true);
        }
    }

    /** What the hooks of a failure write must not be lost with what the job had begun. */
    protected function failJob($job, Throwable $e): void
    {
        $this->transactions->rollBack();
        parent::failJob($job, $e);
    }

    /** Laravel calls this at a timeout only. Without `$killOnTimeout` it then throws into the job. */
    protected function markJobAsFailedIfItShouldFailOnTimeout($connectionName, $job, Throwable $e): void
    {
        if ($job instanceof Job && !(new ReflectionClass(StockWorker::class))->getStaticPropertyValue('killOnTimeout', true)) {
            $job->outliveTimeout();
        }
        parent::markJobAsFailedIfItShouldFailOnTimeout($connectionName, $job, $e);
    }

    protected function markJobAsFailedIfAlreadyExceedsMaxAttempts($connectionName, $job, $maxTries): void
    {
        if ($job instanceof Job && $job->reason !== null) {
            $this->failJob($job, $cause = FailedJobs::exceptionFor($job));
            throw $cause;
        }
        parent::markJobAsFailedIfAlreadyExceedsMaxAttempts($connectionName, $job, $maxTries);
        if ($this->canInterrupt && $job instanceof Job) {
            $job->askForInterruption();
        }
    }

    protected function handleJobException($connectionName, $job, WorkerOptions $options, Throwable $e): void
    {
        if ($job instanceof Job) {
            $job->trouble = Bridge::summary($e);
        }
        $this->transactions->rollBack();
        parent::handleJobException($connectionName, $job, $options, $e);
    }

    protected function registerTimeoutHandler(mixed ...$arguments): void
    {
        parent::registerTimeoutHandler(...$arguments);
        if ($this->jobInHand?->isSuspendable) {
            Job::prepareForSuspension();
        }
    }

    /** Laravel asks as it sets PHP's alarm, which counts whole seconds. */
    protected function timeoutForJob($job, WorkerOptions $options): int
    {
        $seconds = $this->isExporter ? 0 : (int) ceil((float) parent::timeoutForJob($job, $options));
        if ($job instanceof Job && $seconds > 0) {
            $job->deadlineNs = min($job->deadlineNs, hrtime(true) + $seconds * 1e9);
        }
        return $seconds;
    }

    protected function getTimestampOfLastQueueRestart(): mixed
    {
        if ($atBoot = Template::takeRestartAtBoot()) {
            return $this->leaveIfOld($atBoot[0]);
        }
        return $this->isExporter
            ? null
            : $this->checks->recent('restart', fn () => $this->leaveIfOld(parent::getTimestampOfLastQueueRestart()));
    }

    /** Even a PHP that booted after the restart must take no job in an old release. Returns its argument. */
    private function leaveIfOld(mixed $lastRestart): mixed
    {
        if (!$this->isExporter && Release::isOld(fn () => $lastRestart)) {
            $this->paused = $this->shouldQuit = true;
            $this->channel->send('restart');
        }
        return $lastRestart;
    }

    /** @return list<string> */
    private function findPaused(string $connection): array
    {
        if (!method_exists($this->manager, 'isPaused')) {
            return [];
        }
        $paused = $this->checks->recent('paused', fn () =>
            $this->callIfThere('getPausedQueues', $connection, $this->queueNames)
            ?? array_filter($this->queueNames, fn ($name) => $this->callIfThere('queuePaused', $connection, $name)));

        $this->callIfThere('raisePausedQueueEvents', $connection, $paused);
        return array_values($paused);
    }

    private function callIfThere(string $method, mixed ...$arguments): mixed
    {
        return method_exists($this, $method) ? $this->$method(...$arguments) : null;
    }

    /** A job that nothing has deleted comes back when a stock worker's reservation would end. */
    private function answer(?string $answer = null): void
    {
        if ($job = $this->jobInHand) {
            $answer ??= $job->answer() ?? $job->answerAgainIn($job->retryAfter());
            $this->jobInHand = null;
            if ($job->isSuspendable && $this->supportsAsyncSignals()) {
                pcntl_signal(SIGALRM, SIG_IGN); // The worker's may be on its way.
            }
            $this->intake->answer($answer, $this->shouldQuit || $this->isLoopWatched || !$this->checks->areRecent());
        }
    }

    private function lastWords(): string
    {
        $job = $this->jobInHand;
        $error = error_get_last();
        $answer = $job?->answer();

        if ($job && !$answer && $error && $error['type'] & self::FATAL_ERRORS) {
            $cause = new Refusal("PHP fatal error: {$error['message']} in {$error['file']}:{$error['line']}");
            $answer = "error $job->tag " . Bridge::summary($cause);
        }
        return $answer ? "will $answer" : '';
    }
}
