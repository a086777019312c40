<?php

declare(strict_types=1);

namespace App\Drawn;

use App\Ledger;
use App\Story;
use Illuminate\Console\Command;
use Illuminate\Support\Facades\Bus;
use Throwable;

final class PushCases extends Command
{
    protected $signature = 'cases:push';
    protected $description = 'Push the jobs in cases.json';

    public function handle(): void
    {
        foreach (json_decode(file_get_contents(base_path('cases.json')), true) as $label => $case) {
            $jobs = array_map($this->job(...), $case['jobs']);
            match ($case['shape']) {
                'alone' => array_map(fn ($job) => dispatch($job) && true, $jobs),
                'chain' => $this->chain($label, $jobs),
                'batch' => $this->batch($label, $jobs, $case['allowsFailures']),
                'chain in a batch' => $this->batch($label, [$jobs], $case['allowsFailures']),
            };
        }
    }

    /** @param array<string, mixed> $properties */
    private function job(array $properties): Job
    {
        $class = __NAMESPACE__ . '\\' . $properties['class'];
        unset($properties['class']);
        if (isset($properties['retryUntil'])) {
            $properties['retryUntil'] += time();
        }
        Middleware::hold($job = new $class($properties));
        return $job;
    }

    /** @param list<Job> $jobs */
    private function chain(string $label, array $jobs): void
    {
        Bus::chain($jobs)
            ->catch(static fn (?Throwable $cause) => Ledger::note('catch', $label, 0, Story::describe($cause)))
            ->dispatch();
    }

    /** @param list<Job|list<Job>> $jobs */
    private function batch(string $label, array $jobs, bool $allowsFailures): void
    {
        Bus::batch($jobs)->name($label)->allowFailures($allowsFailures)
            ->then(static fn ($batch) => Ledger::note('then', $label, 0, $batch->processedJobs()))
            ->catch(static fn ($batch, ?Throwable $cause) => Ledger::note('catch', $label, 0, Story::describe($cause)))
            ->finally(static fn ($batch) => Ledger::note('finally', $label, 0, $batch->failedJobs))
            ->dispatch();
    }
}
