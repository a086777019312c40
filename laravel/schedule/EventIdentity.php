<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;
use DateTimeInterface;
use Illuminate\Console\Application as Artisan;
use Illuminate\Console\Scheduling\CallbackEvent;
use Illuminate\Console\Scheduling\Event;
use Illuminate\Contracts\Container\Container;
use Illuminate\Database\Eloquent\Model;
use ReflectionFunction;

/** What tells one scheduled event from another, and is the same on every host. */
final class EventIdentity
{
    private const MAX_DEPTH = 3;
    private const MAX_TRAITS = 64;

    /** The name for an event that is new. */
    public string $title;

    /** What stays when its arguments change: its description, or the first word of its command. */
    public string $kind;

    /** @var list<string> hashes of its expression and arguments, or of a closure's code and variables */
    public array $traits = [];

    /** @var array<string, list<string>> */
    private static array $sources = [];

    public function __construct(Event $event)
    {
        $command = self::withoutDates(self::command($event));
        $words = explode(' ', $command);
        $text = self::withoutDates((string) $event->description) ?: $command ?: 'closure';
        $text = (string) preg_replace('/\s+|@(?=@)/', ' ', mb_scrub($text));

        $this->title = mb_strcut(trim($text), 0, 200);
        $this->title .= $this->title === 'closure' ? " at $event->expression" : '';
        $this->kind = hash('crc32c', $event->description || !$command ? $this->title : $words[0]);
        $this->add('expression', $event->expression, 0);
        if ($event instanceof CallbackEvent) {
            $this->add('callback', (fn () => $this->callback)->call($event), 0);
            $this->add('parameters', (fn () => $this->parameters)->call($event), 0);
        } else {
            $this->add('words', $words, 0);
        }
    }

    /** Without the path to PHP, which differs between hosts. */
    public static function command(Event $event): string
    {
        return str_replace(Artisan::formatCommandString(''), '', (string) $event->command);
    }

    /** A date of about now is most likely made from now(), so it identifies nothing. */
    private static function withoutDates(string $text): string
    {
        $year = (int) date('Y');
        $years = implode('|', range($year - 1, $year + 1));
        return (string) preg_replace("/\\b($years)-\\d\\d-\\d\\d([ T]\\d\\d:\\d\\d[\\d:.+Z-]*)?/", 'DATE', $text);
    }

    private function add(string $path, mixed $value, int $depth): void
    {
        if (count($this->traits) >= self::MAX_TRAITS || $value instanceof DateTimeInterface || $value instanceof Container) {
            return;
        }
        if (is_scalar($value)) {
            $this->traits[] = hash('crc32c', "$path=" . self::withoutDates((string) $value));
        } elseif ($value instanceof Model) {
            $this->add($path, $value::class . json_encode($value->getKey()), $depth);
        } elseif ($value instanceof Closure) {
            $function = new ReflectionFunction($value);
            $this->add($path, self::source($function), $depth);
            $this->addAll($path, $function->getStaticVariables(), $depth);
        } elseif (is_object($value)) {
            // The name of an anonymous class goes on with the path of its file.
            $this->add($path, strtok($value::class, "\0"), $depth);
            $this->addAll($path, (array) $value, $depth);
        } elseif (is_array($value)) {
            $this->addAll($path, $value, $depth);
        }
    }

    /** @param array<mixed> $members */
    private function addAll(string $path, array $members, int $depth): void
    {
        foreach ($depth < self::MAX_DEPTH ? array_slice($members, 0, self::MAX_TRAITS, true) : [] as $key => $member) {
            $this->add("$path." . substr((string) strrchr("\0$key", "\0"), 1), $member, $depth + 1);
        }
    }

    /** Its text and not its line number, which any edit above it changes. */
    private static function source(ReflectionFunction $function): string
    {
        $file = (string) $function->getFileName();
        $first = (int) $function->getStartLine();
        $lines = self::$sources[$file] ??= is_file($file) ? (file($file) ?: []) : [];

        return implode('', array_slice($lines, $first - 1, $function->getEndLine() - $first + 1)) ?: $function->getName();
    }
}
