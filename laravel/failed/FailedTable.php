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
    private const WORDS_PER_SEARCH = 6;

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
        $words = self::plainWordsIn($query->text);
        $reach = ($words ? self::IDS_PER_SEARCH : self::IDS_PER_QUERY) - 1;
        $position = $query->cursor === null ? null : (int) $query->cursor;

        while (($first = $this->idAfter($position, $query)) !== null) {
            $last = $query->isNewestFirst ? $first - $reach : min($first + $reach, $query->until);
            $rows = $this->mentioning($words, $this->between($first, $last, $query))
                ->orderBy('id', $query->isNewestFirst ? 'desc' : 'asc')->limit(self::ROWS_PER_QUERY)->get();

            $position = count($rows) === self::ROWS_PER_QUERY ? (int) $rows->last()?->id : $last;
            foreach ($rows as $row) {
                yield (string) $row->id => (object) (['id' => $row->{$this->idColumn}] + (array) $row);
            }
            yield (string) $position => $words ? max(0, $this->between($first, $position, $query)->count() - count($rows)) : 0;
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

    /**
     * The longest parts of a text that neither JSON nor a database's rules for case can disguise.
     *
     * @return list<string>
     */
    private static function plainWordsIn(string $text): array
    {
        preg_match_all('/[a-z0-9@.-]+/', strtolower($text), $found);
        $words = array_unique($found[0]);

        usort($words, fn ($one, $other) => strlen($other) <=> strlen($one));
        return array_slice($words, 0, self::WORDS_PER_SEARCH);
    }

    /** @param list<string> $words */
    private function mentioning(array $words, Builder $rows): Builder
    {
        foreach ($words as $word) {
            $rows->where(fn ($any) => $any->whereRaw('lower(payload) like ? or lower(exception) like ?', ["%$word%", "%$word%"])
                ->orWhere($this->idColumn, 'like', "%$word%"));
        }
        return $rows;
    }
}
