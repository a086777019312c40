<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Support\Str;
use Laravel\Horizon\SupervisorOptions;

/**
 * The supervisors of config/horizon.php as pools, for core/laravel/horizon.h. It reads the file as
 * Horizon does, but needs none of its classes, so that the package can be removed.
 */
final class HorizonPlan
{
    /** Horizon's own defaults, which are not artisan's: there is no limit on tries. */
    private const DEFAULTS = [
        'connection' => null, 'queue' => null, 'workersName' => 'default', 'balance' => 'off',
        'maxProcesses' => 1, 'minProcesses' => 1, 'maxTries' => 0, 'backoff' => null, 'timeout' => 60,
        'memory' => 128, 'sleep' => 3, 'rest' => 0, 'maxJobs' => 0, 'maxTime' => 0, 'nice' => 0,
        'force' => false, 'json' => false,
    ];
    private const ALIASES = ['tries' => 'maxTries', 'processes' => 'maxProcesses'];
    /** They pace and aim Horizon's scaling. Here a free slot goes at once to a queue with a job. */
    private const NEEDLESS = ['autoScalingStrategy', 'balanceMaxShift', 'balanceCooldown', 'name', 'parentId'];

    /** @var list<string> */
    private array $warnings = [];

    /** @return array<string, mixed> */
    public static function for(?string $environment): array
    {
        try {
            return (new self())->read($environment ?? (string) (config('horizon.env') ?? config('app.env')));
        } catch (Refusal $refusal) {
            return ['refusal' => $refusal->getMessage()];
        }
    }

    /** @return array<string, mixed> */
    private function read(string $environment): array
    {
        $pools = $workerNames = [];

        foreach (self::supervisorsOf($environment) as $name => $given) {
            try {
                $options = $this->optionsOf((string) $name, (array) $given);
                if (self::number($options, 'maxProcesses', mayBeNegative: true) > 0) {
                    $pools[$name] = self::queuesOf($options) + self::limitsOf($options);
                    $workerNames[$name] = self::text($options, 'workersName');
                }
            } catch (Refusal $refusal) {
                throw new Refusal("$name: {$refusal->getMessage()}");
            }
        }
        if ($pools === []) {
            throw new Refusal("no supervisor has any processes in the environment \"$environment\"");
        }
        if (config('horizon.waits') && !class_exists(SupervisorOptions::class)) {
            $this->warnings[] = 'waits has no effect, as Horizon is not installed: use `queue-ctl monitor --max-wait`';
        }
        return [
            'environment' => $environment,
            'pools' => (object) $pools,
            'worker_names' => (object) $workerNames,
            'warnings' => $this->warnings,
        ];
    }

    /** @return array<mixed> */
    private static function supervisorsOf(string $environment): array
    {
        $environments = (array) config('horizon.environments');

        foreach ($environments as $pattern => $supervisors) {
            if (Str::is((string) $pattern, $environment)) {
                return array_replace_recursive((array) config('horizon.defaults'), (array) $supervisors);
            }
        }
        throw new Refusal("it has no environment \"$environment\", but: " . implode(', ', array_keys($environments))
            . '. Add it, choose one with --environment, or name the queues with --queue');
    }

    /**
     * @param array<mixed> $given
     * @return array<string, mixed>
     */
    private function optionsOf(string $name, array $given): array
    {
        $options = self::DEFAULTS;

        foreach ($given as $key => $value) {
            $option = self::ALIASES[$key] ?? Str::camel((string) $key);
            if (array_key_exists($option, $options)) {
                $options[$option] = $value;
            } elseif (in_array($option, self::NEEDLESS, true)) {
                continue;
            } elseif (class_exists(SupervisorOptions::class) && array_key_exists($option, (new SupervisorOptions('', '', '-'))->toArray())) {
                throw new Refusal("$key: queue-work cannot follow this option");
            } else {
                $this->warnings[] = "$name: $key is no option of a supervisor, and has no effect, as under Horizon";
            }
        }
        return $options;
    }

    /**
     * @param array<string, mixed> $options
     * @return array<string, mixed>
     */
    private static function queuesOf(array $options): array
    {
        $connection = self::text($options, 'connection') ?: throw new Refusal('connection: it is missing');
        $queues = self::text($options, 'queue') ?: (string) config("queue.connections.$connection.queue") ?: 'default';
        $queues = array_unique(explode(',', $queues));
        $least = (int) self::number($options, 'minProcesses') ?: throw new Refusal('minProcesses: it must be 1 or more');
        $most = (int) ceil(self::number($options, 'maxProcesses'));
        $count = in_array($options['balance'], ['auto', 'simple'], true) ? count($queues) : 1;

        // Horizon raises its maximum to what it starts with, and to one for each balanced queue.
        $most = max($most, intdiv($least + $most, 2), $count);
        $share = intdiv($most, $count);
        $least = $options['balance'] === 'simple' ? $share : min($least, $share);

        return ['connection' => $connection, 'queue' => implode(',', $queues), 'concurrency' => $most]
            + ($count > 1 ? ['min-per-queue' => $least, 'weights' => array_fill(0, $count, 1)] : ['min-handlers' => $least]);
    }

    /**
     * @param array<string, mixed> $options
     * @return array<string, mixed>
     */
    private static function limitsOf(array $options): array
    {
        $backoff = self::text($options, 'backoff');
        $memory = self::text($options, 'memory');

        foreach (explode(',', $backoff) as $seconds) {
            self::number(['backoff' => $seconds], 'backoff');
        }
        return ($backoff === '' ? [] : ['backoff' => $backoff]) + [
            'tries' => (int) self::number($options, 'maxTries'),
            'timeout' => self::number($options, 'timeout'),
            'memory' => str_ends_with($memory, '%') ? $memory : (int) self::number($options, 'memory'),
            'sleep' => self::number($options, 'sleep'),
            'rest' => self::number($options, 'rest'),
            'max-jobs' => (int) self::number($options, 'maxJobs'),
            'max-time' => self::number($options, 'maxTime'),
            'nice' => (int) self::number($options, 'nice', mayBeNegative: true),
            'force' => (bool) $options['force'],
            'json' => (bool) $options['json'],
        ];
    }

    /**
     * Horizon puts each value on a command line, so null and false are empty.
     *
     * @param array<string, mixed> $options
     */
    private static function text(array $options, string $option): string
    {
        $items = is_array($options[$option]) ? $options[$option] : [$options[$option]];

        foreach ($items as $item) {
            if (!is_scalar($item ?? '') && !$item instanceof \Stringable) {
                throw new Refusal(self::nameOf($option) . ': it cannot hold ' . get_debug_type($item));
            }
        }
        return implode(',', $items);
    }

    /** @param array<string, mixed> $options */
    private static function number(array $options, string $option, bool $mayBeNegative = false): float
    {
        $text = self::text($options, $option) ?: '0';

        if (!is_numeric($text) || ($text < 0 && !$mayBeNegative)) {
            throw new Refusal(self::nameOf($option) . ": \"$text\" is not a number" . ($mayBeNegative ? '' : ' of 0 or more'));
        }
        return (float) $text;
    }

    private static function nameOf(string $option): string
    {
        return $option === 'maxTries' ? 'tries' : $option;
    }
}
