#!/usr/bin/env python3
"""Spillway's live registers beside the vendors' own counts.

    bench/liveness.py FILE...

A cubin is compared with `nvdisasm -plr`, instruction by instruction. A module of AMDGPU LLVM IR
(`clang -O3 -S -emit-llvm`) is compiled, and each kernel's peak is compared with LLVM's pressure
just before it allocates registers.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median
from typing import Any

SPILLWAY = Path(__file__).resolve().parents[1] / "build/bin/spillway"


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def explain(binary: Path, *options: str) -> list[dict[str, Any]]:
    report = json.loads(output_of(SPILLWAY, "explain", binary, "--format", "json", *options))
    return list(report["kernels"])


def nvdisasm_counts(cubin: Path) -> dict[str, dict[int, int]]:
    counts: dict[str, dict[int, int]] = {}
    current: dict[int, int] = {}
    for line in output_of("nvdisasm", "-c", "-plr", "-lrm=count", cubin).splitlines():
        if section := re.match(r"\s*\.section\s+\.text\.([^,]+)", line):
            current = counts.setdefault(section[1], {})
        elif row := re.match(r"\s*/\*([0-9a-f]+)\*/.*// \|\s*(\d+)", line):
            current[int(row[1], 16)] = int(row[2])
    return counts


def compare_cubin(cubin: Path, peaks: dict[str, list[int]], instructions: Counter[str]) -> None:
    """Kernels are grouped by what is known to make the counts differ."""
    theirs = nvdisasm_counts(cubin)
    for kernel in explain(cubin, "--asm"):
        code = [one for line in kernel["listing"] for one in line["machine"] if one["live"] > 0]
        counts = theirs[kernel["symbol"]]
        calls = any("CALL" in one["text"] for one in code)
        group = "nvdisasm, with calls" if calls else "nvdisasm, without calls"
        for one in code:
            difference = one["live"] - counts.get(one["offset"], 0)
            sign = "equal" if difference == 0 else "lower" if difference < 0 else "higher"
            instructions[f"{group}: {sign}"] += 1
        ours = max(one["live"] for one in code)
        peaks.setdefault(group, []).append(ours - max(counts.values()))


def compare_module(module: Path, peaks: dict[str, list[int]]) -> None:
    chip = re.findall(r'"target-cpu"="(\w+)"', module.read_text(encoding="utf-8"))[0]
    llc = ["llc-22", "-O3", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={chip}"]
    with tempfile.TemporaryDirectory() as scratch:
        code, mir = Path(scratch, "code.o"), Path(scratch, "code.mir")
        output_of(*llc, "-filetype=obj", module, "-o", code)
        output_of(*llc, "-stop-before=greedy", module, "-o", mir)
        # LLVM's parser refuses what its printer writes for waves of 32.
        mir.write_text(mir.read_text(encoding="utf-8").replace("$vcc_lo", "$vcc"), encoding="utf-8")
        printed = output_of(*llc, "-run-pass=amdgpu-print-rp", mir, "-o", "/dev/null")
        kernels = explain(code)
    theirs = {
        part.split()[0]: max(map(int, re.findall(r"^ +\d+ +(\d+)", part, re.MULTILINE)))
        for part in printed.split("\nname: ")[1:]
    }
    for kernel in kernels:
        group = "LLVM, with a stack" if kernel["resources"]["stack_bytes"] else "LLVM, no stack"
        peaks.setdefault(group, []).append(kernel["peak"]["live"] - theirs[kernel["symbol"]])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    peaks: dict[str, list[int]] = {}
    instructions: Counter[str] = Counter()
    for file in parser.parse_args().files:
        if file.suffix == ".ll":
            compare_module(file, peaks)
        else:
            compare_cubin(file, peaks, instructions)
    print("| Against | Kernels | Equal peak | Within 2 | Median | Lowest | Highest |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for group, gaps in sorted(peaks.items()):
        near = sum(abs(gap) <= 2 for gap in gaps)
        spread = f"{median(gaps):+g} | {min(gaps):+} | {max(gaps):+}"
        print(f"| {group} | {len(gaps)} | {gaps.count(0)} | {near} | {spread} |")
    for name, count in sorted(instructions.items()):
        print(f"{name}: {count} instructions")


if __name__ == "__main__":
    main()
