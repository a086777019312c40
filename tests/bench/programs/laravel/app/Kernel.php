<?php

declare(strict_types=1);

namespace App;

use Illuminate\Console\Scheduling\Schedule;

final class Kernel extends \Illuminate\Foundation\Console\Kernel
{
    protected function schedule(Schedule $schedule): void
    {
        for ($number = 1; $number <= (int) getenv('EVENTS'); $number++) {
            $last = $schedule->job(new ScheduledJob($number));
        }
        ($last ?? null)?->before(fn () => file_put_contents((string) getenv('LAST_START'), hrtime(true)));
    }

    protected function commands(): void
    {
        $this->command('push {ref} {data}', function (string $ref, string $data): void {
            dispatch(new CountingJob($ref, $data));
        });
    }
}
