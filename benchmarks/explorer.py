"""Times the explorer in Chromium with 2,000 points: from an event to the frame that answers it.

python -m benchmarks.explorer
"""

import shutil
import subprocess
import sys

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import print_header, print_row

HOVERS = 100
# Answers are drawn as they arrive, so the next frame is the one that shows them.
TIMER = """([type, part]) => {
    window.took = new Promise((report) => addEventListener(type, ({ timeStamp }) => {
        const observer = new MutationObserver(() => {
            observer.disconnect();
            requestAnimationFrame(() => report(performance.now() - timeStamp));
        });
        observer.observe(document.querySelector(`[data-part=${part}]`), { childList: true });
    }, { once: true, capture: true }));
}"""


def _settle(page: Page) -> None:
    page.wait_for_selector("main[aria-busy=false] .verdict", timeout=300_000)


def _hovers(page: Page) -> list[float]:
    box, times = page.locator("[data-part=points]").bounding_box(), []
    for across, down in np.random.default_rng(0).uniform(0.1, 0.9, (HOVERS, 2)).tolist():
        page.evaluate(TIMER, ["pointermove", "vote"])
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"])
        times.append(page.evaluate("took"))
    return times


def _changes_of_k(page: Page) -> list[float]:
    """Through every step of the slider, from 1 to 199."""
    slider, times = page.locator("[name=k]"), []
    slider.press("Home")
    for _ in range(int(slider.get_attribute("max"))):
        _settle(page)
        page.evaluate(TIMER, ["input", "mapTitle"])
        slider.press("ArrowRight")
        times.append(page.evaluate("took"))
    return times


def main() -> None:
    command = [sys.executable, "-m", "tonari", "explore", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(word for word in server.stdout.readline().split() if "://" in word)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1440, "height": 900})
                page.goto(f"{address}#classify?n=2000&k=15")
                print_header("2,000 points", "Median", "95th percentile", "Worst")
                for name, act in (("Hovering, k = 15", _hovers), ("A change of k", _changes_of_k)):
                    _settle(page)
                    times = np.percentile(act(page), [50, 95, 100])
                    print_row(name, *(f"{milliseconds:.0f} ms" for milliseconds in times))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
