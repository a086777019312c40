<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\OutputStyle;
use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Application;
use Illuminate\Log\LogManager;
use ReflectionMethod;
use Symfony\Component\Console\Formatter\OutputFormatter;
use Symfony\Component\Console\Output\ConsoleOutput;
use Symfony\Component\Console\Terminal;

/** Does once, before forking, what each handler would otherwise do in time and memory of its own. */
final class Preload
{
    /** What every worker loads. */
    private const CLASSES = [
        Channel::class, Checks::class, Intake::class, Job::class, LeftLocks::class, Location::class,
        Locks::class, LogFiles::class, Transactions::class, WorkCommand::class, Worker::class,
        ConsoleOutput::class, LogManager::class, OutputFormatter::class, OutputStyle::class,
    ];

    public static function run(Application $app): void
    {
        $kernel = $app->make(Kernel::class);

        (new ReflectionMethod($kernel, 'getArtisan'))->invoke($kernel);
        array_map('class_exists', self::CLASSES);
        self::measureTerminal();
    }

    /** Symfony's console sets these as it starts. Unless they are set, it runs `stty` in a shell for each. */
    private static function measureTerminal(): void
    {
        if (function_exists('putenv')) {
            $terminal = new Terminal();
            putenv("LINES={$terminal->getHeight()}");
            putenv("COLUMNS={$terminal->getWidth()}");
        }
    }

    /** A fork that collected the boot's garbage would copy every page that it looked at. */
    public static function settleHeap(): void
    {
        gc_collect_cycles();
        gc_mem_caches();
    }
}
