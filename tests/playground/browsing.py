"""Starting a playground and a headless Chromium, for the tests and the benchmark."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NAMES = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, NAMES)), None)


@contextmanager
def served(folder, *words):
    """Yield the process, with the `address` that it printed. It is ended as by Ctrl-C."""
    command = [sys.executable, "-P", "-m", "parqour", "playground", "--no-browser", "--port", "0"]
    process = subprocess.Popen(
        [*command, *words], cwd=folder, stdout=subprocess.PIPE, text=True, start_new_session=True
    )
    try:
        process.address = re.search(r"http://\S+", process.stdout.readline())[0]
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        finally:
            process.kill()
            process.stdout.close()


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM) as one,
    ):
        yield one


def point_of(page, row, column):
    """Return where a cell of the map that is being built lies in the window."""
    canvas = page.locator("#build-board canvas[data-geometry]")
    left, top, cell = map(float, canvas.get_attribute("data-geometry").split(","))
    box = canvas.bounding_box()
    return box["x"] + left + (column + 0.5) * cell, box["y"] + top + (row + 0.5) * cell


def drag(page, first, last):
    page.mouse.move(*point_of(page, *first))
    page.mouse.down()
    page.mouse.move(*point_of(page, *last))
    page.mouse.up()


def visit(page, view):
    page.get_by_role("navigation").get_by_role("button", name=view, exact=True).click()
