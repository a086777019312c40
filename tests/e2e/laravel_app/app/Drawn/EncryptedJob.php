<?php

declare(strict_types=1);

namespace App\Drawn;

use Illuminate\Contracts\Queue\ShouldBeEncrypted;

final class EncryptedJob extends Job implements ShouldBeEncrypted
{
}
