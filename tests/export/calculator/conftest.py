"""One headless Chromium for all tests of the calculator. It opens only local files."""

import os
import shutil

import pytest

# Nothing is looked up or fetched, by the browser or by a page.
OFFLINE = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
)


def start_browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for argument in (*OFFLINE, "--no-sandbox") if is_root else OFFLINE:
        options.add_argument(argument)
    # One process for all pages, each of which is dropped when the next opens, is much quicker.
    options.add_argument("--disable-features=BackForwardCache,RenderDocument")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))


@pytest.fixture(scope="session")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("install chromium and chromedriver (Debian's chromium-driver) on the PATH")
    with start_browser() as started:
        yield started
