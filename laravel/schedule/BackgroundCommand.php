<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\Application as Artisan;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Foundation\Application;
use Illuminate\Log\Context\Repository as Context;
use Illuminate\Support\ProcessUtils;

/** The command of a `runInBackground` event, which queue-schedule starts under a guard of its own. */
final class BackgroundCommand
{
    /** Its folder, shell line and variables, each ending in NUL. In hex, as they need not be UTF-8. */
    public static function encode(Event $event, Application $app): string
    {
        $strings = [$app->basePath(), self::line($event)];
        foreach (self::variables($app) as $name => $value) {
            if (is_scalar($value) && $value !== false) {
                $strings[] = "$name=$value";
            }
        }
        return bin2hex(implode("\0", $strings) . "\0");
    }

    /** As Laravel's, but it stays in the foreground and keeps the exit status and unwanted output. */
    private static function line(Event $event): string
    {
        $output = $event->output === $event->getDefaultOutput() ? '>&9'
            : ($event->shouldAppendOutput ? '>> ' : '> ') . ProcessUtils::escapeArgument($event->output);
        $finish = Artisan::formatCommandString('schedule:finish') . ' ' . ProcessUtils::escapeArgument($event->mutexName());
        $line = "exec 9>&1; $event->command $output 2>&1; set -- \$?; $finish \$1; exit \$1";

        return $event->user ? "sudo -u $event->user -- sh -c " . ProcessUtils::escapeArgument($line) : $line;
    }

    /** @return array<string, mixed> */
    private static function variables(Application $app): array
    {
        $variables = $_ENV + (array_intersect_key(getenv(), $_SERVER) ?: getenv());
        if (version_compare($app->version(), '12', '>=')) {
            $variables['__LARAVEL_CONTEXT'] = json_encode($app->make(Context::class)->dehydrate());
        }
        return $variables;
    }
}
