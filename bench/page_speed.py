#!/usr/bin/python3
"""How long Chromium takes to open a page of `--format html`, and to sort and search it.

bench/page_speed.py PAGE.html

Each run starts a fresh browser. Opening is timed from the start of the navigation to the frame
that has the table and the first kernel.
"""

import argparse
from pathlib import Path
from statistics import median

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

RUNS = 5
MEASURE = """
const done = arguments[0];
const painted = () => new Promise((go) => requestAnimationFrame(() => setTimeout(go)));
async function timed(action) {
  const start = performance.now();
  action();
  await painted();
  return performance.now() - start;
}
(async () => {
  while (!document.querySelector("h2")) await painted();
  await painted();
  const open = performance.now();
  const kernels = document.querySelector("header [role=status]").textContent;
  const sort = await timed(() => document.querySelector(".titles button").click());
  const box = document.querySelector("header input");
  box.value = "e";
  const search = await timed(() => box.dispatchEvent(new Event("input")));
  done([kernels, {open, sort, search}]);
})();
"""


def measure(page: Path) -> tuple[str, dict[str, float]]:
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-component-update", "window-size=1440,1200"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as browser:
        browser.get(page.resolve().as_uri())
        kernels, milliseconds = browser.execute_async_script(MEASURE)
    return kernels, milliseconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("page", type=Path)
    page = parser.parse_args().page
    runs = [measure(page) for _ in range(RUNS)]
    print(f"{runs[0][0]}, {page.stat().st_size / 2**20:.1f} MiB")
    for step in ("open", "sort", "search"):
        seconds = [milliseconds[step] / 1000 for _, milliseconds in runs]
        print(f"| {step} | {median(seconds):.2f} | {max(seconds):.2f} |")


if __name__ == "__main__":
    main()
