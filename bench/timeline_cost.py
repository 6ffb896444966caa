#!/usr/bin/env python3
"""What `timeline` adds to a program's run, and what a million launches take of the host's memory.

bench/timeline_cost.py --spillway build/bin/spillway
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median

from manifest import print_peak, run

MILLION = ["./launch_loop", "1000000", "256"]
LOOPS = {
    "A million launches of 1 us": MILLION,
    "50,000 launches on 16 MiB": ["./launch_loop", "50000", str(4 << 20)],
    "2,000 uploads of 4 MiB, each with a launch": ["./launch_loop", "2000", str(1 << 20), "copy"],
    "One launch": ["./launch_loop", "1", "256"],
}


def plain_seconds(program: list[str], folder: Path) -> tuple[float, float]:
    """Of the whole run, and of its loop."""
    start = time.monotonic()
    loop = float(run(program, folder).stdout)
    return time.monotonic() - start, loop


def traced_seconds(command: list[str], folder: Path) -> tuple[float, float]:
    done = run(command, folder)
    return json.loads(done.stdout)["wall_us"] / 1e6, float(done.stderr.splitlines()[0])


def print_slowdowns(timeline: list[str], pairs: int, folder: Path) -> None:
    print("| Program | The run, s | Added | Its loop, s | Added |\n|---|--:|--:|--:|--:|")
    for name, program in LOOPS.items():
        times = [
            (plain_seconds(program, folder), traced_seconds([*timeline, *program], folder))
            for _ in range(pairs)
        ]
        cells = [name]
        for part in range(2):
            plain, traced = (median(pair[side][part] for pair in times) for side in range(2))
            cells += [f"{plain:.2f}", f"{traced / plain - 1:.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spillway", type=Path, required=True)
    parser.add_argument("--pairs", type=int, default=3, help="of a plain and a traced run")
    arguments = parser.parse_args()
    timeline = [str(arguments.spillway.resolve()), "timeline", "--format=json", "--"]
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), Path(__file__).with_name("launch_loop.cu").resolve()
        run(["nvcc", "-O3", "-g", "-arch=native", str(source), "-o", "launch_loop"], folder)
        print_slowdowns(timeline, arguments.pairs, folder)
        print_peak("A million launches, alone", MILLION, folder)
        print_peak("Under timeline", [*timeline, *MILLION], folder)


if __name__ == "__main__":
    main()
