#!/usr/bin/env python3
"""Tune whole programs, rebuild each with its patch, and see whether the gain is really there.

    bench/tune_programs.py MANIFEST.toml --spillway build/bin/spillway --results FOLDER

A manifest has a table for each program; docs/results.md describes the method.

    [blur]
    folder = "../examples"                  # relative to the manifest; it is copied first
    build = ["nvcc", "-O3", "-arch=native", "blur.cu", "-o", "blur"]
    run = ["./blur"]
    passes = "PASS"                         # a regular expression that its output must match
    fails = "FAIL"                          # and one that it must not
"""

import argparse
import json
import math
import re
import shutil
import statistics
import subprocess
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

LARGEST_GAIN = 10  # past this, a program's work was trivial, and it is left out of the mean


@dataclass
class Program:
    name: str
    folder: Path
    build: list[str]
    run: list[str]
    passes: str = "PASS"
    fails: str = "FAIL"


@dataclass
class Row:
    name: str
    error: str = ""
    tune_seconds: float = 0
    report: dict[str, Any] = field(default_factory=dict)
    passes: bool | None = None  # the rebuilt program's own check; None without a patch
    before_us: float = 0  # in all kernels, over the whole run
    after_us: float = 0
    kernel_speedups: dict[str, float] = field(default_factory=dict)  # of those that were patched
    outputs: dict[str, str] = field(default_factory=dict)

    def speedup(self) -> float:
        return self.before_us / self.after_us if self.after_us else 1


def run(command: list[str], folder: Path, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        input=text,
        capture_output=True,
        text=True,
        errors="replace",
        check=True,
    )


def tune(program: Program, folder: Path, spillway: str, options: list[str], row: Row) -> None:
    start = time.monotonic()
    tuned = run([spillway, "tune", "--format", "json", *options, "--", *program.run], folder)
    row.tune_seconds = time.monotonic() - start
    row.report = json.loads(tuned.stdout)
    row.before_us = row.report["kernel_us"]
    row.outputs["before"] = tuned.stderr


def rebuild(program: Program, folder: Path, row: Row) -> None:
    run(["patch", "-p1"], folder, row.report["patch"])
    run(program.build, folder)


def timed(program: Program, folder: Path, spillway: str) -> tuple[dict[str, Any], str]:
    """The report of a recorded run, and what the program printed."""
    done = run([spillway, "record", "--format", "json", "-o", "t.rec", "--", *program.run], folder)
    (folder / "t.rec").unlink()
    return json.loads(done.stdout), done.stderr


def passes(program: Program, output: str) -> bool:
    return bool(re.search(program.passes, output)) and not re.search(program.fails, output)


def plain_name(kernel: dict[str, Any]) -> str:
    """A patch may make a kernel a template, or give it another template parameter."""
    return str(kernel["name"]).partition("<")[0]


def check(program: Program, folder: Path, spillway: str, row: Row) -> None:
    after, row.outputs["after"] = timed(program, folder, spillway)
    row.passes = passes(program, row.outputs["after"])
    row.after_us = after["kernel_us"]
    before = row.report["kernels"]
    for name in {plain_name(kernel) for kernel in before if kernel["moves"]}:
        share = sum(kernel["share"] for kernel in before if plain_name(kernel) == name)
        spent = sum(kernel["gpu_us"] for kernel in after["kernels"] if plain_name(kernel) == name)
        row.kernel_speedups[name] = share * row.before_us / spent


def measure(program: Program, folder: Path, spillway: str, options: list[str]) -> Row:
    row = Row(program.name)
    try:
        tune(program, folder, spillway, options, row)
        if row.report["patch"]:
            rebuild(program, folder, row)
            check(program, folder, spillway, row)
    except subprocess.CalledProcessError as failure:
        row.error = f"{failure}\n{failure.stdout[-1000:]}{failure.stderr[-1000:]}"
    return row


def table_line(row: Row) -> str:
    if row.error:
        return f"| {row.name} | error: {row.error.splitlines()[-1]} |"
    claimed = 1 / sum(kernel["share"] / kernel["speedup"] for kernel in row.report["kernels"])
    kinds = sorted({move["kind"] for kernel in row.report["kernels"] for move in kernel["moves"]})
    least = f"{min(row.kernel_speedups.values()):.2f}" if row.kernel_speedups else ""
    verdict = {None: "no patch", True: "passes", False: "FAILS"}[row.passes]
    return (
        f"| {row.name} | {row.before_us / 1000:.2f} | {claimed:.2f} | {row.speedup():.2f} "
        f"| {least} | {verdict} | {', '.join(kinds)} | {row.tune_seconds:.0f} |"
    )


def summary(rows: list[Row]) -> str:
    counted = [row.speedup() for row in rows if row.speedup() <= LARGEST_GAIN]
    mean = statistics.geometric_mean(counted) if counted else math.nan
    slower = [name for row in rows for name, gain in row.kernel_speedups.items() if gain < 0.98]
    wrong = [row.name for row in rows if row.passes is False or row.error]
    return (
        f"Geometric mean, rebuilt: {mean:.2f}, over {len(counted)} of {len(rows)} programs\n"
        f"Kernels more than 2% slower: {', '.join(slower) or 'none'}\n"
        f"Programs that failed: {', '.join(wrong) or 'none'}"
    )


def read_manifest(manifest: Path, only: list[str]) -> list[Program]:
    tables = tomllib.loads(manifest.read_text(encoding="utf-8-sig"))
    return [
        Program(name, **{**tables[name], "folder": manifest.parent / tables[name]["folder"]})
        for name in only or tables
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--spillway", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True, help="takes a JSON file a program")
    passed_on = ["budget", "tolerance"]
    for option in passed_on:
        parser.add_argument(f"--{option}", help="passed to spillway tune")
    parser.add_argument("--only", nargs="*", default=[])
    arguments = parser.parse_args()
    programs = read_manifest(arguments.manifest, arguments.only)
    options = [f"--{name}={value}" for name in passed_on if (value := getattr(arguments, name))]
    arguments.results.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(shutil.copytree(p.folder, Path(scratch) / p.name)) for p in programs]
        with ThreadPoolExecutor() as pool:  # all builds end before anything is timed
            list(pool.map(run, [program.build for program in programs], folders))
        print("| Program | Kernels, ms | Reported | Rebuilt | Least | Check | Moves | Tuning, s |")
        print("|---|--:|--:|--:|--:|---|---|--:|")
        rows = []
        for program, folder in zip(programs, folders, strict=True):
            row = measure(program, folder, str(arguments.spillway.resolve()), options)
            (arguments.results / f"{row.name}.json").write_text(json.dumps(asdict(row), indent=1))
            print(table_line(row), flush=True)
            rows.append(row)
    print(f"\n{summary(rows)}")


if __name__ == "__main__":
    main()
