<?php

declare(strict_types=1);

namespace App\Console;

use App\Drawn\HoldEvents;
use App\Drawn\Note;
use App\Drawn\PushCases;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Foundation\Console\Kernel as ConsoleKernel;

final class Kernel extends ConsoleKernel
{
    protected $commands = [PushJobs::class, PushVariety::class, PushCases::class, HoldEvents::class, Note::class];

    protected function schedule(Schedule $schedule): void
    {
        if (is_file(base_path('schedule.php'))) {
            require base_path('schedule.php');
        }
    }
}
