<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Database\Query\Builder;
use Illuminate\Foundation\Application;
use Illuminate\Queue\Failed\DatabaseFailedJobProvider;
use Illuminate\Queue\Failed\DatabaseUuidFailedJobProvider;
use Illuminate\Queue\Failed\FailedJobProviderInterface;
use Illuminate\Queue\MaxAttemptsExceededException;
use Illuminate\Queue\TimeoutExceededException;
use Illuminate\Support\Str;
use ReflectionMethod;
use RuntimeException;
use Throwable;

/** The application's own store of failed jobs. */
final class FailedJobs
{
    private FailedJobProviderInterface $store;

    public function __construct(private Application $app)
    {
        $this->store = $app->make('queue.failer');
    }

    /** Of the class that a stock worker would use for a job that it lost, but with the real cause. */
    public static function exceptionFor(Job $job): Throwable
    {
        $message = "{$job->resolveName()} failed: $job->reason";
        $exception = str_starts_with((string) $job->reason, 'timed out') && class_exists(TimeoutExceededException::class)
            ? new TimeoutExceededException($message)
            : new MaxAttemptsExceededException($message);

        if (property_exists($exception, 'job')) {
            $exception->job = $job;
        }
        return $exception;
    }

    /** A job that both fails and is released can fail again, and a table then refuses its second record. */
    public function log(Job $job, Throwable $cause): void
    {
        try {
            $this->store->log($job->getConnectionName(), $job->getQueue(), Payload::dueAt($job->getRawBody(), null), $cause);
        } catch (Throwable $problem) {
            if (rescue(fn () => $job->uuid() && $this->find($job->uuid()), false, report: false)) {
                $job->noteLogged();
            }
            throw $problem;
        }
        $job->noteLogged();
    }

    /** An earlier try may have got as far as writing the record. */
    public function logWithoutHooks(Job $job): void
    {
        $cause = new RuntimeException(substr((string) $job->reason, strlen(Job::NOT_LOGGED)));
        $uuid = $job->uuid();
        $body = $uuid ? $job->getRawBody() : substr_replace(rtrim($job->getRawBody()), ',"uuid":"' . Str::uuid() . '"', -1, 0);

        try {
            if (!$uuid || !$this->find($uuid)) {
                $this->store->log($job->getConnectionName(), $job->getQueue(), Payload::dueAt($body, null), $cause);
            }
            $job->isLogged = true;
        } catch (Throwable $problem) {
            $job->reason = Bridge::summary($problem);
            $this->app->make(ExceptionHandler::class)->report($problem);
        }
    }

    /** Removes the record that carries the lease under which the job succeeded after all. */
    public function forgetDone(Job $job): void
    {
        $lease = substr((string) $job->reason, strlen(Job::DONE_LATE));

        try {
            foreach ($this->mentioning($job, Str::after($lease, '/')) as $record) {
                $record = (object) $record;
                if (self::carries($record->payload, $lease) && $this->store->forget($record->id)) {
                    $job->noteForgotten();
                    return;
                }
            }
        } catch (Throwable $problem) {
            $this->app->make(ExceptionHandler::class)->report($problem);
        }
    }

    /** @return iterable<mixed> records, among which are any of the job's whose payload has the text */
    private function mentioning(Job $job, string $text): iterable
    {
        $table = $this->table();
        if ($table === null) {
            return $this->store->all();
        }
        return $this->idColumn() === 'uuid' && $job->uuid()
            ? $this->named([$job->uuid()])
            : $this->named($table->where('payload', 'like', "%$text%")->pluck($this->idColumn())->map(fn ($id) => (string) $id)->all());
    }

    private static function carries(string $payload, string $lease): bool
    {
        return in_array($lease, [...Payload::deadLeases($payload), json_decode($payload, true)['lease'] ?? null], true);
    }

    /** The store's own `all` reads every record at once, so a table is read directly. */
    public function table(): ?Builder
    {
        $isTable = in_array($this->store::class, [DatabaseFailedJobProvider::class, DatabaseUuidFailedJobProvider::class], true);
        return $isTable ? (new ReflectionMethod($this->store, 'getTable'))->getClosure($this->store)() : null;
    }

    /** The column of the table by which the store names its records. */
    public function idColumn(): string
    {
        return $this->store instanceof DatabaseUuidFailedJobProvider ? 'uuid' : 'id';
    }

    /**
     * @param array<string> $ids
     * @return iterable<mixed>
     */
    public function named(array $ids): iterable
    {
        foreach (array_unique($ids) as $id) {
            if ($record = $this->find($id)) {
                yield $record;
            }
        }
    }

    /** A store that numbers its records would take "3f2b…" for 3, or stop at it. */
    private function find(string $id): mixed
    {
        return config('queue.failed.driver') !== 'database' || ctype_digit($id) ? $this->store->find($id) : null;
    }
}
