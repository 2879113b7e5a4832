"""The first screen of a report as a picture. Usage: python docs/picture.py REPORT PICTURE"""

import io
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

if __name__ == "__main__":
    report, picture = map(Path, sys.argv[1:])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 900}, device_scale_factor=1.5)
        page.goto(report.resolve().as_uri())
        Image.open(io.BytesIO(page.screenshot())).quantize(128).save(picture, optimize=True)
