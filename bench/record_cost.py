#!/usr/bin/env python3
"""What recording costs a program in GPU time, and what a 10 GB snapshot takes of the host's memory.

bench/record_cost.py --spillway build/bin/spillway
"""

import argparse
import json
import tempfile
from pathlib import Path

from manifest import print_peak, run

MEGABYTES = [1, 10, 20, 100, 1000]
LAUNCHES = "200"


def print_slowdowns(record: list[str], folder: Path) -> None:
    print("| Buffer, MB | A launch, us | Recorded, us | Added |\n|--:|--:|--:|--:|")
    for megabytes in MEGABYTES:
        program = ["./stream", str(megabytes), LAUNCHES]
        plain = float(run(program, folder).stdout)
        recorded = float(run([*record, *program], folder).stderr.split()[0])
        print(f"| {megabytes} | {plain:.1f} | {recorded:.1f} | {recorded / plain - 1:.0%} |")


def print_memory(record: list[str], folder: Path) -> None:
    print_peak("record", [*record, "./stream", "10000", "1"], folder)
    print(f"recording: {(folder / 'run.rec').stat().st_size / 1e9:.1f} GB")
    tune = [record[0], "tune", "run.rec", "--kernel=update", "--budget=3", "--format=json"]
    kernel = json.loads(print_peak("tune", tune, folder))["kernels"][0]
    print(f"verified: {kernel['verified']}; {kernel['candidates']}")


def main() -> None:
    parts = {"time": print_slowdowns, "memory": print_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spillway", type=Path, required=True)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    record = [
        str(arguments.spillway.resolve()),
        "record",
        "--format=json",
        "-o",
        "run.rec",
        "--kernel=update",
        "--",
    ]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(__file__).with_name("stream.cu").resolve()
        run(
            ["nvcc", "-O3", "-arch=native", "-lineinfo", str(source), "-o", "stream"], Path(scratch)
        )
        for part in [arguments.only] if arguments.only else parts:
            parts[part](record, Path(scratch))


if __name__ == "__main__":
    main()
