"""Headless Chromium, used as a person would: by what things are called."""

import os
import shutil
from contextlib import suppress

from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException, ElementNotInteractableException,
    StaleElementReferenceException,
)
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.remote.webelement import WebElement

from .ports import Port
from .waiting import eventually

Point = tuple[float, float]

FIND_CONTROL = """
const [label, within, row] = arguments;
const controls =
  document.querySelectorAll(`${within} :is(a, button, summary):not([aria-disabled])`);
const control = [...controls].find((element) =>
  element.innerText.trim() === label && (!row || element.closest("tr")?.innerText.includes(row)));
control?.scrollIntoView({ block: "center" });
return control;
"""

# The page was drawn again, or a dialog or notice has yet to go.
NOT_CLICKED = (
    StaleElementReferenceException, ElementClickInterceptedException,
    ElementNotInteractableException,
)

FLAGS = (
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
    "--hide-scrollbars", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


def panel(title: str) -> str:
    return f'section[aria-label="{title}"]'


def program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not on the PATH"
    return path


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = program("chromium")
        for flag in FLAGS + (("--no-sandbox",) if os.geteuid() == 0 else ()):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self._port = Port()  # Selenium's own choice could be taken before it is used.
        service = Service(program("chromedriver"), port=self._port.number)
        self.driver = webdriver.Chrome(service=service, options=options)

    def close(self) -> None:
        self.driver.quit()
        self._port.close()

    def emulate(self, width: int = 1280, height: int = 900, scheme: str = "light",
                is_phone: bool = False) -> None:
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False,
        })
        self.driver.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": is_phone})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}],
        })

    def open(self, url: str) -> None:
        self.driver.get(url)

    def visit(self, link: str, view: str) -> None:
        """Signs in with a dashboard's link, and opens a view such as `failed?text=a`."""
        self.open(link)
        self.see("Live", ".pulse")
        eventually(lambda: self.find_all("h1"))
        self.go(view)

    def go(self, view: str) -> None:
        self.driver.execute_script("location.hash = arguments[0]", view)

    def evaluate(self, expression: str):
        return self.driver.execute_script(f"return {expression}")

    def text(self, selector: str = "body") -> str:
        """What is shown in all that match, with single spaces."""
        return " ".join(self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText).join(' ')",
            selector,
        ).split())

    def see(self, text: str, selector: str = "body") -> None:
        __tracebackhide__ = True
        try:
            eventually(lambda: text in self.text(selector))
        except AssertionError:
            raise AssertionError(f"{text!r} is not in {self.text(selector)!r}") from None

    def see_no(self, text: str, selector: str = "body") -> None:
        __tracebackhide__ = True
        eventually(lambda: text not in self.text(selector))

    def see_rows(self, count: int, within: str = "main") -> None:
        __tracebackhide__ = True
        try:
            eventually(lambda: len(self.find_all(f"{within} tbody tr")) == count)
        except AssertionError:
            raise AssertionError(f"not {count} rows in {self.text(within)!r}") from None

    def control(self, label: str, within: str = "body", row: str = "") -> WebElement:
        """The link or button with this text, in the table row that holds `row` if given."""
        __tracebackhide__ = True
        return eventually(lambda: self.driver.execute_script(FIND_CONTROL, label, within, row))

    def click(self, label: str, within: str = "body", row: str = "") -> None:
        """Clicks such a control, and takes the pointer away, so that it holds no list still."""
        __tracebackhide__ = True

        def attempt() -> bool:
            element = self.driver.execute_script(FIND_CONTROL, label, within, row)
            with suppress(*NOT_CLICKED):
                return bool(element) and element.click() is None
            return False

        try:
            eventually(attempt)
        except AssertionError:
            raise AssertionError(f"cannot click {label!r} in {self.text(within)!r}") from None
        self.point_at((0, 0))

    def confirm(self, label: str, within: str = "body", row: str = "") -> None:
        """Clicks a button, and then its namesake in the dialog."""
        __tracebackhide__ = True
        self.click(label, within, row)
        self.click(label, "dialog")

    def box(self, element: WebElement) -> dict[str, float]:
        """Where it is in the window."""
        return self.driver.execute_script("return arguments[0].getBoundingClientRect()", element)

    def middle(self, element: WebElement) -> Point:
        box = self.box(element)
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def is_in_sight(self, element: WebElement) -> bool:
        """Whether its middle is in the window, with nothing over it."""
        return self.driver.execute_script(
            "const [e, x, y] = arguments; return e.contains(document.elementFromPoint(x, y))",
            element, *self.middle(element),
        )

    def point_at(self, point: Point) -> None:
        self._mouse("mouseMoved", point)

    def click_at(self, point: Point, count: int = 1) -> None:
        """A `count` of 2 makes it the second half of a double click."""
        for kind in ("mousePressed", "mouseReleased"):
            self._mouse(kind, point, button="left", clickCount=count)

    def tap(self, point: Point) -> None:
        for kind, points in (("touchStart", [{"x": point[0], "y": point[1]}]), ("touchEnd", [])):
            self.driver.execute_cdp_cmd(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points}
            )

    def search(self, text: str) -> None:
        """Enters this in the view's own search box, or else in the sidebar's."""
        boxes = self.find_all("[type=search]")
        boxes[-1].send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER, Keys.ESCAPE)

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def find_all(self, selector: str) -> list[WebElement]:
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def faults(self) -> list[str]:
        """Exceptions and breaches of the page's security policy, since the last call."""
        entries = self.driver.get_log("browser")
        return [entry["message"] for entry in entries if entry["source"] != "network"]

    def _mouse(self, kind: str, point: Point, **details: object) -> None:
        self.driver.execute_cdp_cmd(
            "Input.dispatchMouseEvent", {"type": kind, "x": point[0], "y": point[1], **details}
        )
