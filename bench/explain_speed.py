#!/usr/bin/env python3
"""The time and memory of `explain` on NVIDIA's libraries.

    bench/explain_speed.py cubin FILE.cubin [--cuxray PROGRAM]
    bench/explain_speed.py library LIBRARY.so --target sm_90

Memory is the most that all of a command's processes held together, sampled every 20 ms.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

SPILLWAY = Path(__file__).resolve().parents[1] / "build/bin/spillway"
RUNS = 5


def resident_bytes(pid: int) -> int:
    """Of a process and all that it started."""
    with suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(child) for file in lists for child in file.read_text().split()]
        return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(resident_bytes, children))
    return 0


def measure(command: list[str | Path], cache: str) -> tuple[float, int]:
    start = time.perf_counter()
    environment = {**os.environ, "XDG_CACHE_HOME": cache}
    peak = 0
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def time_cubin(cubin: Path, cuxray: Path | None) -> None:
    """The commands take turns, and each round starts with an empty cache."""
    commands: dict[str, list[str | Path]] = {
        "nvdisasm": ["nvdisasm", cubin],
        "spillway explain, cold": [SPILLWAY, "explain", cubin],
        "spillway explain, again": [SPILLWAY, "explain", cubin],
    }
    if cuxray:
        commands["cuxray report, cold"] = [cuxray, "report", cubin]
    results: dict[str, list[tuple[float, int]]] = {name: [] for name in commands}
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            for name, command in commands.items():
                results[name].append(measure(command, cache))
    plain = median(seconds for seconds, _ in results["nvdisasm"])
    for name, runs in results.items():
        seconds = median(run[0] for run in runs)
        memory = max(run[1] for run in runs) >> 20
        print(f"| {name} | {seconds:.2f} | {seconds / plain:.2f} | {memory} |")


def time_library(library: Path, target: str) -> None:
    for options in (["--summary"], []):
        with tempfile.TemporaryDirectory() as cache:
            report = Path(cache, "report.json")
            command: list[str | Path] = [SPILLWAY, "explain", library, "--target", target]
            seconds, memory = measure([*command, "--format", "json", "-o", report, *options], cache)
            kernels = json.loads(report.read_text(encoding="utf-8"))["kernels"]
        size = sum(kernel["instructions"] for kernel in kernels)
        name = " ".join([library.name, *options])
        rate = f"{1e6 * seconds / size:.1f}"
        print(f"| {name} | {len(kernels)} | {size} | {seconds:.1f} | {rate} | {memory >> 20} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("kind", choices=["cubin", "library"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--target", default="sm_90")
    parser.add_argument("--cuxray", type=Path)
    arguments = parser.parse_args()
    if arguments.kind == "cubin":
        time_cubin(arguments.file, arguments.cuxray)
    else:
        time_library(arguments.file, arguments.target)


if __name__ == "__main__":
    main()
