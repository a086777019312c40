"""dispatch --csv, and the placeholders that it shares with --each."""

import csv
import io
import json
import random
import subprocess

import pytest

from support import procfs
from support.waiting import eventually

PEOPLE = [
    {"id": "007", "name": "Émile, Jr.", "note": 'said "hi"\nand left'},
    {"id": "1e3", "name": " a;b ", "note": ""},
]


def written(rows, names=None, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, names or list(rows[0]), **{"lineterminator": "\n"} | dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def from_file(app, content, *arguments, **options):
    path = app.folder / "input.csv"
    path.write_bytes(content)
    with path.open("rb") as stdin:
        return app.dispatch("--csv", *arguments, stdin=stdin, **options)


def arguments_of(queue):
    return [data["argv"] for data in queue.ready_data()]


PLAIN = written(PEOPLE)
SAVED_AS = {
    "commas": PLAIN,
    "semicolons": written(PEOPLE, delimiter=";"),
    "tabs": written(PEOPLE, delimiter="\t"),
    "bars": written(PEOPLE, delimiter="|"),
    "all quoted, with a byte-order mark": b"\xef\xbb\xbf" + written(PEOPLE, quoting=csv.QUOTE_ALL),
    "CRLF": PLAIN.replace(b"\n", b"\r\n"),
    "CR": PLAIN.replace(b"\n", b"\r"),
    "no last line end": PLAIN[:-1],
    "a sep line": b"\xef\xbb\xbfsep=:\r\n" + written(PEOPLE, delimiter=":"),
    "empty rows": b',,\n\n' + written(PEOPLE, lineterminator='\n\n,,\n"","",""\n \n'),
    "empty columns": written(PEOPLE, lineterminator=",,\n"),
    "an empty first column": written(PEOPLE, ["", *PEOPLE[0]]),
    "two files joined": written(PEOPLE[:1]) + b"\xef\xbb\xbf" + written(PEOPLE[1:]),
}


def test_however_it_was_saved_it_gives_the_same_jobs(app, queue, server):
    for style, content in SAVED_AS.items():
        from_file(app, content, "import")
        app.dispatch("--csv", "import", feed=content)
        assert queue.ready_data() == PEOPLE * 2, style
        server.client.flushall()


def test_what_another_writer_makes_of_any_cells_is_read_back(app, queue, server):
    rng = random.Random(1)
    for delimiter in ",;\t":
        rows = [
            {name: "".join(rng.choices('ab0 ,;\t|"\n\\{}é😀', k=rng.randrange(9))) for name in "abc"}
            | {"n": str(number)} for number in range(4000)
        ]
        from_file(app, written(rows, delimiter=delimiter, lineterminator="\r\n"), "import", "-q")
        assert queue.ready_data() == rows
        server.client.flushall()


def test_unusual_headers_and_cells(app, queue, server):
    for content, flags, data in [
        (b'name\nAl\n"B, C"\nname\n', [], [{"name": "Al"}, {"name": "B, C"}, {"name": "name"}]),
        (b"email\n\na\n", [], [{"email": "a"}]),
        (b"full name\nAl\n\n", [], [{"full name": "Al"}]),
        (b"price\n1,5\n", ["--delimiter=;"], [{"price": "1,5"}]),
        (b"a;b, net;c\n1;2;3\n", [], [{"a": "1", "b, net": "2", "c": "3"}]),
        (b"a,b\tc\n1,2\t3\n", ["--delimiter=tab"], [{"a,b": "1,2", "c": "3"}]),
        (b'a, b\n1 , "x, y" \n', [], [{"a": "1", "b": "x, y"}]),
        (b'a ,"b\nc"\n5" disk,"x" \n', [], [{"a": '5" disk', "b\nc": "x"}]),
        (b",a\n0,x\n", [], [{"": "0", "a": "x"}]),
        (b"a,b\n1,2,\n3,4,\n", [], [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]),
        (b"land,rank 2027\n\nPeru,1\n", [], [{"land": "Peru", "rank 2027": "1"}]),
        (b"land,in 2027\nPeru,yes\n", [], [{"land": "Peru", "in 2027": "yes"}]),
        (b"a,b\nx,none\ny,2\n", [], [{"a": "x", "b": "none"}, {"a": "y", "b": "2"}]),
        (b"a, 2027\nx,y\n", ["--delimiter=,"], [{"a": "x", "2027": "y"}]),
        (b"a,b\n", [], []),
        (b"", [], []),
    ]:
        from_file(app, content, "import", *flags)
        assert queue.ready_data() == data, content
        server.client.flushall()


def test_a_bad_file_is_refused_by_line_and_cause_and_queues_nothing(app, server):
    for content, line, cause in [
        (b"Sales\n\na,b\n1,2\n", 3, "if line 1 is a title"),
        (b'Sales\n"a";"b"\n1;2\n', 2, "if line 1 is a title"),
        (b"Our customers\n\nemail\na@example.com\n", 1, "it looks like a title"),
        (b"# Exported today\nemail\na@example.com\n", 1, "it looks like a title"),
        (b"Sales,,\na,b,c\n1,2,3\n", 2, "if line 1 is a title"),
        (b"Sales, 2027\na;b;c\n1;2;3\n", 2, "if line 1 is a title"),
        (b"Sales, 2027\nname,city\nAl,Rome\n", 2, "if line 1 is a title"),
        (b"Exported:;04.01.2027\n;\nname;city\nAl;Rome\n", 3, "if line 1 is a title"),
        (b"Sales,January 2027\nid,name\n1,Al\n", 3, "if line 1 is a title"),
        (b"Sales,Europe\n\nname,email\nAl,a@example.com\n", 4, "if line 1 is a title"),
        (b"\na,b,a\n1,2,3\n", 2, 'repeats the name "a", in columns 1 and 3'),
        (b'a,b\r\n"1\r\n1",2\r\n3\r\n', 4, "it has 1 cell, but the header has 2"),
        (b"a,b\r1,2\r3,4,5\r", 3, "it has 3 cells"),
        (b"a,b\n1,2\nDoe, Jo,\n", 3, "it has 3 cells"),
        (b"a,,c\n1,,3\n4,5,6\n", 3, "column 2 has a value, but no name"),
        (b'a,b,c;"d\n1,2,e"\n1,2,3\n', 1, "stray quote"),
        (b"sep=:\n::\n1::\n", 2, "no names"),
        (b"a,b;c\n1,2;3\n", 1, "a comma or a semicolon could be the delimiter"),
        (b"price\n1\n1,5\n", 3, "--delimiter"),
        (b'a,b\n1,2\n3,"4\n5,6\n', 3, "never closed"),
        (b'a,b\n1,"2"x\n3,"4"\n', 2, "closing quote of cell 2"),
        ("a,b\n1,2\n".encode("utf-16"), 1, "UTF-16"),
        ("a,b\n1,2\n".encode("utf-16-le"), 1, "UTF-16"),
        ("a,b\n1,2\n3,é\n".encode("cp1252"), 3, "Windows-1252"),
        (b"PK\3\4\x14\0", 1, "workbook"),
        (b"a,b\n" + b"," * 20_000 + b"1\n", 2, "16384 cells"),
        (b'"a' + b"\n" * (2 << 20), 1, "1 MiB"),
    ]:
        message = from_file(app, content, "import", status=65).stderr
        assert f"line {line}: " in message and cause in message, content[:40]
        assert "nothing was queued" in message and server.leftovers() == []


def test_a_pipe_is_queued_as_it_comes_and_up_to_its_bad_row(app, queue):
    stream = app.start("dispatch", "--csv", "import", stdin=subprocess.PIPE)
    stream.write(b"a,b\r\n1,2\r")
    eventually(lambda: queue.ready_data() == [{"a": "1", "b": "2"}])
    stream.write(b"\n3,4\r\n5\r\n6,7\r\n")
    message = stream.finish(65).stderr
    assert "line 4: " in message and "the 2 jobs up to line 3 were queued" in message


def test_cells_fill_pairs_tags_group_and_unique_key(app, queue):
    from_file(app, b"id,Price (net),file,org\n1,5,a/b.png,acme\n1,6,c,acme\n2,7,{id},\n", "import",
              "file=in/{file/.}", "cost=${Price (net)}", "at={#}:{1}:{{id}}", 'json:={"a":1}',
              "--tag=all", "--tag={org}", "--group={org}", "--unique-key=row:{id}")
    first, last = queue.ready()
    assert first["data"] == {"id": "1", "Price (net)": "5", "org": "acme", "file": "in/b",
                             "cost": "$5", "at": "1:1:{id}", "json": {"a": 1}}
    assert (first["tags"], first["group"]) == (["all", "acme"], "acme")
    assert (last["tags"], last.get("group"), last["data"]["file"]) == (["all"], None, "in/{id}")


def test_cells_fill_a_commands_words_or_follow_them(app, queue):
    content = b"a,b\n-x y,$(z)\n"
    from_file(app, content, "--", "sh", "-c", 'echo "${b}" | awk "{print $1}"', "{b}", "{1}")
    from_file(app, content, "--", "echo")
    assert arguments_of(queue) == [
        ["sh", "-c", 'echo "${b}" | awk "{print $1}"', "$(z)", "-x y"], ["echo", "-x y", "$(z)"]
    ]


def test_a_placeholder_that_cannot_be_filled_queues_nothing(app, server):
    for argument, status, cause in [
        ("to={emial}", 64, "{emial} is no column: there are {id}, {email}"),
        ("to={3}", 64, "{3} is no column"),
        ("--tag={}", 64, "{} is no column"),
        ("--queue=mail-{id}", 64, "a column cannot fill --queue"),
        ("--unique-key=same", 64, "only the first"),
        ("--unique-key={email}", 65, "line 3: its unique key is empty"),
    ]:
        assert cause in from_file(app, b"id,email\n1,a\n2,\n", "j", argument, status=status).stderr
    assert server.leftovers() == []


def test_a_line_fills_parallels_placeholders_and_the_labels(app, queue):
    app.dispatch("--each", "--tag=n{#}", "--group={//}", "--", "sh", "-c", "${1} ${#} a{2}",
                 "{#}", "{1}", "{1/.}", "{//}", feed=b"img/a.png\n\nb\n")
    assert [words[2:] for words in arguments_of(queue)] == [
        ["${1} ${#} a{2}", "1", "img/a.png", "a", "img"], ["${1} ${#} a{2}", "2", "b", "b", "."]
    ]
    assert [(job["tags"], job["group"]) for job in queue.ready()] == [
        (["n1"], "img"), (["n2"], ".")
    ]


def test_what_only_parallel_could_fill_is_refused(app, server):
    for words in (["j", "gpu={%}"], ["--", "echo", "{}", "{%}"], ["--", "echo", "{= s/a/b/ =}"]):
        for mode in ("--each", "--csv"):
            assert "GNU parallel's" in app.dispatch(mode, *words, feed=b"a\nb\n", status=64).stderr
    assert server.leftovers() == []


def test_rows_can_be_a_batch_whose_results_are_awaited(app):
    app.job("echo", 'printf "done %s\\n" "$(cat)" >&3')
    app.worker()
    result = from_file(app, PLAIN, "echo", "--batch", "--wait")
    assert [json.loads(line) for line in result.lines[-2:]] == PEOPLE


@pytest.mark.parametrize("line_end", [b"\n", b"\r"])
def test_memory_stays_flat(app, queue, server, line_end):
    stream = app.start("dispatch", "--csv", "import", "-q", "--tag={a}", stdin=subprocess.PIPE)
    stream.write(b"a,b" + line_end)
    for _ in range(5):
        stream.write((b'1,"' + b"x" * 2000 + b'"' + line_end) * 5000)
        eventually(lambda: queue.counts().ready == 5000)
        server.client.flushall()

    assert procfs.peak_memory_mb(stream.pid) < 32 + procfs.SANITIZER_OVERHEAD_MB
    stream.finish()
