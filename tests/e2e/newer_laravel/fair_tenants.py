"""Groups in an application that knows nothing of them, with spatie/laravel-multitenancy."""

import pytest

from support.groups import group_keys, groups
from support.waiting import eventually

SIZE = "return Queue::size()"


@pytest.fixture(autouse=True)
def tenants(project):
    project.add_tenants("ann", "bob", "cyd")


def bill(project, tenant, count, more=""):
    project.evaluate(rf"""
        Spatie\Multitenancy\Models\Tenant::firstWhere('name', '{tenant}')->makeCurrent();
        foreach (range(1, {count}) as $number) {{
            App\Jobs\Bill::dispatch("{tenant[0]}$number"){more};
        }}
    """)


def run_one_by_one(app, ledger):
    """The bills in the order that they ran, each of which must have seen its own tenant."""
    app.drain("--queue=default", "--concurrency=1")
    bills = [entry for entry in ledger if entry.event[1:].isdigit()]
    assert all(entry.id[0] == entry.event[0] for entry in bills)
    return [entry.event for entry in bills]


@pytest.mark.parametrize("is_limited, order", [
    (False, "a1 a2 a3 a4 b1 b2 c1"), (True, "a1 b1 c1 a2 b2 a3 a4"),
])
def test_one_command_makes_tenants_take_turns(project, ledger, server, is_limited, order):
    app = project.as_home()
    if is_limited:
        app.ctl("limit", "--by=context.tenantId")
    for tenant, count in (("ann", 4), ("bob", 2), ("cyd", 1)):
        bill(project, tenant, count)

    assert run_one_by_one(app, ledger) == order.split()
    assert group_keys(server) == []


def test_on_group_names_the_group(project, ledger):
    app = project.as_home()
    app.ctl("limit", "--by=group")
    bill(project, "ann", 2, "->onGroup('big')")
    bill(project, "bob", 1, "->onGroup('big')")
    bill(project, "cyd", 1, "->onGroup(7)")

    assert groups(app, "waiting") == {"big": (3,), "7": (1,)}
    assert run_one_by_one(app, ledger) == ["a1", "c1", "a2", "b1"]


def test_laravel_counts_and_clears_jobs_that_wait_in_groups(project, ledger, server):
    app = project.as_home()
    bill(project, "ann", 4)
    bill(project, "bob", 2)
    app.ctl("limit", "--by=context.tenantId")
    assert groups(app, "waiting") == {"1": (4,), "2": (2,)}
    assert project.evaluate(SIZE) == 6

    assert "Cleared 6 jobs" in project.artisan("queue:clear", "--force").stdout

    assert project.evaluate(SIZE) == 0
    eventually(lambda: groups(app, "waiting") == {})
    bill(project, "ann", 1)
    assert run_one_by_one(app, ledger) == ["a1"]
    assert group_keys(server) == []
