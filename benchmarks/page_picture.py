"""Take docs/page.png: the page, as it answers a question from the sample folder. Needs chromium on PATH.

python benchmarks/page_picture.py
"""

import argparse
import shutil

from common import ROOT
from playwright.sync_api import sync_playwright
from server import running_server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--question", default="How many vacation days do I get?")
    parser.add_argument("--out", default=ROOT / "docs" / "page.png")
    flags = parser.parse_args()

    with running_server(f"--context_path={ROOT / 'qa/sample/handbook'}") as (_, port), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 800, "height": 300}, device_scale_factor=2)
        page.goto(f"http://127.0.0.1:{port}")
        page.get_by_label("Question").fill(flags.question)
        page.keyboard.press("Enter")
        page.locator(".best").wait_for()
        page.get_by_label("Question").blur()
        page.screenshot(path=flags.out, full_page=True)


if __name__ == "__main__":
    main()
