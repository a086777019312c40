"""The command lines of the two programs that have verbs."""

import pytest

from support.syntax import flags_of, verbs_of


@pytest.mark.parametrize("program", ["queue-ctl", "queue-schedule"])
def test_each_verb_has_a_help_of_its_own(app, program):
    for verb in verbs_of(program):
        assert app.run(program, verb, "--help").stdout.startswith(f"Usage: {program} {verb} [")


def test_a_verb_takes_only_its_own_flags_and_points_to_its_help(schedule):
    assert "--wait" in flags_of("queue-schedule", "lock")
    assert "--wait" not in flags_of("queue-schedule", "list")
    for arguments in [("list", "--wait=1"), ("list", "extra"), ("lock", "name"), ("unlock",)]:
        assert f"queue-schedule {arguments[0]} --help" in schedule(*arguments, status=64).stderr
    assert "is empty" in schedule("pause", "", status=64).stderr


def test_a_flags_value_is_not_taken_for_the_verb(schedule):
    assert len(schedule("--prefix", "list", "--count", "2", "next", "@daily").lines) == 2
