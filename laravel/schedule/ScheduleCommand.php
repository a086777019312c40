<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\Events\ScheduledTaskFailed;
use Illuminate\Console\Events\ScheduledTaskFinished;
use Illuminate\Console\Events\ScheduledTaskSkipped;
use Illuminate\Console\Events\ScheduledTaskStarting;
use Illuminate\Console\Scheduling\CacheSchedulingMutex;
use Illuminate\Console\Scheduling\CallbackEvent;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Console\Scheduling\Schedule;
use Illuminate\Console\Scheduling\ScheduleRunCommand;
use Illuminate\Foundation\Application;
use Illuminate\Support\Facades\Date;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Output\OutputInterface;
use Throwable;

/**
 * `schedule:run`, a step at a time. It builds the schedule and describes it, and then answers the
 * requests of schedule/run/run_event.c, each about one event, until the channel closes.
 *
 * @phpstan-type Answer array<string, mixed>
 */
final class ScheduleCommand extends ScheduleRunCommand
{
    private const SKIP_REASONS = 'Illuminate\Console\Scheduling\ScheduledTaskSkipReason';
    private const MUTEX_IS_HELD = 'a run that `schedule:run` started holds its mutex; '
        . 'if that run has died, free it with `php artisan schedule:clear-cache`';
    private const FILTER_SAID_NO = 'a filter said no: when(), skip(), between() or unlessBetween()';
    private const DONE = ['status' => 'done'];

    private Timetable $timetable;
    private bool $wasDown;
    private bool $wasPaused;
    private ?Throwable $failure = null;

    public function __construct(private Application $app, private Channel $channel)
    {
        parent::__construct();
    }

    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $output->setVerbosity(OutputInterface::VERBOSITY_QUIET);
        try {
            $this->timetable = new Timetable($this->app, $this->channel->question());
        } catch (Throwable $problem) {
            report($problem);
            fwrite(STDERR, Bridge::summary($problem) . " in {$problem->getFile()}:{$problem->getLine()}\n");
            return 1;
        }

        // With no events, this only gives the parent what it needs in this version of Laravel.
        $this->app->call([$this, 'handle'], ['schedule' => new Schedule()]);
        $this->schedule = $this->app->make(Schedule::class);
        $this->wasDown = $this->app->isDownForMaintenance();
        $this->wasPaused = (bool) $this->callIfPresent('isPaused');
        $this->dispatcher->listen(ScheduledTaskFailed::class, function (ScheduledTaskFailed $event): void {
            $this->failure = $event->exception;
        });

        $rows = [...$this->timetable->rows()];
        if ($this->timetable->isFirst && array_filter($rows, fn (array $row) => $row['repeats'] && $row['is_due'])) {
            $this->callIfPresent('clearInterruptSignal');
        }
        $this->channel->reply($this->timetable->isFirst ? [...Release::notice(), ...$rows] : []);
        while (($line = $this->channel->receive(3600)) !== false) {
            if ($line !== null) {
                $this->say($this->answer(json_decode($line, true, flags: JSON_THROW_ON_ERROR)));
            }
        }
        return 0;
    }

    /**
     * @param array<string, mixed> $request
     * @return Answer
     */
    private function answer(array $request): array
    {
        $name = $request['name'];
        $event = $this->timetable->events[$name] ?? null;
        if ($event === null || (!$this->timetable->isFirst && $this->timetable->names->isAmbiguous($name))) {
            return ['status' => 'missed', 'reason' => 'the schedule had to be built again, and this event was not found in it'];
        }
        try {
            $mutex = $this->replaceMutex($event);
            return match ($request['action']) {
                'check' => $this->check($event, $mutex, $this->timetable->problems[$name] ?? null, $request['is_repeat']),
                'run' => $this->runUnderMutexes($event, $mutex, $request['is_manual']),
                'overlap' => $this->skip($event, 'ConditionNotMet', 'it overlaps'),
                default => $this->cleanUp($mutex),
            };
        } catch (Throwable $problem) {
            rescue(fn () => $this->handler->report($problem), report: false);
            return $this->failed(Bridge::summary($problem));
        }
    }

    private function replaceMutex(Event $event): ?OverlapMutex
    {
        $stock = $this->timetable->mutexOf($event);
        return $event->withoutOverlapping
            ? $event->mutex = new OverlapMutex($stock, $event, $this->timetable->mutexOwner($event))
            : null;
    }

    /** @return Answer */
    private function check(Event $event, ?OverlapMutex $mutex, ?Throwable $problem, bool $isRepeat): array
    {
        if ($isRepeat) {
            $this->wasDown = $this->wasDown || $this->app->isDownForMaintenance();
            $this->wasPaused = (bool) $this->callIfPresent('isPaused');
        }
        return match (true) {
            $isRepeat && $this->callIfPresent('shouldInterrupt') =>
                ['status' => 'skipped', 'reason' => '`schedule:interrupt` ended the repeats of this minute'],
            $this->wasDown && !$event->runsInMaintenanceMode() =>
                ['status' => 'skipped', 'reason' => 'the application is in maintenance mode'],
            $problem !== null => throw $problem,
            $this->wasPaused && !($event->evenWhenPaused ?? false) =>
                $this->skip($event, 'Paused', '`schedule:pause` has paused the application\'s schedule'),
            !$event->filtersPass($this->app) =>
                $this->skip($event, 'ConditionNotMet', $mutex?->hasRejected ? self::MUTEX_IS_HELD : self::FILTER_SAID_NO),
            default => self::DONE,
        };
    }

    /** @return Answer */
    private function runUnderMutexes(Event $event, ?OverlapMutex $mutex, bool $isManual): array
    {
        $needsClaim = $event->onOneServer && !$isManual;

        // The claim comes between, as in Laravel: whoever takes it must also get the mutex.
        $mutex?->clearAbandoned();
        $overlaps = $needsClaim && $mutex?->isHeldByAnother();
        if ($needsClaim && !$overlaps && !$this->claim($event)) {
            $reason = '`schedule:run` has run it on another server';
            return class_exists(self::SKIP_REASONS) ? $this->skip($event, 'RanOnAnotherServer', $reason)
                : ['status' => 'skipped', 'reason' => $reason];
        }
        if ($overlaps || ($mutex && !$mutex->take())) {
            return $this->skip($event, 'ConditionNotMet', self::MUTEX_IS_HELD);
        }

        $this->tell(['has_started' => true]);
        [$this->failure, $event->exitCode, $answer] = [null, null, []];
        try {
            return $answer = $event->runInBackground ? $this->prepareBackground($event) : $this->runInForeground($event);
        } finally {
            if (!isset($answer['command'])) {
                $mutex?->forget($event);
            }
        }
    }

    /** Takes Laravel's `onOneServer` mutex for all of our schedulers, whose own claims come first. */
    private function claim(Event $event): bool
    {
        $time = Date::now()->setTimestamp($this->timetable->minute);
        $stock = (fn () => $this->schedulingMutex)->call($this->schedule);
        if ($stock::class !== CacheSchedulingMutex::class) {
            return isset($event->repeatSeconds) || $this->schedule->serverShouldRun($event, $time);
        }
        $mutex = new OwnedMutex($stock, $event->mutexName() . $time->format('Hi'), 'queue-work');
        return $mutex->take(3600) || $mutex->isOurs();
    }

    /** @return Answer */
    private function runInForeground(Event $event): array
    {
        if ($event instanceof CallbackEvent) {
            $this->runEvent($event);
        } else {
            (new CommandOutput($event, fn (bool $isMuted) => $this->tell(['is_muted' => $isMuted])))
                ->captureDuring(fn () => $this->runEvent($event));
        }
        if ($event->exitCode && !$event instanceof CallbackEvent) {
            return ['status' => 'failed', 'reason' => "exit status $event->exitCode", 'output' => CommandOutput::tailOfFile($event)];
        }
        return match (true) {
            $this->failure !== null => $this->failed(Bridge::summary($this->failure)),
            (bool) $event->exitCode => $this->failed('it returned false'),
            default => self::DONE,
        };
    }

    /**
     * Does what Laravel does around the start of the command. `schedule:finish` does the rest.
     *
     * @return Answer
     */
    private function prepareBackground(Event $event): array
    {
        $this->dispatcher->dispatch(new ScheduledTaskStarting($event));
        $start = microtime(true);
        try {
            $event->callBeforeCallbacks($this->app);
            $command = BackgroundCommand::encode($event, $this->app);
            $this->dispatcher->dispatch(new ScheduledTaskFinished($event, round(microtime(true) - $start, 2)));
        } catch (Throwable $problem) {
            $this->dispatcher->dispatch(new ScheduledTaskFailed($event, $problem));
            throw $problem;
        }
        return ['status' => 'background', 'command' => $command, 'output_file' => CommandOutput::file($event)];
    }

    /** @return Answer */
    private function cleanUp(?OverlapMutex $mutex): array
    {
        $mutex?->releaseForDeadRun();
        return self::DONE;
    }

    /** @return Answer */
    private function skip(Event $event, string $case, string $reason): array
    {
        $cases = class_exists(self::SKIP_REASONS) ? [constant(self::SKIP_REASONS . "::$case")] : [];
        $this->dispatcher->dispatch(new ScheduledTaskSkipped($event, ...$cases));
        return ['status' => 'skipped', 'reason' => $reason];
    }

    /** @return Answer */
    private function failed(string $reason): array
    {
        return ['status' => 'failed', 'reason' => $reason, 'output' => "$reason\n"];
    }

    /** For the methods that only some versions of the parent have. */
    private function callIfPresent(string $method): mixed
    {
        return method_exists(parent::class, $method) ? $this->$method() : null;
    }

    /** @param Answer $message */
    private function say(array $message): void
    {
        $this->channel->send(json_encode($message, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR));
    }

    /**
     * Waits until the message has been read, so that it keeps its place among what we print.
     *
     * @param Answer $message
     */
    private function tell(array $message): void
    {
        $this->say($message);
        while ($this->channel->receive(3600) === null) {
            continue;
        }
    }
}
