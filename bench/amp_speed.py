#!/usr/bin/env python3
"""C++ AMP's kernels and builds, beside the same algorithms in CUDA and in OpenCL C.

    bench/amp_speed.py build FOLDER [--target sm_90]   builds the three programs, and times that
    bench/amp_speed.py cpu FOLDER                      beside PoCL
    bench/amp_speed.py gpu FOLDER                      beside nvcc; FOLDER is all that it needs

The programs take turns, and each figure is the median of their runs.
"""

import argparse
import os
import shutil
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "bench/amp"
RUNS = 3
# The side of the matrices, the length of the sum, and the number of bodies.
SIZES = {"cpu": ["1024", "16777216", "16384"], "gpu": ["2048", "67108864", "135168"]}

Command = list[str | Path]


def seconds_of(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def build(folder: Path, target: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    amp: Command = [ROOT / "build/bin/spillway-amp++", "--target", target, SOURCES / "kernels.amp"]
    cuda: Command = ["nvcc", f"-arch={target}", SOURCES / "kernels.cu"]
    rows: dict[str, tuple[Command, Command]] = {
        "debug": (["-g", "-DFIXED_TILES_ONLY"], ["-g", "-G"]),
        "-O2": (["-O2", "-DFIXED_TILES_ONLY"], ["-O2"]),
        "-O2, with 18 versions for run-time tiles": (["-O2"], ["-O2"]),
    }
    for name, (ours, theirs) in rows.items():
        commands = [*amp, *ours, "-o", folder / "amp"], [*cuda, *theirs, "-o", folder / "cuda"]
        runs = [[seconds_of(command) for command in commands] for _ in range(RUNS)]
        own, twin = (median(column) for column in zip(*runs, strict=True))
        size = (folder / "amp").stat().st_size / 1e6
        print(f"| {name} | {own:.2f} | {twin:.2f} | {own / twin:.2f} | {size:.2f} |")
    shutil.copy(ROOT / "build/bin/amp-opencl-twin", folder / "opencl")
    shutil.copy(SOURCES / "kernels.cl", folder)


def race(folder: Path, device: str) -> None:
    twin, path = ("opencl", "direct3d\\warp") if device == "cpu" else ("cuda", "cuda:0")
    environment = {**os.environ, "CPPAMP_DEFAULT_ACCELERATOR": path}
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for program in ["amp", twin] * RUNS:
        command = [f"./{program}", *SIZES[device]]
        output = subprocess.check_output(command, cwd=folder, env=environment, text=True)
        for kernel, milliseconds in map(str.split, output.splitlines()):
            times[program, kernel].append(float(milliseconds))
    for kernel in ("product", "reduction", "n-body"):
        keys = ("amp", kernel), (twin, kernel), ("amp", f"{kernel}-run-time")
        fixed, theirs, chosen = (median(times[key]) for key in keys)
        cells = fixed, theirs, fixed / theirs, chosen, chosen / fixed
        print(f"| {kernel} | {' | '.join(f'{cell:.3g}' for cell in cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("job", choices=["build", "cpu", "gpu"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", default="sm_90")
    arguments = parser.parse_args()
    if arguments.job == "build":
        build(arguments.folder, arguments.target)
    else:
        race(arguments.folder, arguments.job)


if __name__ == "__main__":
    main()
