<?php

declare(strict_types=1);

namespace QueueWork;

use Closure;
use Generator;
use Illuminate\Database\Query\Builder;

/**
 * The table of the two database drivers. Only its `id` is sure to have an index, so each query covers a
 * range of ids, and costs the same however large the table is and however few rows match.
 */
final class FailedTable implements FailedSource
{
    private const ROWS_PER_QUERY = 100;
    private const IDS_PER_QUERY = 5000;
    private const IDS_PER_SEARCH = 1000;

    /** @param Closure(): Builder $table */
    private function __construct(private Closure $table, private string $idColumn)
    {
    }

    public static function of(FailedJobs $jobs): ?self
    {
        $table = fn () => $jobs->table() ?? throw new Refusal('the failed jobs are in no table');
        $hasNumberedRows = $jobs->table() && is_numeric($table()->orderByDesc('id')->value('id') ?? 0);

        return $hasNumberedRows ? new self($table, $jobs->idColumn()) : null;
    }

    public function newest(): int
    {
        return (int) ($this->table)()->max('id');
    }

    public function counts(array $connections): array
    {
        $rows = ($this->table)()->whereIn('connection', $connections)->groupBy('queue')
            ->select('queue')->selectRaw('count(*) as total, max(id) as newest')->get();

        return array_values($rows->map(fn ($row) => ['queue' => (string) $row->queue, 'count' => (int) $row->total, 'until' => (int) $row->newest])->all());
    }

    public function walk(FailedQuery $query): Generator
    {
        $word = self::plainWordIn($query->text ?? '');
        $reach = ($word === '' ? self::IDS_PER_QUERY : self::IDS_PER_SEARCH) - 1;
        $position = $query->cursor === null ? null : (int) $query->cursor;

        while (($first = $this->idAfter($position, $query)) !== null) {
            $last = $query->isNewestFirst ? $first - $reach : min($first + $reach, $query->until);
            $rows = $this->between($first, $last, $query)
                ->when($word !== '', fn ($rows) => $rows->where(fn ($any) => $this->mention($any, $word)))
                ->orderBy('id', $query->isNewestFirst ? 'desc' : 'asc')->limit(self::ROWS_PER_QUERY)->get();

            $position = count($rows) === self::ROWS_PER_QUERY ? (int) $rows->last()?->id : $last;
            foreach ($rows as $row) {
                yield (string) $row->id => (object) (['id' => $row->{$this->idColumn}] + (array) $row);
            }
            yield (string) $position => $word === '' ? 0 : max(0, $this->between($first, $position, $query)->count() - count($rows));
        }
    }

    private function idAfter(?int $position, FailedQuery $query): ?int
    {
        $ids = ($this->table)();
        $id = $query->isNewestFirst
            ? $ids->where('id', '<=', min($query->until, ($position ?? PHP_INT_MAX) - 1))->max('id')
            : $ids->when($position !== null, fn ($later) => $later->where('id', '>', $position))->min('id');

        return $id === null || $id > $query->until ? null : (int) $id;
    }

    private function between(int $one, int $other, FailedQuery $query): Builder
    {
        return ($this->table)()->whereBetween('id', [min($one, $other), max($one, $other)])
            ->when($query->queues !== null, fn ($rows) => $rows->whereIn('queue', $query->queues))
            ->when($query->connections !== null, fn ($rows) => $rows->whereIn('connection', $query->connections));
    }

    /** The longest part of a text that neither JSON nor a database's rules for case can disguise. */
    private static function plainWordIn(string $text): string
    {
        preg_match_all('/[a-z0-9@.:=-]+/', strtolower($text), $words);
        return array_reduce($words[0], fn ($longest, $word) => strlen($word) > strlen($longest) ? $word : $longest, '');
    }

    private function mention(Builder $any, string $word): Builder
    {
        return $any->whereRaw('lower(payload) like ? or lower(exception) like ?', ["%$word%", "%$word%"])
            ->when($this->idColumn === 'uuid', fn ($any) => $any->orWhere('uuid', 'like', "%$word%"))
            ->when(ctype_digit($word) && strlen($word) < 10, fn ($any) => $any->orWhere('id', (int) $word));
    }
}
