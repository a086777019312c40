<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Contracts\Bus\Dispatcher as Bus;
use Illuminate\Foundation\Application;
use Illuminate\Queue\CallQueuedHandler;
use Illuminate\Queue\Console\WorkCommand as StockCommand;
use Illuminate\Queue\Events\JobFailed;
use Illuminate\Queue\WorkerOptions;

/** `queue:work`, on our worker, and silent: queue-work writes the log. */
final class WorkCommand extends StockCommand
{
    public static function create(Application $app, Channel $channel, bool $isExporter): self
    {
        $worker = new Worker($app, $channel, $isExporter);

        $app->instance('queue.worker', $worker);
        // The same handler as the container would build, without its reflection for every job.
        if (!isset($app->contextual[CallQueuedHandler::class])) {
            $app->bindIf(CallQueuedHandler::class, fn ($app) => new CallQueuedHandler($app->make(Bus::class), $app));
        }
        return new self($worker, $app->make('cache.store'));
    }

    /** Only Laravel 13 reads a percentage of PHP's memory_limit by itself. */
    protected function gatherWorkerOptions(): WorkerOptions
    {
        $options = parent::gatherWorkerOptions();

        if (str_ends_with((string) $options->memory, '%')) {
            // As ini_parse_quantity does, which needs PHP 8.2.
            $text = strtolower((string) ini_get('memory_limit'));
            $limit = (int) $text * (['k' => 1 << 10, 'm' => 1 << 20, 'g' => 1 << 30][substr($text, -1)] ?? 1);
            $options->memory = $limit > 0 ? (int) ceil($limit / 2 ** 20 * (float) $options->memory / 100) : PHP_INT_MAX;
        }
        return $options;
    }

    /** Stock listens for more, but only to print it. */
    protected function listenForEvents(): void
    {
        $this->laravel->make('events')->listen(JobFailed::class, function (JobFailed $event): void {
            if ($event->job instanceof Job && $this->worker instanceof Worker) {
                $this->worker->logFailure($event->job, $event->exception);
            } else {
                $this->logFailedJob($event);
            }
        });
    }

    protected function writeQueueStatus(mixed ...$arguments): void
    {
    }

    protected function writeStopReason(mixed ...$arguments): void
    {
    }

    /** Which also keeps it from announcing itself. */
    protected function outputUsingJson(): bool
    {
        return true;
    }
}
