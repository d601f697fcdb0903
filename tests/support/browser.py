"""Headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 375, "height": 667}

# The shell draws no window around a page, and so opens one in a quarter of the time.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
# Frames are checked one by one, since axe-core cannot enter a sandboxed one.
_AXE_OPTIONS = {"resultTypes": ["violations"], "iframes": False, "preload": False}


@contextmanager
def chromium():
    """Yield Playwright's browser, or skip the test with the reason."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu"])


def serious_violations(page):
    """Return what axe-core finds serious or critical in a page or a frame, a line for each."""
    axe = pytest.importorskip("axe_playwright_python.sync_playwright")
    return [
        f"{violation['id']}: {node['html'][:200]} {node['failureSummary']}"
        for violation in axe.Axe().run(page, options=_AXE_OPTIONS).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
