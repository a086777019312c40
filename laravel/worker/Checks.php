<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;
use Illuminate\Cache\Events\KeyWritten;
use Illuminate\Contracts\Events\Dispatcher;
use Illuminate\Foundation\Events\MaintenanceModeEnabled;

/**
 * Whether to restart, pause or stay down. Asking the cache takes longer than a short job, so an
 * answer is good for a moment, unless this very process changes it.
 */
final class Checks
{
    public const MOMENT_NS = 10_000_000;

    /** @var array<string, array{mixed}> */
    private array $answers = [];
    /** When the oldest answer lapses, and all others with it. */
    private int $endNs = 0;

    /** @param Closure(): void $beforeAsking */
    public function __construct(Dispatcher $events, private Closure $beforeAsking)
    {
        $events->listen(MaintenanceModeEnabled::class, fn () => $this->forget());
        $events->listen(KeyWritten::class, function (KeyWritten $event): void {
            if (str_starts_with((string) $event->key, 'illuminate:')) {
                $this->forget();
            }
        });
    }

    /**
     * @template Answer
     * @param Closure(): Answer $ask
     * @return Answer
     */
    public function recent(string $question, Closure $ask): mixed
    {
        if (hrtime(true) >= $this->endNs) {
            $this->answers = [];
        }
        if (!isset($this->answers[$question])) {
            ($this->beforeAsking)();
            $answer = $ask();
            $this->endNs = $this->answers ? $this->endNs : hrtime(true) + self::MOMENT_NS;
            $this->answers[$question] = [$answer];
        }
        return $this->answers[$question][0];
    }

    public function areRecent(): bool
    {
        return hrtime(true) < $this->endNs;
    }

    public function forget(): void
    {
        [$this->answers, $this->endNs] = [[], 0];
    }
}
