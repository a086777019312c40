<?php

declare(strict_types=1);

namespace App\Drawn;

use App\Ledger;
use Illuminate\Console\Command;
use RuntimeException;

final class Note extends Command
{
    protected $signature = 'cases:note {label} {ending} {text} {unheeded?}';
    protected $description = 'Note and print a text, then throw or exit with a status';

    public function handle(): int
    {
        Ledger::note('ran', $this->argument('label'), 0, $this->argument('text'));
        $this->line($this->argument('text'));
        return $this->argument('ending') === 'throw' ? throw new RuntimeException('no') : (int) $this->argument('ending');
    }
}
