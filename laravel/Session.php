<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Foundation\Application;
use Throwable;

/** Answers questions about failed jobs and batches, a line for a line. core/laravel/session.c asks them. */
final class Session
{
    /** So that a deploy which gives no sign of itself is seen too. */
    private const LONGEST_LIFE_SECONDS = 300;

    private ?FailedPages $pages = null;
    private ?FailedActions $actions = null;

    public function __construct(private Application $app, private Channel $channel)
    {
    }

    public function serve(): int
    {
        $restartAtBoot = self::lastRestart();
        $end = hrtime(true) + self::LONGEST_LIFE_SECONDS * 1e9;
        $isFirst = true;

        ini_set('memory_limit', '-1');
        foreach ($this->channel->rows() as $question) {
            $isOld = !$isFirst && (hrtime(true) > $end || self::hasMoved($question['folder']) || self::lastRestart() > $restartAtBoot);
            $answer = $isOld ? ['is_old_release' => true] : $this->tryToAnswer($question);
            $this->channel->send(json_encode($answer, JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR));
            $isFirst = false;
        }
        return 0;
    }

    /** The cache may be in a database that is away, which is for the question itself to report. */
    private static function lastRestart(): int
    {
        return rescue(fn () => Release::lastRestart(), 0, report: false);
    }

    private static function hasMoved(string $folder): bool
    {
        clearstatcache(true);
        return realpath($folder) !== getcwd();
    }

    /**
     * @param array<string, mixed> $question
     * @return array<string, mixed>
     */
    private function tryToAnswer(array $question): array
    {
        try {
            return $this->answer($question);
        } catch (Throwable $problem) {
            $this->disconnect();
            return ['error' => mb_strcut(Bridge::summary($problem), 0, 600) . '. `php artisan queue:failed` must work first'];
        }
    }

    /**
     * @param array<string, mixed> $question
     * @return array<string, mixed>
     */
    private function answer(array $question): array
    {
        return match ($question['ask']) {
            'counts' => $this->pages()->counts(),
            'page' => $this->pages()->read($question),
            'retry' => $this->actions()->retry($question['ids']),
            'forget' => $this->actions()->forget($question['ids']),
            'batches' => (new Batches($this->app))->page($question['limit'], $question['cursor'] ?? null),
            'cancel-batch' => (new Batches($this->app))->cancel($question['id'], $question['queue']),
            default => throw new Refusal("the bridge has no question {$question['ask']}"),
        };
    }

    private function pages(): FailedPages
    {
        return $this->pages ??= new FailedPages($this->app);
    }

    private function actions(): FailedActions
    {
        return $this->actions ??= new FailedActions($this->app);
    }

    /** Laravel connects again by itself only after the errors that it knows by their text. */
    private function disconnect(): void
    {
        foreach ($this->app->resolved('db') ? $this->app->make('db')->getConnections() : [] as $connection) {
            $connection->disconnect();
        }
    }
}
