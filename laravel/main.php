<?php

// The programs carry this folder inside them, and PHP reads it from standard input: this file
// first, then a name and a text for each class. core/laravel/application.c has the other side.

declare(strict_types=1);

namespace QueueWork;

/** @var list<string> $parts */
$sources = array_column(array_chunk(array_slice($parts, 1), 2), 1, 0);
unset($parts);

spl_autoload_register(static function (string $class) use ($sources): void {
    if (isset($sources[$class])) {
        eval($sources[$class]);
    }
});
unset($sources);

exit(Bridge::main($_SERVER['argv']));
