<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;
use Illuminate\Bus\Batch;
use Illuminate\Bus\BatchRepository;
use Illuminate\Database\QueryException;
use Illuminate\Foundation\Application;

/** The batches of `Bus::batch`, counted as core/store/flow/batches.h counts ours. */
final class Batches
{
    public function __construct(private Application $app)
    {
    }

    /** @return array{batches: list<array<string, mixed>>, cursor: ?string} the newest first */
    public function page(int $limit, ?string $cursor): array
    {
        $batches = array_values($this->ask(fn ($repository) => $repository->get($limit, $cursor)) ?? []);

        return ['batches' => array_map([self::class, 'row'], $batches), 'cursor' => $batches[$limit - 1]->id ?? null];
    }

    public function find(string $id): ?Batch
    {
        return $this->ask(fn ($repository) => $repository->find($id));
    }

    /** @return array{is_found: bool} */
    public function cancel(string $id, string $queue): array
    {
        $batch = $this->find($id);
        $isFound = $batch && self::queueOf($batch) === $queue;

        if ($isFound && !$batch->finished()) {
            $batch->cancel();
        }
        return ['is_found' => $isFound];
    }

    /**
     * Gives null in an application that has no table for batches, as one that makes none need not.
     *
     * @param Closure(BatchRepository): mixed $question
     */
    private function ask(Closure $question): mixed
    {
        try {
            return $question($this->app->make(BatchRepository::class));
        } catch (QueryException $problem) {
            $schema = $this->app->make('db')->connection(config('queue.batching.database'))->getSchemaBuilder();
            return $schema->hasTable(config('queue.batching.table', 'job_batches')) ? throw $problem : null;
        }
    }

    /**
     * Laravel counts a failed job as pending, and keeps it in `failedJobs` after a retry has succeeded.
     *
     * @return array<string, mixed>
     */
    private static function row(Batch $batch): array
    {
        $failed = count($batch->failedJobIds);
        $unfinished = max(0, $batch->pendingJobs - $failed);

        return [
            'id' => $batch->id,
            'queue' => self::queueOf($batch),
            'name' => (string) $batch->name,
            'state' => match (true) {
                $batch->cancelled() => $failed > 0 && !$batch->allowsFailures() ? 'failed' : 'cancelled',
                $unfinished > 0 => 'running',
                default => $failed > 0 ? 'failed' : 'done',
            },
            'total' => $batch->totalJobs,
            'pending' => $batch->cancelled() ? 0 : $unfinished,
            'cancelled' => $batch->cancelled() ? $unfinished : 0,
            'done' => $batch->totalJobs - $unfinished - $failed,
            'failed' => $failed,
            'created_ms' => $batch->createdAt->getTimestamp() * 1000,
            'ended_ms' => $batch->finishedAt ? $batch->finishedAt->getTimestamp() * 1000 : null,
        ];
    }

    private static function queueOf(Batch $batch): string
    {
        $connection = $batch->options['connection'] ?? config('queue.default');
        $queue = $batch->options['queue'] ?? config("queue.connections.$connection.queue") ?? 'default';

        return (string) ($queue->value ?? $queue);
    }
}
