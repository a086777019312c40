<?php

declare(strict_types=1);

namespace App\Providers;

use App\Ledger;
use App\Messages\Listener;
use App\Story;
use Illuminate\Contracts\Queue\Job;
use Illuminate\Support\Facades\Event;
use Illuminate\Support\Facades\Queue;
use Illuminate\Support\ServiceProvider;

/** Labels jobs, and with TELL_EVENTS puts all that a listener can see in the ledger. */
final class Witness extends ServiceProvider
{
    private const BETWEEN_JOBS = ['Looping', 'JobPopping', 'JobPopped', 'WorkerIdle'];

    private array $sinceLooping = [];

    public function boot(): void
    {
        $this->app->scoped('scoped', fn () => (object) ['count' => 0]);
        $this->app->singleton('single', fn () => (object) ['count' => 0]);
        Event::listen('order.placed', Listener::class);
        Queue::createPayloadUsing(fn ($connection, $queue, $payload) => [
            'label' => $payload['data']['command']->label ?? Story::$label,
        ]);
        Queue::before(function ($event): void {
            Story::$label = $event->job->payload()['label'] ?? '';
        });
        if (is_file(base_path('boot.php')) && in_array('queue:work', $_SERVER['argv'], true)) {
            require base_path('boot.php');
        }
        if (env('FORWARDS')) {
            Queue::forward(json_decode(env('FORWARDS'), true));
        }
        if (env('HOLD_FILE')) {
            Queue::looping(function () {
                clearstatcache();
                return is_file(env('HOLD_FILE')) ? false : null;
            });
        }
        if (env('TELL_EVENTS')) {
            $kinds = ['Queue', 'Mail', 'Notifications', 'Log', 'Console'];
            Event::listen(array_map(fn ($kind) => "Illuminate\\$kind\\Events\\*", $kinds), $this->tell(...));
        }
    }

    private function tell(string $class, array $arguments): void
    {
        [$name, $event] = [class_basename($class), $arguments[0]];
        if (in_array($name, self::BETWEEN_JOBS, true)) {
            $this->sinceLooping = $name === 'Looping' ? [$name] : [...$this->sinceLooping, $name];
            return;
        }

        $members = get_object_vars($event);
        $job = ($members['job'] ?? null) instanceof Job ? $event->job : null;
        $label = match (true) {
            str_starts_with($name, 'Worker'), str_starts_with($name, 'Command') => 'process',
            isset($members['task']) => (string) $event->task->description,
            default => Story::$label,
        };
        Ledger::note($name, $label, $job?->attempts() ?? 0, array_filter([
            'before' => $name === 'JobProcessing' ? $this->sinceLooping : null,
            'job' => $job?->resolveName(),
            'where' => $job ? [$event->connectionName, $job->getConnectionName(), $job->getQueue()] : null,
            'state' => $job ? [$job->isDeleted(), $job->isReleased(), $job->hasFailed()] : null,
            'exception' => Story::describe($members['exception'] ?? null),
            'command' => $members['command'] ?? null,
            'message' => $name === 'MessageLogged' ? $event->message : null,
            'subject' => $name === 'MessageSent' ? $event->message->getSubject() : null,
        ]));
    }
}
