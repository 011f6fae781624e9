"""Takes docs/screenshot.png: the quick start, after it has trained.

python tools/screenshot.py SITE [BACKEND]
"""

import sys
from pathlib import Path

from borch_notebook.browser import launch_options
from borch_notebook.server import serving
from playwright.sync_api import sync_playwright

TARGET = Path(__file__).parents[1] / "docs/screenshot.png"
BACKEND = sys.argv[2] if len(sys.argv) > 2 else "auto"

with serving({"/": Path(sys.argv[1])}) as origin, sync_playwright() as playwright:
    page = playwright.chromium.launch(**launch_options()).new_page(viewport={"width": 1180, "height": 760})
    page.set_default_timeout(1_800_000)
    page.goto(f"{origin}/lab/index.html?path=01-quick-start.ipynb&backend={BACKEND}")
    page.locator("#borch-compute", has_text="MB").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    page.locator(".jp-OutputArea", has_text="Not yet").wait_for(state="attached")
    page.locator("h2", has_text="Training").evaluate("heading => heading.scrollIntoView()")
    page.wait_for_timeout(1000)
    page.screenshot(path=TARGET)
