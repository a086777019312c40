<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\Command;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Application;
use Symfony\Component\Console\Input\ArgvInput;
use Symfony\Component\Console\Output\ConsoleOutput;
use Throwable;

/** Boots the application in the current folder as `artisan` would, and does one thing in it. */
final class Bridge
{
    /** @param list<string> $argv after PHP's own word: a mode, then what artisan would be given */
    public static function main(array $argv): int
    {
        [$mode, $arguments] = [$argv[1], array_slice($argv, 2)];
        $template = $mode === 'template' ? new Template() : null;
        $channel = $template ? null : new Channel(hasSpareCore: $mode === 'work-awake');

        self::poseAsArtisan($arguments);
        $arguments = array_values(array_filter($arguments, fn ($word) => !str_starts_with($word, '--env=')));
        register_shutdown_function(function () use (&$channel): void {
            $channel?->sayLastWords();
        });

        try {
            $app = self::boot($template);
            if ($template) {
                $arguments = $template->serve($app);
                $mode = (string) array_shift($arguments);
                self::poseAsArtisan($arguments);
            }
            $channel ??= new Channel(hasSpareCore: $mode === 'work-awake');
            if (Template::isStale($app)) {
                $channel->send('stale');
                return 0;
            }
            return match ($mode) {
                'locate' => $channel->reply([Location::of($app, $arguments[1] ?? null, $channel->question())]),
                'last-restart' => $channel->reply([['time' => Release::lastRestart()]]),
                'session' => (new Session($app, $channel))->serve(),
                'cancelled' => $channel->reply((new Cancellations($app, $arguments[1] ?? null))->settle($channel->rows())),
                'horizon-plan' => $channel->reply([HorizonPlan::for($arguments[1] ?? null)]),
                'horizon-monitor' => (new HorizonMonitor($app, $channel, $arguments[1] ?? null))->run(),
                'work', 'work-awake' => self::run($app, WorkCommand::create($app, $channel, isExporter: false)),
                'export' => self::run($app, WorkCommand::create($app, $channel, isExporter: true)),
                'timetable' => $channel->reply((new Timetable($app, $channel->question()))->rows()),
                'schedule' => self::run($app, new ScheduleCommand($app, $channel)),
                default => throw new Refusal("the bridge has no mode $mode"),
            };
        } catch (Throwable $problem) {
            $place = $problem instanceof Refusal ? '' : " in {$problem->getFile()}:{$problem->getLine()}";
            $advice = $mode === 'session' ? '. `php artisan queue:failed` must work first' : '';
            fwrite(STDERR, self::summary($problem) . "$place$advice\n");
            return 1;
        }
    }

    /** An exception in one line of bounded length. */
    public static function summary(Throwable $problem): string
    {
        $kind = $problem instanceof Refusal ? '' : $problem::class . ': ';
        return strtr($kind . mb_strcut($problem->getMessage(), 0, 2000), "\r\n", '  ');
    }

    /**
     * Packages look here to tell a worker from a scheduler.
     *
     * @param list<string> $arguments
     */
    private static function poseAsArtisan(array $arguments): void
    {
        $_SERVER['argv'] = $GLOBALS['argv'] = ['artisan', ...$arguments];
        $_SERVER['argc'] = $GLOBALS['argc'] = count($_SERVER['argv']);
        $_SERVER['PHP_SELF'] = $_SERVER['SCRIPT_NAME'] = $_SERVER['SCRIPT_FILENAME'] = 'artisan';
    }

    private static function boot(?Template $template): Application
    {
        if (!is_file('vendor/autoload.php')) {
            throw new Refusal('vendor/autoload.php is missing: run `composer install`');
        }
        define('LARAVEL_START', microtime(true));
        require getcwd() . '/vendor/autoload.php';
        LockClasses::watch();
        $app = require getcwd() . '/bootstrap/app.php';
        $template?->watch($app);
        $app->make(Kernel::class)->bootstrap();
        return $app;
    }

    /** Runs our command in place of the one of its name, with all of artisan's events. */
    private static function run(Application $app, Command $command): int
    {
        /** @var \Illuminate\Foundation\Console\Kernel $kernel */
        $kernel = $app->make(Kernel::class);
        $input = new ArgvInput();

        $kernel->registerCommand($command);
        $status = $kernel->handle($input, new ConsoleOutput());
        $kernel->terminate($input, $status);
        return $status;
    }
}
