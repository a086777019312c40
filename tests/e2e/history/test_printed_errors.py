"""The error of a failed job, as real interpreters print it."""

import sys

PYTHON, NODE, PHP = [sys.executable, "-c"], ["node", "-e"], ["php", "-d", "display_errors=1", "-r"]

PROGRAMS = {
    "RangeError: card declined": [*NODE, """
        Error.stackTraceLimit = 300;
        (function deep(n) { if (!n) throw new RangeError("card declined"); deep(n - 1); })(250)"""],
    "Declined: no funds": [*NODE, """
        throw Object.assign(new Error("no funds"), {stack: "Declined: no funds\\n    at f (a.js)",
                                                    order: 17})"""],
    "Error: reset by the bank": [*NODE, """
        throw new TypeError("fetch failed", {cause: new Error("reset by the bank")})"""],
    "RuntimeException: SMTP 550": [*PHP, """
        function deep($n) { $n ? deep($n - 1) : throw new RuntimeException("SMTP 550"); }
        deep(250);"""],
    "KeyError: 'sku'": [*PYTHON, "raise ExceptionGroup('some tasks failed', [KeyError('sku')])"],
    "ValueError: bad reply: <p><p>": [*PYTHON, "raise ValueError('bad reply: ' + '<p>' * 3000)"],
    "ZeroDivisionError": [*PYTHON, "print('one more row\\n' * 400); 1 / 0"],
    "IndexError": [*PYTHON, "import atexit; atexit.register(lambda: {}[1]); [][1]"],
}


def test_it_is_found_whatever_is_printed_below_it(app):
    expected = {app.send("--", *program): error for error, program in PROGRAMS.items()}
    app.drain("--allow-commands")

    found = {row["id"]: row["error"][:len(expected[row["id"]])] for row in app.failed()}

    assert found == expected
    assert len(app.failed("--text=RangeError: card")) == 1
    shown = app.ctl("show", next(iter(expected))).stdout
    assert "Error    RangeError: card declined" in shown and "start of its output is not" in shown


def test_a_resident_handlers_earlier_error_is_not_blamed(app):
    handler = app.script("resident", """
        echo 'ready 1' >&3
        read -r job <&3; echo 'ValueError: handled'; echo 'done 1' >&3
        read -r job <&3; seq 1000; echo 'disk is full'; exit 1""")
    app.send("first"), app.send("second")
    app.drain("--resident", "--concurrency=1", "--", handler)

    assert [(row["job"], row["error"]) for row in app.failed()] == [("second", "disk is full")]
