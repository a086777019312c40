<?php

declare(strict_types=1);

namespace QueueWork;

use Illuminate\Console\Scheduling\Event;

/**
 * Names the events of a schedule. Locks, claims, pauses and history go by name, so an event keeps
 * the name that it had in the last schedule that was built, if it can be recognised there.
 *
 * @phpstan-type Entry array{name: string, kind: string, traits: list<string>,
 *     former?: list<string>, changed_by?: string, contested_until?: int}
 */
final class EventNames
{
    private const CONTESTED_SECONDS = 600;

    /** @var list<EventIdentity> */
    private array $identities;

    /** @var array<int, Entry> by the event's position */
    private array $entries = [];

    /** @var array<int, int> */
    private array $contestedUntil = [];

    /** @var array<string, true> */
    private array $ambiguous = [];

    /**
     * @param list<Event> $events
     * @param list<Entry> $known the entries of the last schedule
     */
    public function __construct(array $events, array $known)
    {
        $this->identities = array_map(fn (Event $event) => new EventIdentity($event), $events);
        $kinds = [];
        foreach ($this->identities as $index => $identity) {
            $kinds[$identity->kind]['new'][$index] = $identity->traits;
        }
        foreach ($known as $entry) {
            $kinds[$entry['kind']]['old'][] = $entry;
        }
        foreach ($kinds as $kind) {
            $this->matchUnchanged($kind['new'] ?? [], $kind['old'] ?? []);
            $this->matchChanged($kind['new'] ?? [], $kind['old'] ?? []);
        }
        $this->nameTheRest($events);
    }

    /** @return Entry */
    public function entry(int $index): array
    {
        return $this->entries[$index];
    }

    /** Whether it is one of several that only their order tells apart, and their number has changed. */
    public function isAmbiguous(string $name): bool
    {
        return isset($this->ambiguous[$name]);
    }

    /**
     * @param array<int, list<string>> $new
     * @param list<Entry> $old
     */
    private function matchUnchanged(array $new, array $old): void
    {
        [$indexes, $entries] = [[], []];
        foreach ($new as $index => $traits) {
            $indexes[implode($traits)][] = $index;
        }
        foreach ($old as $entry) {
            $entries[implode($entry['traits'])][] = $entry;
        }
        foreach (array_intersect_key($entries, $indexes) as $traits => $equals) {
            foreach (array_slice($equals, 0, count($indexes[$traits])) as $place => $entry) {
                $this->entries[$indexes[$traits][$place]] = $entry;
                if (count($equals) !== count($indexes[$traits])) {
                    $this->ambiguous[$entry['name']] = true;
                }
            }
        }
    }

    /**
     * An event is recognised as the only one of its kind, or by traits that no other of its kind has.
     *
     * @param array<int, list<string>> $new
     * @param list<Entry> $old
     */
    private function matchChanged(array $new, array $old): void
    {
        $taken = array_column(array_intersect_key($this->entries, $new), 'name', 'name');
        $newCounts = array_count_values(array_merge(...$new));
        $holders = [];
        foreach ($old as $place => $entry) {
            foreach ($entry['traits'] as $trait) {
                $holders[$trait][] = $place;
            }
        }
        foreach (array_diff_key($new, $this->entries) as $index => $traits) {
            $votes = count($new) === 1 && count($old) === 1 ? [0] : [];
            foreach ($traits as $trait) {
                if ($newCounts[$trait] === 1 && count($holders[$trait] ?? []) === 1) {
                    $votes[] = $holders[$trait][0];
                }
            }
            $counts = array_count_values(array_filter($votes, fn (int $place) => !isset($taken[$old[$place]['name']])));
            if ($counts) {
                $entry = $old[(int) array_search(max($counts), $counts, true)];
                $taken[$entry['name']] = $entry['name'];
                $this->inherit($index, $entry);
            }
        }
    }

    /**
     * If another host undoes a change, there was none: the two hosts have different events, which
     * must not share a lock.
     *
     * @param Entry $entry
     */
    private function inherit(int $index, array $entry): void
    {
        $traits = $this->identities[$index]->traits;
        $host = (string) gethostname();

        if (($entry['contested_until'] ?? 0) > time()) {
            $this->contestedUntil[$index] = time() + self::CONTESTED_SECONDS;
        } elseif (($entry['former'] ?? null) === $traits && ($entry['changed_by'] ?? $host) !== $host) {
            $this->entries[$index] = ['traits' => $traits, 'contested_until' => time() + self::CONTESTED_SECONDS] + $entry;
        } else {
            $this->entries[$index] = ['traits' => $traits, 'former' => $entry['traits'], 'changed_by' => $host] + $entry;
        }
    }

    /** @param list<Event> $events */
    private function nameTheRest(array $events): void
    {
        $taken = array_column($this->entries, 'name', 'name');
        $numbers = [];

        foreach (array_diff_key($this->identities, $this->entries) as $index => $identity) {
            $suffix = " at {$events[$index]->expression}";
            $needsSuffix = isset($taken[$identity->title]) && $identity->title !== "closure$suffix";
            $name = $stem = $identity->title . ($needsSuffix ? $suffix : '');
            while (isset($taken[$name])) {
                $numbers[$stem] = ($numbers[$stem] ?? 1) + 1;
                $name = "$stem ($numbers[$stem])";
            }
            $taken[$name] = $name;
            $this->entries[$index] = ['name' => $name, 'kind' => $identity->kind, 'traits' => $identity->traits];
            if (isset($this->contestedUntil[$index])) {
                $this->entries[$index]['contested_until'] = $this->contestedUntil[$index];
            }
        }
    }
}
