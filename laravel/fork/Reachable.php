<?php

declare(strict_types=1);

namespace QueueWork;

use ArrayObject;
use Closure;
use ReflectionClass;
use ReflectionFunction;
use SplDoublyLinkedList;
use SplObjectStorage;
use Throwable;

/** Finds the objects that the application holds, wherever it has put them. */
final class Reachable
{
    /** References can make an array contain itself. */
    private const ARRAY_DEPTH = 8;

    /** @var list<object> */
    public array $objects = [];
    /** The name of a property or key under which it keeps the id of this process. */
    public ?string $processIdName = null;

    /** @var array<int, true> */
    private array $seen = [];

    /** Starts from `$root`, global variables and static properties. */
    public function __construct(object $root)
    {
        $this->add([$root, $GLOBALS]);
        foreach (get_declared_classes() as $class) {
            try {
                $this->add((new ReflectionClass($class))->getStaticProperties());
            } catch (Throwable) {
                // Its defaults cannot be evaluated, so it has never been used.
            }
        }
        for ($next = 0; $next < count($this->objects); $next++) {
            $this->add(self::contents($this->objects[$next]));
        }
    }

    /** @param array<mixed> $values */
    private function add(array $values, int $depth = self::ARRAY_DEPTH): void
    {
        foreach ($values as $name => $value) {
            if (is_array($value) && $depth > 0) {
                $this->add($value, $depth - 1);
            } elseif (is_object($value) && !isset($this->seen[spl_object_id($value)])) {
                $this->seen[spl_object_id($value)] = true;
                $this->objects[] = $value;
            } elseif ($value === getmypid() && preg_match('/[\w.]*(pid|process.?id)$/i', (string) $name, $match)) {
                $this->processIdName = $match[0];
            }
        }
    }

    /** @return array<mixed> */
    private static function contents(object $object): array
    {
        if ($object instanceof Closure) {
            $function = new ReflectionFunction($object);
            return [$function->getClosureThis(), $function->getStaticVariables()];
        }
        $isContainer = $object instanceof ArrayObject || $object instanceof SplObjectStorage
            || $object instanceof SplDoublyLinkedList;
        return $isContainer ? $object->__serialize() : get_mangled_object_vars($object);
    }
}
