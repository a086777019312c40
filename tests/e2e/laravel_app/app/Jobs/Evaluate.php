<?php

declare(strict_types=1);

namespace App\Jobs;

use App\Ledger;
use Illuminate\Contracts\Queue\Job;

/** A string job that runs the test's own PHP, and notes what that returns. */
final class Evaluate
{
    public function handle(Job $job, array $data): void
    {
        Ledger::note('php-start', $job->uuid(), $job->attempts(), base_path());
        Ledger::note('php-done', $job->uuid(), $job->attempts(), eval($data['php']));
        $job->delete();
    }
}
