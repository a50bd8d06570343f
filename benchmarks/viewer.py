"""Times `canon view` on a model, and its page from the request to the first painted overview.

PYTHONPATH=tests python benchmarks/viewer.py MODEL
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from viewing import BROWSERS, browser

RUNS = 5
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def seconds_to_show(page, url: str) -> float:
    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(url)
    page.evaluate(PAINTED)
    seconds = time.perf_counter() - start
    assert page.locator("#graph [data-box]").count()
    return seconds


def main(model: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder, "page.html"), time.perf_counter()
        subprocess.run([sys.executable, "-m", "canon", "view", model, "-o", path], check=True)
        print(
            f"canon view: {time.perf_counter() - start:.2f} s, {path.stat().st_size / 1e6:.1f} MB"
        )
        for name in BROWSERS:
            with browser(name) as running:
                page = running.new_page(viewport={"width": 1400, "height": 900})
                for view in ("result", "source"):
                    url = f"{path.as_uri()}#view={view}"
                    times = [seconds_to_show(page, url) for _ in range(RUNS)]
                    median, slowest = statistics.median(times), max(times)
                    print(f"{name}, {view}: median {median:.2f} s, slowest {slowest:.2f} s")


if __name__ == "__main__":
    main(sys.argv[1])
