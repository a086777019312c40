<?php

declare(strict_types=1);

namespace App\Drawn;

use Illuminate\Console\Command;
use Illuminate\Console\Scheduling\Schedule;

final class HoldEvents extends Command
{
    protected $signature = 'cases:hold';
    protected $description = "Take the locks that another host's schedule:run holds, and print each event's mutex";

    public function handle(Schedule $schedule): void
    {
        foreach ($schedule->events() as $event) {
            ['label' => $label, 'held' => $held] = Events::$drawn[$event];
            match ($held) {
                'mutex' => $event->mutex->create($event),
                'claim' => $schedule->serverShouldRun($event, now()),
                null => null,
            };
            $this->line(json_encode(['label' => $label, 'mutex' => $event->mutexName()]));
        }
    }
}
