<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Contracts\Debug\ExceptionHandler;
use Illuminate\Foundation\Application;
use Laravel\Horizon\Contracts\MasterSupervisorRepository;
use Throwable;

/**
 * Runs beside a worker's pools, in place of `artisan horizon`, and ends at each deploy so that the
 * next one reads the new release. worker/laravel/horizon_monitor.h has the other side.
 */
final class HorizonMonitor
{
    private const ROUND_NS = 1_000_000_000;
    /** A signal does not cut a read short, so this is how long one may wait. */
    private const READ_SECONDS = 0.1;

    private ?HorizonMaster $master = null;
    /** @var array{mixed}|null when `queue:restart` last ran, once the cache has told us */
    private ?array $restart = null;
    private bool $isDone = false;
    private bool $hasReported = false;

    public function __construct(private Application $app, private Channel $channel, private ?string $environment)
    {
    }

    public function run(): int
    {
        $this->channel->send('ready', 'describe');
        $this->listenForSignals();
        $worker = null;
        $nextRoundNs = 0;

        while (!$this->isDone && ($line = $this->channel->receive(self::READ_SECONDS)) !== false) {
            if ($line !== null) {
                $isFirst = $worker === null;
                $worker = json_decode($line, true, flags: JSON_THROW_ON_ERROR);
                if ($isFirst && $worker['follows_plan']) {
                    $this->channel->send('plan ' . json_encode(HorizonPlan::for($this->environment), JSON_INVALID_UTF8_SUBSTITUTE));
                }
            }
            if ($worker !== null && ($line !== null || hrtime(true) >= $nextRoundNs)) {
                $this->attempt(fn () => $this->makeRound($worker));
                $nextRoundNs = hrtime(true) + self::ROUND_NS;
            }
        }
        $this->channel->send('ready 0');
        if ($master = $this->master) {
            $this->attempt(fn () => $this->app->make(MasterSupervisorRepository::class)->forget($master->name));
        }
        return 0;
    }

    /** They come from `horizon:terminate`, `horizon:pause` and `horizon:continue`. */
    private function listenForSignals(): void
    {
        if (!extension_loaded('pcntl')) {
            return;
        }
        pcntl_async_signals(true);
        pcntl_signal(SIGUSR2, fn () => $this->channel->send('pause'));
        pcntl_signal(SIGCONT, fn () => $this->channel->send('continue'));
        pcntl_signal(SIGTERM, function (): void {
            $this->channel->send('terminate');
            $this->isDone = true;
        });
    }

    /** @param array{is_paused: bool, pools: list<array<string, mixed>>} $worker */
    private function makeRound(array $worker): void
    {
        $restart = [$this->app->make('cache.store')->get('illuminate:queue:restart')];
        $this->restart ??= $restart;
        $this->isDone = $this->isDone || $restart !== $this->restart;

        if ($this->app->bound(MasterSupervisorRepository::class)) {
            $this->master ??= new HorizonMaster($this->environment ?? config('horizon.env') ?? config('app.env'));
            $this->master->standFor($worker['pools'], $worker['is_paused']);
        }
    }

    /** An outage is reported once, and not in every round. */
    private function attempt(callable $step): void
    {
        try {
            $step();
            $this->hasReported = false;
        } catch (Throwable $problem) {
            if (!$this->hasReported) {
                fwrite(STDERR, "Horizon's monitor: " . Bridge::summary($problem) . "\n");
                $this->app->make(ExceptionHandler::class)->report($problem);
            }
            $this->hasReported = true;
        }
    }
}
