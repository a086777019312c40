<?php

declare(strict_types=1);

namespace App\Drawn;

use Illuminate\Contracts\Queue\ShouldBeUnique;

class UniqueJob extends Job implements ShouldBeUnique
{
    public function uniqueId(): string
    {
        return $this->label;
    }
}
