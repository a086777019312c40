<?php

declare(strict_types=1);

namespace App\Jobs;

use App\Models\User;
use Illuminate\Contracts\Queue\ShouldQueue;
use Illuminate\Mail\Mailable;
use Illuminate\Support\Facades\Validator;

/** Notes its process and its start in $BENCH_STARTS, and does the work that its kind names. */
final class Measured implements ShouldQueue
{
    private const WAIT_MICROSECONDS = 100_000;

    public function __construct(public string $kind)
    {
    }

    public function handle(): void
    {
        $starts = (string) getenv('BENCH_STARTS');

        file_put_contents($starts, sprintf("%d %.6F\n", getmypid(), hrtime(true) / 1e9), FILE_APPEND);
        match ($this->kind) {
            'noop' => null,
            'wait' => usleep(self::WAIT_MICROSECONDS),
            'mail' => $this->renderMail(),
            'hold' => $this->waitFor("$starts.over"),
        };
    }

    private function renderMail(): void
    {
        $users = User::query()->orderBy('name')->limit(10)->get();

        Validator::validate($users->first()->toArray(), ['name' => 'required|max:80', 'email' => 'required|email']);
        (new Mailable())->to($users->first())->subject('Your team')->view('team', ['users' => $users])->render();
        usleep(self::WAIT_MICROSECONDS);
    }

    private function waitFor(string $file): void
    {
        while (!file_exists($file)) {
            usleep(self::WAIT_MICROSECONDS);
        }
    }
}
