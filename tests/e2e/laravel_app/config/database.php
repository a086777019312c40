<?php

declare(strict_types=1);

return [
    'default' => env('DB_CONNECTION', 'sqlite'),
    'connections' => [
        'sqlite' => ['driver' => 'sqlite', 'database' => database_path('database.sqlite')],
        'pgsql' => [
            'driver' => 'pgsql',
            'host' => env('DB_HOST'),
            'port' => env('DB_PORT'),
            'database' => env('DB_DATABASE'),
            'username' => env('DB_USERNAME'),
        ],
    ],
    'redis' => json_decode(env('REDIS_SETTINGS', 'null'), true) ?? [
        'client' => env('REDIS_CLIENT', 'phpredis'),
        'options' => ['prefix' => env('REDIS_PREFIX')],
        'default' => [
            'host' => env('REDIS_HOST'),
            // No default: a test must never reach a Redis that it did not start.
            'port' => env('REDIS_PORT') ?? throw new RuntimeException('REDIS_PORT is not set'),
            'password' => env('REDIS_PASSWORD'),
            'database' => env('REDIS_DB', 0),
        ],
    ],
];
