"""Works the page of `canon view` in a browser: for its tests, its benchmark and its picture."""

import os
import re
import shutil
import time
from contextlib import closing, contextmanager

from playwright.sync_api import expect, sync_playwright

CHOSEN = "[data-box][data-marks~=chosen]"
BROWSERS = {"chromium": ["chromium", "google-chrome"], "firefox": ["firefox-esr", "firefox"]}
FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update"


@contextmanager
def browser(name):
    """The browser on PATH, or the one that the variable CHROMIUM or FIREFOX names, headless."""
    path = os.environ.get(name.upper()) or next(filter(None, map(shutil.which, BROWSERS[name])), "")
    assert path, f"install {name}, or set {name.upper()} to its path"
    # This channel drives a stock Firefox, by WebDriver BiDi.
    options = {"channel": "moz-firefox"} if name == "firefox" else {"args": FLAGS.split()}
    with (
        sync_playwright() as driver,
        closing(driver[name].launch(executable_path=path, **options)) as running,
    ):
        yield running


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def box(page, text, pane="#graph"):
    """The first node or group with a line that reads `text`."""
    line = page.locator("text", has_text=re.compile(f"^{re.escape(text)}$"))
    return page.locator(f"{pane} [data-box]", has=line).first


def find(page, text):
    """Choose the first item of the list that has `text`."""
    page.fill("#search", text)
    page.press("#search", "Enter")


def open_tab(page, name):
    page.locator("#tabs button", has_text=name).click()


def follow(page, link, heading):
    """Click a link, and wait for its view."""
    page.locator(link).first.click()
    expect(page.locator("#heading")).to_contain_text(heading)


def until(condition):
    """Wait for `condition()`. Playwright's own wait needs eval, which the page forbids."""
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def address(page):
    return page.evaluate("location.href")


def scale(page, pane="#graph"):
    return float(re.search(r"scale\((.*)\)", page.get_attribute(f"{pane} svg > g", "transform"))[1])


def in_sight(page, locator, pane="#graph"):
    inner, outer = locator.bounding_box(), page.locator(pane).bounding_box()
    return all(
        outer[start] <= inner[start] <= outer[start] + outer[extent] - inner[extent]
        for start, extent in (("x", "width"), ("y", "height"))
    )
