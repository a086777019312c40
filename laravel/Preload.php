<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Contracts\Console\Kernel;
use Illuminate\Foundation\Application;
use ReflectionMethod;

/** Does once, before forking, what each handler would otherwise do in time and memory of its own. */
final class Preload
{
    /** What every worker loads. */
    private const CLASSES = [
        Channel::class, Checks::class, Intake::class, Job::class, Location::class, LogFiles::class,
        WorkCommand::class, Worker::class,
    ];

    public static function run(Application $app): void
    {
        $kernel = $app->make(Kernel::class);

        (new ReflectionMethod($kernel, 'getArtisan'))->invoke($kernel);
        array_map('class_exists', self::CLASSES);
    }

    /** A fork that collected the boot's garbage would copy every page that it looked at. */
    public static function settleHeap(): void
    {
        gc_collect_cycles();
        gc_mem_caches();
    }
}
