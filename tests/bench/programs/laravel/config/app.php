<?php

use Illuminate\Support\DefaultProviders;

return [
    'name' => 'bench',
    'env' => 'production',
    'debug' => false,
    'timezone' => 'UTC',
    'providers' => class_exists(DefaultProviders::class) ? (new DefaultProviders())->toArray() : [
        Illuminate\Bus\BusServiceProvider::class,
        Illuminate\Cache\CacheServiceProvider::class,
        Illuminate\Database\DatabaseServiceProvider::class,
        Illuminate\Filesystem\FilesystemServiceProvider::class,
        Illuminate\Foundation\Providers\ConsoleSupportServiceProvider::class,
        Illuminate\Queue\QueueServiceProvider::class,
        Illuminate\Redis\RedisServiceProvider::class,
    ],
];
