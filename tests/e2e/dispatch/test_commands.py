"""Jobs that name a program: `dispatch -- PROGRAM` and `queue-work --allow-commands`."""

import os

import pytest

SAVE_ARGUMENTS = r"""printf '%s\0' "$@" >> "$HOME/arguments" """


def saved_arguments(app):
    return (app.folder / "arguments").read_bytes().split(b"\0")[:-1]


def test_arguments_arrive_byte_for_byte_and_meet_no_shell(app):
    arguments = [
        b"it's \"quoted\"", b"two\nlines", b"$(id)", b"*", b"", b"--queue=other", b"a=b", b"{}",
        "\N{ROCKET}".encode(), b"caf\xe9\xff",
    ]
    app.send("--", app.script("save", SAVE_ARGUMENTS), *arguments)

    app.drain("--allow-commands")

    assert saved_arguments(app) == arguments


def test_each_puts_a_line_of_any_bytes_in_one_argument(app):
    save = app.script("save", SAVE_ARGUMENTS)
    app.dispatch("--each", "--", save, "{}", "{.}.gz", feed=b"a b; id.log\n\xff.log\n")

    app.drain("--allow-commands")

    assert saved_arguments(app) == [b"a b; id.log", b"a b; id.gz", b"\xff.log", b"\xff.gz"]


def test_a_command_runs_where_it_was_sent_from_with_nothing_on_stdin(app, ledger):
    app.script("sender/where", 'note done "$(pwd -P) $(wc -c)"')
    sender = (app.folder / "sender").resolve()
    (sender / "inner").mkdir()
    app.send("--", "./where", cwd=sender)
    app.send("--dir=inner", "--", "../where", cwd=sender)

    app.drain("--allow-commands")

    assert ledger.details("done") == [f"{sender} 0", f"{sender}/inner 0"]


@pytest.mark.parametrize("way", [["--jobs=jobs"], ["--", "true"]])
def test_a_command_is_refused_unless_the_worker_allows_it(app, way):
    app.job("other")
    app.send("--", "touch", "ran")

    app.drain(*way)

    assert not (app.folder / "ran").exists()
    assert "--allow-commands" in app.failed()[0]["reason"]


def test_commands_and_named_jobs_share_a_worker(app):
    app.job("named")
    ids = [app.send("named"), app.send("--", "true")]

    assert app.drain("--allow-commands").succeeded() == ids


def test_a_missing_program_or_folder_is_named(app):
    (app.folder / "gone").mkdir()
    no_program = app.send("--", "no-such-program")
    no_folder = app.send("--dir=gone", "--", "true")
    os.rmdir(app.folder / "gone")

    app.drain("--allow-commands")

    assert "no-such-program" in app.show(no_program)["reason"]
    assert "/gone" in app.show(no_folder)["reason"]
