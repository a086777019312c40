"""A walk through the page's main views, for each kind of installation."""

from .browser import Browser, panel


def found_states(browser: Browser) -> dict[str, str]:
    """The state of each job that a search lists, by its id."""
    ids, states = browser.text("td.main .aside"), browser.text("[data-title=State]")
    return dict(zip(ids.split(), states.split(), strict=True))


def tour(browser: Browser, text: str, *, done: str, failed: str, waiting: str, error: str,
         name: str, batch: str) -> None:
    """The text finds three jobs. It retries the failed one, and cancels the waiting and a batch."""
    browser.search(text)
    browser.see_rows(3)
    assert found_states(browser) == {done: "done", failed: "failed", waiting: "ready"}
    browser.confirm("Cancel job", row=waiting)
    browser.see("before it ran", "#toast")
    browser.see_rows(2)

    browser.go(f"job?id={done}")
    browser.see(f"{name} done", "h1")
    browser.go("names")
    browser.see(name, panel("Figures"))

    browser.go("batches")
    browser.confirm("Cancel batch", row=batch)
    browser.see(f"{batch} cancelled", "tbody")

    browser.go("failed")
    browser.see(error, panel("By cause"))
    browser.go(f"job?id={failed}")
    browser.see(error, panel("Summary"))
    browser.click("Retry")
    browser.see("ready", "h1")
    browser.go("failed")
    browser.see("There are no failed jobs")
