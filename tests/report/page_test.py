"""Opens each command's page in Chromium, and uses it with the mouse and the keys.

/usr/bin/python3 tests/report/page_test.py build/bin/spillway
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement
from selenium.webdriver.support.ui import WebDriverWait

SPILLWAY = Path(sys.argv.pop(1)).resolve()
CASES = Path(__file__).resolve().parents[1] / "data/cases"
MARKUP = "</script><img src=x onerror=alert(1)>"
KERNELS = ".kernels [role=option] > :first-child"


def start_chromium() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    # Its sandbox does not start for root, as in a container.
    for flag in ("headless", "no-sandbox", "disable-component-update", "window-size=1440,1600"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


class Page(unittest.TestCase):
    browser: webdriver.Chrome
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        shutil.copytree(CASES, cls.folder, dirs_exist_ok=True)
        cls.browser = cls.enterClassContext(start_chromium())
        both = [(CASES / name).read_text() for name in ("filter_bank.cl", "smooth.cl")]
        many = [f"__kernel void fill_{i}(__global int *p) {{ *p = {i}; }}\n" for i in range(60)]
        (cls.folder / "all.cl").write_text("".join(both + many))

    def tearDown(self) -> None:
        self.assertEqual(self.browser.get_log("browser"), [])

    def write(self, form: str, *arguments: str, status: int = 0) -> Path:
        file = self.folder / f"{self._testMethodName}.{form}"
        command = [str(SPILLWAY), arguments[0], "--format", form, "-o", str(file), *arguments[1:]]
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache")}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return file

    def report(self, *arguments: str) -> dict[str, Any]:
        return dict(json.loads(self.write("json", *arguments).read_text()))

    def open(self, *arguments: str, status: int = 0) -> None:
        self.browser.get("about:blank")
        self.browser.get(self.write("html", *arguments, status=status).as_uri())
        self.one("h2, h3")

    def one(self, selector: str) -> WebElement:
        wait = WebDriverWait(self.browser, 60, poll_frequency=0.02)
        return wait.until(lambda browser: browser.find_element(By.CSS_SELECTOR, selector))

    def each(self, selector: str, expression: str = "e.textContent") -> list[Any]:
        script = f"return [...document.querySelectorAll(arguments[0])].map((e) => {expression})"
        return list(self.browser.execute_script(script, selector))

    def button(self, title: str) -> WebElement:
        return self.browser.find_element(By.XPATH, f"//button[.='{title}']")

    def press(self, *keys: str) -> None:
        ActionChains(self.browser).send_keys(*keys).perform()

    def expect_kernel(self, name: str) -> None:
        self.one(f"h2[title='{name}']")

    def lit_lines(self, state: str) -> list[set[str]]:
        panes = [f"[aria-label={pane}] .{state}" for pane in ("Source", "IR", "ISA")]
        return [set(self.each(pane, "e.dataset.line")) for pane in panes]

    def test_kernels_sort_and_filter(self) -> None:
        self.open("explain", "all.cl", "--summary")
        self.assertEqual(self.each(KERNELS)[0], "filter_bank")
        self.assertLess(len(self.each(KERNELS)), 30, "only the rows in view are drawn")
        self.button("Kernel").click()
        self.assertEqual(self.each(KERNELS)[:3], ["fill_0", "fill_1", "fill_2"])
        self.button("Kernel").click()
        self.assertEqual(self.each(KERNELS)[:3], ["smooth", "filter_bank", "fill_59"])
        self.button("Occupancy").click()
        self.assertEqual(self.each(KERNELS)[0], "filter_bank")
        self.press("/", "SMO gfx")
        self.assertEqual(self.each(KERNELS), ["smooth"])
        self.assertEqual(self.one("header [role=status]").text, "1 of 62 kernels")

    def test_keys_reach_every_kernel_and_the_address_keeps_it(self) -> None:
        self.open("explain", "all.cl", "--summary")
        self.press("/", "fill", Keys.ENTER, Keys.END)
        last, before = self.each(KERNELS)[:-3:-1]
        self.expect_kernel(last)
        self.press("k")
        self.expect_kernel(before)
        self.browser.refresh()
        self.expect_kernel(before)

    def test_source_ir_and_machine_code_are_linked(self) -> None:
        self.open("explain", "filter_bank.cl")
        line = "filter_bank.cl:16"
        row = self.one(f"[aria-label=Source] [data-line='{line}'] .label")
        row.click()
        self.assertEqual(self.lit_lines("linked"), [{line}] * 3)
        ActionChains(self.browser).move_to_element(self.one("h2")).perform()
        self.assertEqual(self.lit_lines("hovered"), [set()] * 3)
        ActionChains(self.browser).move_to_element(row).perform()
        self.assertEqual(self.lit_lines("hovered"), [{line}] * 3)
        offsets = [int(text, 16) for text in self.each("[aria-label=ISA] .label")]
        self.assertEqual(offsets, sorted(offsets))
        self.press("f", "global_store")
        self.assertEqual(self.lit_lines("linked"), [{"filter_bank.cl:21"}] * 3)

    def test_the_peak_opens_into_its_holders(self) -> None:
        kernel = self.report("explain", "filter_bank.cl")["kernels"][0]
        self.open("explain", "filter_bank.cl")
        self.assertNotIn(True, self.each(".holders table", "e.checkVisibility()"))
        self.one(".peak").click()
        self.assertEqual(self.each(".holders table", "e.checkVisibility()"), [True, True])
        shown = self.each(".holders .wide:nth-of-type(1) td:nth-child(4)")
        self.assertEqual(shown, [str(holder["registers"]) for holder in kernel["peak"]["holders"]])
        chosen = self.one("[aria-label=ISA] [aria-selected=true] .live")
        self.assertEqual(chosen.text, str(kernel["peak"]["live"]))

    def test_occupancy_is_charted_through_the_kernels_own_point(self) -> None:
        occupancy = self.report("explain", "filter_bank.cl")["kernels"][0]["occupancy"]
        self.open("explain", "filter_bank.cl", "--summary")
        self.assertEqual(self.each(".charts b"), ["VGPRs", "LDS", "threads a block"])
        for chart in range(1, 4):
            figure = f".charts figure:nth-child({chart})"
            point = self.one(f"{figure} .now")
            ActionChains(self.browser).move_to_element_with_offset(point, -1, 0).perform()
            self.assertRegex(self.one(f"{figure} .readout").text, f": {occupancy['waves']} waves$")

    def test_dark_mode_follows_the_system_and_a_key(self) -> None:
        def is_dark() -> bool:
            colour = self.each("body", "getComputedStyle(e).backgroundColor")[0]
            return int(colour.removeprefix("rgb(").split(",")[0]) < 128

        self.open("explain", "smooth.cl", "--summary")
        self.assertFalse(is_dark())
        dark = [{"name": "prefers-color-scheme", "value": "dark"}]
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": dark})
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.setEmulatedMedia", {})
        self.assertTrue(is_dark())
        self.press("d")
        self.assertFalse(is_dark())

    def test_source_and_paths_stay_text(self) -> None:
        name = "<img src=x> & {report}.cl"
        line = f"__kernel void k(__global int *p) {{ *p = 1; }} // <!--<script> {MARKUP} "
        (self.folder / name).write_bytes(line.encode() + b"\xe9\r\n")
        self.open("explain", name)
        self.assertEqual(self.one(".subject").text, name)
        self.assertIn(MARKUP, self.each("[aria-label=Source]")[0])
        self.assertEqual(self.each("img"), [])

    def test_diff_gives_the_cause_and_keeps_names_text(self) -> None:
        for factor in (1, 16):
            saved = self.report("explain", "wide_dot.cl", "--target=gfx1030", f"-DUNROLL={factor}")
            saved["kernels"][0]["name"] = MARKUP
            (self.folder / f"{factor}.json").write_text(json.dumps(saved))
        self.open("diff", "1.json", "16.json", status=1)
        self.assertEqual(self.each("header .tag"), ["failed"])
        self.assertRegex(self.one(".finding").text, "(?s)wide_dot.cl:11.*unrolled 16 times")
        self.assertEqual(self.one("h2").text, MARKUP)
        self.assertEqual(self.each("img"), [])

    def test_a_profile_is_heat_on_the_source(self) -> None:
        def hottest() -> list[str]:
            return self.each(".heat-map [style='--heat: 1;']", "e.dataset.line")

        self.open("profile", "smooth.toml", "--simulate", "--target", "gfx942", "--blocks", "2")
        self.assertEqual(hottest(), ["smooth.cl:6"])
        self.button("Divergent").click()
        self.assertEqual(hottest(), [])

    def test_tune_lists_its_candidates(self) -> None:
        self.open("tune", "smooth.toml", "--budget", "1")
        data = json.loads(self.each("#report")[0])
        self.assertEqual(len(self.each(".candidates tbody tr")), len(data["kernels"][0]["tried"]))
        self.assertEqual(self.each(".patch > div"), data["patch"].splitlines())
        self.assertIn("speed-up", self.each("dt"))
        self.assertIn("Moves that did not apply", self.each("h3"))

    def test_a_timeline_folds_the_loop_and_a_finding_leads_to_its_call(self) -> None:
        for name in ("timeline/chain.c", "timeline/chain.cl", "verify/host.h"):
            shutil.copy(CASES.parent / name, self.folder)
        subprocess.run(["cc", "-g", "chain.c", "-ochain", "-lOpenCL"], cwd=self.folder, check=True)
        self.open("timeline", "--", "./chain")
        self.assertEqual(self.each("details > .step .what .mono"), ["scale", "square", "smooth"])
        self.assertEqual(self.each("summary > :nth-child(3)")[-1], "100")
        self.assertRegex(self.one(".activity .copy-time").get_attribute("d"), "V0(.[0-4]|H)")
        self.each("details", "e.open = false")
        self.button("chain.c:14").click()
        self.assertEqual(self.each(".step:focus .tag"), ["repeated-copy"])

    def test_the_saved_patch_is_the_one_that_fit_wrote(self) -> None:
        self.open("fit", "filter_bank.cl", "--target=gfx942", "--max-regs=200", "--patch=fit.patch")
        self.assertEqual(self.each("h3 .tag"), ["fits"])
        where = {"behavior": "allow", "downloadPath": str(self.folder)}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", where)
        self.one("a[download]").click()
        saved = self.folder / "spillway.patch"
        wait = WebDriverWait(self.browser, 60, poll_frequency=0.02)
        wait.until(lambda _: saved.exists() and saved.stat().st_size > 0)
        self.assertEqual(saved.read_bytes(), (self.folder / "fit.patch").read_bytes())


if __name__ == "__main__":
    unittest.main()
