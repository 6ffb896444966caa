#!/usr/bin/env python3
"""`fit` beside Clang's cap alone, at each kernel's next two occupancy steps. It needs no GPU.

bench/fit_amd.py MANIFEST.toml

[[kernel]]
name = "filter_bank"
target = "gfx942"
block = "256"
folder = "../tests/data/cases"      # relative to the manifest
input = ["filter_bank.cl"]          # the source and its options, as spillway takes them
plain = ["clang-22", "-O3", "..."]  # one plain compile, which a fit's time is measured in
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SPILLWAY = Path(__file__).resolve().parents[1] / "build/bin/spillway"


def timed(command: list[str], folder: Path) -> tuple[float, str]:
    """With an empty cache. Status 1 is a budget that is not met, which the report shows."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "XDG_CACHE_HOME": cache}
        start = time.perf_counter()
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode > 1:
        raise RuntimeError(done.stderr)
    return seconds, done.stdout


def report(job: Json, folder: Path, *arguments: str) -> tuple[float, Json]:
    options = ["--target", job["target"], "--kernel", job["name"], "--block", job["block"]]
    command = [str(SPILLWAY), *arguments, *job["input"], *options, "--format", "json"]
    seconds, text = timed(command, folder)
    return seconds, json.loads(text)["kernels"][0]


def two_steps(job: Json, folder: Path) -> list[Json]:
    plain = min(timed(job["plain"], folder)[0] for _ in range(2))
    waves = report(job, folder, "explain", "--summary")[1]["occupancy"]["waves"]
    rows = []
    for _ in range(2):
        seconds, fitted = report(job, folder, "fit", "--waves", str(waves + 1))
        if not fitted["vendor_cap"]["waves"] > waves:
            break
        waves = fitted["vendor_cap"]["waves"]
        rows.append({**fitted, "time": seconds / plain})
    return rows


def added(row: Json, build: str, figure: str) -> int:
    return int(row[build][figure] - row["before"][figure])


def line(row: Json) -> str:
    cells = [row["name"], row["target"], row["before"]["registers"], row["vendor_cap"]["registers"]]
    cells += [added(row, build, "stack_bytes") for build in ("vendor_cap", "patched", "after")]
    cells += [row["before"]["instructions"]]
    cells += [f"{added(row, build, 'instructions'):+}" for build in ("vendor_cap", "after")]
    cells += [added(row, "after", "shared_bytes"), f"{row['time']:.0f}"]
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("manifest", type=Path)
    manifest = parser.parse_args().manifest
    rows = []
    for job in tomllib.loads(manifest.read_text(encoding="utf-8-sig"))["kernel"]:
        for row in two_steps(job, manifest.parent / job["folder"]):
            print(line(row), flush=True)
            rows.append(row)
    for build in ("vendor_cap", "patched", "after"):
        scratch = sum(max(0, added(row, build, "stack_bytes")) for row in rows)
        growth = sum(added(row, build, "instructions") for row in rows)
        size = sum(row["before"]["instructions"] for row in rows)
        print(
            f"{build}: {scratch} B of scratch added, {100 * growth / size:.1f}% more instructions"
        )
    print(f"{sum(row['met'] for row in rows)} of {len(rows)} met")


if __name__ == "__main__":
    main()
