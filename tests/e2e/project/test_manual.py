"""The examples in the README and the manual work as they stand, and its links lead somewhere."""

import os
import re

import pytest

from support.paths import BIN, EXAMPLE, REPOSITORY
from support.waiting import eventually

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
JOBS = ["send-invoice", "report", "import", "resize", "render", "upload", "tell", "reindex",
        "rebuild", "App/Jobs/Mail"]
# These two take a fixed port, and an id that stands for any.
NOT_TO_BE_RUN = re.compile(r"queue-ctl serve|…")


def blocks(language):
    for page in PAGES:
        for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S):
            yield page.name, block


def commands(program):
    """Each page's lines that run the program."""
    found = {}
    for name, block in blocks("sh"):
        for line in block.splitlines():
            command = re.sub(r"\s+# .*", "", line)
            if re.search(rf"(^|\| )({program}) ", command) and not NOT_TO_BE_RUN.search(command):
                found.setdefault(name, []).append(command)
    return [pytest.param(lines, id=name) for name, lines in found.items()]


@pytest.fixture
def home(app):
    """A folder with the files that the examples mention."""
    for name in JOBS:
        app.job(name)
    for name in ["handle.sh", "import.sh", "backup.sh", "prune.sh", "DIR/any", "bin/convert",
                 "bin/notify-someone"]:
        app.script(name, "true")
    for name in ["rows", "rows.jsonl", "a.png", "a.log"]:
        (app.folder / name).write_text('{"row":1}\n')
    for name in ["customers.csv", "invoices.csv", "images.csv"]:
        (app.folder / name).write_text("id,tenant,file,width\n1,acme,a.png,100\n")
    for name in ["handler.py", "video.py"]:
        (app.folder / name).write_text((EXAMPLE / "handlers" / "handler.py").read_text())
    app.runner.environment["PATH"] = f"{BIN}:{app.folder}/bin:{os.environ['PATH']}"
    return app


@pytest.mark.parametrize("lines", commands("dispatch|queue-ctl"))
def test_commands_succeed(home, lines):
    home.worker("--queue=default,mail", "--allow-commands", "--jobs=jobs")

    for line in lines:
        asks = re.match(r"queue-ctl (forget|prune|clear)", line)
        home.runner.run("sh", "-c", f"{line} --force" if asks else line)


@pytest.mark.parametrize("lines", commands("queue-work"))
def test_workers_start(home, lines):
    for line in lines:
        worker = home.runner.start("sh", "-c", f"exec {line}")
        eventually(lambda: "watching" in worker.stdout or not worker.is_running())
        worker.stop()


@pytest.mark.parametrize("text", [
    pytest.param(block, id=name) for name, block in blocks("yaml")
    if re.search(r"^(pools|queues|schedule):", block, re.M)])
def test_settings_load(home, text):
    (home.folder / "queue.yaml").write_text(text)

    if "pools:" in text:
        assert "watching" in home.work("--stop-when-empty").stdout
    if "queues:" in text:
        queue = re.search(r"^queues:\n +(\w+)", text, re.M)[1]
        assert "in force" in home.work("--stop-when-empty", f"--queue={queue}", "--", "true").stdout
    if "schedule:" in text:
        assert home.run("queue-schedule", "list", "--json").rows


def test_the_example_job_runs(app):
    [text] = [block for _, block in blocks("sh") if "jobs/greet" in block]
    app.job("greet").write_text(text)
    app.send("greet", "name=Ada")
    app.send("greet")

    worker = app.drain("--tries=3")

    assert [row["message"] for row in worker.logged("output")] == ["Hello, Ada"]
    assert [row["reason"] for row in app.failed()] == ["no name was given"]


def test_links_lead_to_pages_and_headings():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-")
                                  for each in headings], f"{page.name} links to #{anchor}"
