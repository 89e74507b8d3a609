"""A real browser, and a report to open in it."""

import os
import shutil

import pytest

import morl_norms
from morl_norms import report

FLAGS = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
FLAGS += ["disable-component-update", "disable-sync", "window-size=1300,1000"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not (program and (driver := shutil.which("chromedriver"))):
        pytest.skip("needs Chromium and ChromeDriver on the PATH")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        yield running


@pytest.fixture(scope="session")
def pacifist(tmp_path_factory):
    return report(
        morl_norms.load("pacifist"), tmp_path_factory.mktemp("report") / "pacifist.html"
    ).out.as_uri()
