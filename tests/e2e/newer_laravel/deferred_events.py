"""Scheduled events that hand work to a detached PHP, as Laravel 13 has two ways to do."""

import pytest


@pytest.fixture
def app(laravel):
    return laravel.as_home()


@pytest.mark.parametrize("statement", [
    r"$schedule->call(fn () => (new Illuminate\Concurrency\ConcurrencyManager(app()))"
    r"->driver('process')->defer($work))",
    r"app()->register(Illuminate\Concurrency\ConcurrencyServiceProvider::class);"
    r" config(['queue.connections.detached.driver' => 'background']);"
    r" $schedule->job(Illuminate\Queue\CallQueuedClosure::create($work), null, 'detached')",
], ids=["Concurrency::defer", "background driver"])
def test_the_work_is_done(schedule, laravel, ledger, statement):
    laravel.schedule(r"$work = static fn () => \App\Ledger::note('late', '', 0, null)", statement)
    schedule.start("run").finish()
    assert ledger.events() == ["late"]
