#!/usr/bin/env python3
"""The time and memory of a simulated `profile`, beside Oclgrind with its race detector.

    bench/profile_speed.py bench/launches/*.toml

Both commands compile the kernel and use every core. Spillway then runs again, from its cache.
"""

import argparse
import random
import tempfile
import tomllib
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from explain_speed import SPILLWAY, measure

RUNS = 3


def oclgrind_argument(argument: dict[str, Any]) -> str:
    """Random floats have the launch file's range, and not its values."""
    if "buffer" not in argument:
        ((kind, value),) = argument.items()
        return f"<size=4 {kind}> {value}"
    size = f"size={4 * argument['count']} {argument['buffer']}"
    if argument["fill"] == "zero":
        return f"<{size} fill=0>"
    return f"<{size}> " + " ".join(f"{random.random():.3f}" for _ in range(argument["count"]))


def oclgrind_launch(file: Path) -> str:
    launch = tomllib.loads(file.read_text(encoding="utf-8"))
    sizes = [" ".join(map(str, [*launch[key], 1, 1][:3])) for key in ("global", "block")]
    head = [str(file.parent / launch["source"]), launch["kernel"], *sizes]
    return "\n".join([*head, *map(oclgrind_argument, launch["args"]), ""])


def compare(file: Path) -> float:
    runs: list[list[tuple[float, int]]] = [[], [], []]
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            launch = Path(cache, "launch.sim")
            launch.write_text(oclgrind_launch(file), encoding="utf-8")
            runs[0].append(measure([SPILLWAY, "profile", file], cache))
            runs[1].append(measure([SPILLWAY, "profile", file], cache))
            runs[2].append(measure(["oclgrind-kernel", "--data-races", launch], cache))
    ours, again, theirs = (median(seconds for seconds, _ in one) for one in runs)
    memory = " | ".join(str(max(peak for _, peak in one) >> 20) for one in runs[1:])
    times = f"{ours:.2f} | {again:.2f} | {theirs:.1f} | {theirs / ours:.1f} | {theirs / again:.0f}"
    print(f"| {file.stem} | {times} | {memory} |")
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("launches", type=Path, nargs="+")
    ratios = [compare(file) for file in parser.parse_args().launches]
    print(f"Geometric mean: {geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
