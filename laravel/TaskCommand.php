<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\Events\ScheduledBackgroundTaskFinished;
use Illuminate\Console\Events\ScheduledTaskFailed;
use Illuminate\Console\Events\ScheduledTaskFinished;
use Illuminate\Console\Events\ScheduledTaskStarting;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\EventMutex;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Console\Scheduling\ScheduleRunCommand;
use Illuminate\Foundation\Application;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Output\OutputInterface;

/** `schedule:run`, for the one event that queue-schedule names in the environment. */
final class TaskCommand extends ScheduleRunCommand
{
    /** The exit status that schedule/sources/timetable.h knows as TASK_DECLINED. */
    private const DECLINED = 77;

    private int $status = self::DECLINED;

    /**
     * @param 'filters'|'task'|'overlap' $mode to say by its status whether the event may run, to
     *     run it, or to have Laravel skip it because the last run still holds our lock
     */
    public function __construct(private Application $app, private string $mode)
    {
        parent::__construct();
    }

    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $event = Timetable::events($this->app)[(string) getenv('TASK_NAME')] ?? null;
        if ($event === null || $event->expression !== getenv('TASK_EXPRESSION')) {
            fwrite(STDERR, "The schedule has changed, and no longer has this event at this time.\n");
            return $this->mode === 'overlap' ? 0 : self::DECLINED;
        }

        $isByHand = (bool) getenv('TASK_BY_HAND');
        $claimed = $isByHand || isset($event->repeatSeconds) ? null : (int) getenv('TASK_INSTANT');
        $overlaps = $this->mode === 'overlap' || ($this->mode === 'task' && $this->isHeldByStockRun($event));
        $this->takeOver($event, skipsFilters: $isByHand || ($this->mode !== 'filters' && Timetable::filtersFirst($event)));
        $event->skip($overlaps);
        $event->evenInMaintenanceMode = $event->evenInMaintenanceMode || $isByHand;
        $output->setVerbosity(OutputInterface::VERBOSITY_QUIET);
        $this->app->call([$this, 'handle'], ['schedule' => new OneEvent($this->app->make(Schedule::class), $event, $claimed)]);
        return $this->mode === 'overlap' ? 0 : $this->status;
    }

    protected function runSingleServerEvent($event): void
    {
        if ($this->mode === 'filters') {
            $this->status = 0;
        } else {
            parent::runSingleServerEvent($event);
        }
    }

    protected function runEvent($event): void
    {
        $this->status = 0;
        if ($this->mode === 'filters') {
            return;
        }
        $this->dispatcher->listen(ScheduledTaskFailed::class, function (ScheduledTaskFailed $failure): void {
            $this->status = 1;
            fwrite(STDERR, Bridge::summary($failure->exception) . "\n");
        });
        $event->runInBackground ? $this->runAsIfInBackground($event) : parent::runEvent($event);
        $this->status = $event->exitCode === self::DECLINED ? 1 : ($event->exitCode ?: $this->status);
    }

    /** We never take Laravel's mutex, which outlives a crash, but a run from before the move may have it. */
    private function isHeldByStockRun(Event $event): bool
    {
        // Some versions ask by taking it for a moment, and we may be killed just then.
        $probe = clone $event;
        $probe->expiresAt = 1;
        if (!$event->withoutOverlapping || !$event->mutex->exists($probe)) {
            return false;
        }
        fwrite(STDERR, "A run that `schedule:run` started holds this event's mutex. "
            . "If that run has died, free it with `php artisan schedule:clear-cache`.\n");
        return true;
    }

    /** The lock and the repeating are queue-schedule's. */
    private function takeOver(Event $event, bool $skipsFilters): void
    {
        $event->mutex = new class () implements EventMutex {
            public function create(Event $event): bool
            {
                return true;
            }

            public function exists(Event $event): bool
            {
                return false;
            }

            public function forget(Event $event): void
            {
            }
        };
        if (isset($event->repeatSeconds)) {
            $event->repeatSeconds = null;
        }
        if ($skipsFilters) {
            (fn () => $this->filters = $this->rejects = [])->call($event);
        }
    }

    /** This whole process is in the background, and must last as long as the command does. */
    private function runAsIfInBackground(Event $event): void
    {
        $this->dispatcher->dispatch(new ScheduledTaskStarting($event));
        $event->before(function () use ($event): void {
            $event->runInBackground = true;
            $this->dispatcher->dispatch(new ScheduledTaskFinished($event, 0.0));
            $event->runInBackground = false;
        });
        $event->runInBackground = false;
        $event->run($this->app);
        $event->runInBackground = true;
        $this->dispatcher->dispatch(new ScheduledBackgroundTaskFinished($event));
    }
}
