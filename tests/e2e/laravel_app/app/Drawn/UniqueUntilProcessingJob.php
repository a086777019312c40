<?php

declare(strict_types=1);

namespace App\Drawn;

use Illuminate\Contracts\Queue\ShouldBeUniqueUntilProcessing;

final class UniqueUntilProcessingJob extends UniqueJob implements ShouldBeUniqueUntilProcessing
{
}
