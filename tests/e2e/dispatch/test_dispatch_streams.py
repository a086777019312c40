"""dispatch --lines and --each: a job for each line of input."""

import os
import re
import subprocess

import pytest

from support import procfs
from support.queues import Counts
from support.waiting import eventually

SAVED_AS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "blank lines": lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    "no last newline": lambda text: text[:-1],
    "all at once": lambda text: b"\xef\xbb\xbf" + text[:-1].replace(b"\n", b"\r\n\r\n"),
}


def rows(count):
    return b"".join(b'{"n":%d}\n' % number for number in range(count))


def from_file(app, content, *arguments, **options):
    path = app.folder / "input"
    path.write_bytes(content)
    with path.open("rb") as stdin:
        return app.dispatch(*arguments, stdin=stdin, **options)


def from_pipe(app, content, *arguments, **options):
    return app.dispatch(*arguments, feed=content, **options)


either_source = pytest.mark.parametrize("dispatch", [from_file, from_pipe])


@either_source
def test_lines_become_jobs_in_order(app, queue, server, dispatch):
    result = dispatch(app, rows(5000), "import", "--lines", "--tries=2")

    jobs = queue.ready()
    assert [job["data"] for job in jobs] == [{"n": number} for number in range(5000)]
    assert result.lines == [job["uuid"] for job in jobs]
    assert len(set(result.lines)) == 5000
    assert {(job["job"], job["maxTries"]) for job in jobs} == {("import", 2)}
    assert result.stderr == ""
    assert server.client.info("stats")["total_commands_processed"] < 500


@either_source
@pytest.mark.parametrize("style", SAVED_AS)
def test_how_a_file_was_saved_changes_nothing(app, queue, dispatch, style):
    dispatch(app, SAVED_AS[style](b'{"a":1}\n[2]\n'), "import", "--lines")
    dispatch(app, SAVED_AS[style](b"a.png\nb c.png\n"), "resize", "--each", "file={}")

    assert queue.ready_data() == [{"a": 1}, [2], {"file": "a.png"}, {"file": "b c.png"}]
    assert not any(b"\r" in payload for payload in queue.ready_raw())


@either_source
def test_empty_input_queues_nothing(app, server, dispatch):
    assert dispatch(app, b"", "import", "--lines").stdout == ""
    assert server.leftovers() == []


def test_a_bad_line_in_a_file_queues_nothing(app, server):
    result = from_file(app, rows(5000) + b'\n{"n":\n' + rows(1), "import", "--lines", status=65)

    assert re.search(r"line 5002\b.*JSON", result.stderr)
    assert "nothing" in result.stderr.lower()
    assert result.stdout == ""
    assert server.leftovers() == []


def test_a_bad_line_in_a_pipe_queues_exactly_the_lines_before_it(app, queue):
    result = from_pipe(app, rows(5000) + b'\n{"n":\n' + rows(1), "import", "--lines", status=65)

    assert re.search(r"line 5002\b.*JSON", result.stderr)
    assert re.search(r"\b5,?000\b", result.stderr)
    assert queue.ready_data() == [{"n": number} for number in range(5000)]
    assert result.lines == [job["uuid"] for job in queue.ready()]


@pytest.mark.parametrize("dispatch, queued", [(from_file, []), (from_pipe, [{"file": "a"}])])
def test_a_text_line_that_is_not_utf8_is_a_bad_line(app, queue, dispatch, queued):
    result = dispatch(app, b"a\ncaf\xe9\nb\n", "resize", "--each", "file={}", status=65)

    assert re.search(r"line 2\b.*UTF-8", result.stderr)
    assert queue.ready_data() == queued


def test_a_file_is_read_from_where_its_descriptor_stands(app, queue):
    path = app.folder / "input"
    path.write_bytes(b"header\n" + rows(2))
    with path.open("rb", buffering=0) as stdin:
        stdin.seek(len(b"header\n"))
        app.dispatch("import", "--lines", stdin=stdin)

    assert queue.ready_data() == [{"n": 0}, {"n": 1}]


def test_each_fills_parallels_placeholders(app, queue):
    pairs = ("all={}", "bare={.}", "base={/}", "stem={/.}", "both=out/{/.}.jpg<{}", "size:=64")

    from_pipe(app, b"in/a.b.png\nv1.2/README\n", "--each", "resize", *pairs)

    assert [list(data.values()) for data in queue.ready_data()] == [
        ["in/a.b.png", "in/a.b", "a.b.png", "a.b", "out/a.b.jpg<in/a.b.png", 64],
        ["v1.2/README", "v1.2/README", "README", "README", "out/README.jpg<v1.2/README", 64],
    ]


def test_a_line_is_only_ever_text(app, queue):
    lines = ["--queue=other", "42", '{"a":1}', '","admin":true,"x":"', "{/}", "a\\nb", " x\t"]

    from_pipe(app, "\n".join(lines).encode(), "--each", "echo", "text={}")

    assert queue.ready_data() == [{"text": line} for line in lines]


def test_nul_separated_items_may_hold_line_breaks(app, queue):
    from_pipe(app, b"a\nb\0c\r\0", "--each", "-0", "resize", "file={}")

    assert queue.ready_data() == [{"file": "a\nb"}, {"file": "c\r"}]


def test_a_delay_applies_to_every_line(app, queue):
    from_pipe(app, b"{}\n" * 2500, "import", "--lines", "--delay=1h")

    assert queue.counts() == Counts(delayed=2500)


@pytest.mark.parametrize("form", [["--lines"], ["--each", "text={}"]])
def test_lines_are_sent_when_the_input_goes_quiet(app, queue, form):
    tail = app.start("dispatch", "follow", *form, stdin=subprocess.PIPE)

    tail.write(b"1\n2\n3")
    eventually(lambda: len(tail.lines) == 2)
    assert queue.counts() == Counts(ready=2)
    tail.write(b"4\n")
    eventually(lambda: len(tail.lines) == 3)

    tail.finish()
    assert queue.ready_data()[2] in (34, {"text": "34"})


def test_a_quiet_stream_outlives_its_connection(app, queue, server):
    tail = app.start("dispatch", "follow", "--lines", stdin=subprocess.PIPE)
    tail.write(b"1\n")
    eventually(lambda: tail.lines)

    server.drop_clients()

    tail.finish(feed=b"2\n")
    assert queue.ready_data() == [1, 2]


def test_memory_does_not_grow_with_the_input(app, queue, server):
    ten_megabytes = (b'"' + b"x" * 1000 + b'"\n') * 10_000
    stream = app.start("dispatch", "import", "--lines", "--quiet", stdin=subprocess.PIPE)

    for _ in range(10):
        stream.write(ten_megabytes)
        eventually(lambda: queue.counts().ready == 10_000)
        server.client.flushall()

    assert procfs.peak_memory_mb(stream.pid) < 32 + procfs.SANITIZER_OVERHEAD_MB
    stream.finish()


def test_a_large_file_is_not_held_in_memory(app, queue):
    path = app.folder / "input"
    path.write_bytes((b'"' + b"x" * 1000 + b'"\n') * 100_000)

    with path.open("rb") as stdin:
        process = app.start("dispatch", "import", "--lines", stdin=stdin, stdout=subprocess.PIPE)
    ids = process.popen.stdout
    for _ in range(90_000):  # The unread ids keep it alive to be measured.
        assert ids.readline()

    assert procfs.peak_memory_mb(process.pid) < 32 + procfs.SANITIZER_OVERHEAD_MB
    process.finish()
    assert queue.counts() == Counts(ready=100_000)
    os.remove(path)


def test_a_terminal_shows_progress_before_the_input_ends(app, terminal):
    stream = app.start(
        "dispatch", "import", "--lines", stdin=subprocess.PIPE, stderr=terminal.device
    )

    def shows_a_count_after_more_input():
        stream.write(rows(100))
        return re.search(r"\b[\d,]+00\b", terminal.text())

    eventually(shows_a_count_after_more_input)
    stream.finish()
    assert str(len(stream.lines)) in terminal.text().replace(",", "")
