<?php

return ['redis' => ['client' => env('REDIS_CLIENT', 'phpredis'), 'options' => ['prefix' => ''], 'default' => ['url' => env('REDIS_URL')]]];
