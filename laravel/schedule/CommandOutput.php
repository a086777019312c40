<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;
use Illuminate\Console\Scheduling\Event;

/** Lets the history have the output of a scheduled command, which Laravel discards or puts in a file. */
final class CommandOutput
{
    private const TAIL_BYTES = 4096;

    /** @var ?array{string, bool} the event's own settings, while they are replaced */
    private ?array $saved = null;

    /** @param Closure(bool): void $mute keeps what is printed from the log, but not from the history */
    public function __construct(private Event $event, private Closure $mute)
    {
    }

    /** Calls `$run`, which runs the event. Its hooks and listeners see its own settings. */
    public function captureDuring(Closure $run): void
    {
        [$before, $after] = (fn () => [$this->beforeCallbacks, $this->afterCallbacks])->call($this->event);

        $this->setHooks([...$before, fn () => $this->redirect()], [fn () => $this->restore(), ...$after]);
        try {
            $run();
        } finally {
            $this->restore();
            $this->setHooks($before, $after);
        }
    }

    /** The file that the command writes to, if it has one. */
    public static function file(Event $event): ?string
    {
        return $event->output === $event->getDefaultOutput() ? null
            : (str_starts_with($event->output, '/') ? $event->output : base_path($event->output));
    }

    public static function tailOfFile(Event $event): string
    {
        $file = self::file($event) ?? '';
        clearstatcache();
        return is_file($file) ? (string) @file_get_contents($file, offset: max(0, filesize($file) - self::TAIL_BYTES)) : '';
    }

    /**
     * @param array<callable> $before
     * @param array<callable> $after
     */
    private function setHooks(array $before, array $after): void
    {
        (fn () => [$this->beforeCallbacks, $this->afterCallbacks] = [$before, $after])->call($this->event);
    }

    private function redirect(): void
    {
        // Laravel gives the command pipes of its own, so this is the only way to ours.
        $ours = '/proc/' . getmypid() . '/fd/1';
        if (self::file($this->event) === null && !$this->event->user && is_writable($ours)) {
            ($this->mute)(true);
            $this->saved = [$this->event->output, $this->event->shouldAppendOutput];
            $this->event->appendOutputTo($ours);
        }
    }

    private function restore(): void
    {
        if ($this->saved) {
            $this->event->sendOutputTo(...$this->saved);
            $this->saved = null;
            ($this->mute)(false);
        }
    }
}
