<?php

declare(strict_types=1);

namespace App;

use Illuminate\Bus\Queueable;
use Illuminate\Contracts\Queue\ShouldQueue;

/** Is only ever pushed. */
final class ScheduledJob implements ShouldQueue
{
    use Queueable;

    public function __construct(public int $tenant)
    {
    }
}
