<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Application;
use Illuminate\Queue\Events\JobRetryRequested;
use Throwable;

/** Retries and deletes the application's failed jobs. Each answers with the `count` of those that it did. */
final class FailedActions
{
    private FailedJobs $jobs;

    public function __construct(private Application $app)
    {
        $this->jobs = new FailedJobs($app);
        $app->make('events')->listen(JobRetryRequested::class, function (JobRetryRequested $event): void {
            $event->job->payload = Payload::dueAt($event->job->payload, microtime(true));
        });
    }

    /**
     * `queue:retry` throws for a job whose model has been deleted, and that must not hold back the rest.
     *
     * @param list<string> $ids
     * @return array{count: int, problems: list<string>}
     */
    public function retry(array $ids): array
    {
        $answer = ['count' => 0, 'problems' => []];

        foreach ($this->jobs->named($ids) as $record) {
            $id = (string) ((object) $record)->id;
            try {
                $this->app->make(Kernel::class)->call('queue:retry', ['id' => [$id]]);
                $answer['count']++;
            } catch (Throwable $problem) {
                $answer['problems'][] = "$id: " . Bridge::summary($problem);
            }
        }
        return $answer;
    }

    /**
     * @param list<string> $ids of records that have been read
     * @return array{count: int}
     */
    public function forget(array $ids): array
    {
        $store = $this->app->make('queue.failer');

        return [
            'count' => $this->jobs->table()?->whereIn($this->jobs->idColumn(), $ids)->delete()
                ?? count(array_filter($ids, fn ($id) => $store->forget($id))),
        ];
    }
}
