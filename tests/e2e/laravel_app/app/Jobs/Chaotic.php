<?php

declare(strict_types=1);

namespace App\Jobs;

use Illuminate\Contracts\Queue\Job;
use RuntimeException;

/** What tests/chaos/resident.py does, as a string job. It leaves a process for its guard to end. */
final class Chaotic
{
    public function handle(Job $job, array $data): void
    {
        $steps = explode(' ', $data['steps']);
        $step = $steps[$job->attempts() - 1] ?? end($steps);

        $this->note('start', $job, $data['number']);
        if ($step === 'hang') {
            exec('setsid sleep 600 >/dev/null 2>&1 &');
        }
        usleep((int) (1e6 * ($step === 'hang' ? 600 : $data['seconds'])));
        $this->note($step, $job, $data['number']);
        $step === 'done' ? $job->delete() : throw new RuntimeException('as planned');
    }

    private function note(string $event, Job $job, int $number): void
    {
        $words = [
            $event, $job->uuid(), $job->attempts(), getmypid(), sprintf('%.6F', microtime(true)),
            posix_getppid(), getenv('CHAOS_WORKER'), $number,
        ];
        file_put_contents(getenv('LEDGER'), '[' . implode(' ', $words) . "]\n", FILE_APPEND);
    }
}
