#!/usr/bin/env python3
"""`profile`'s counts beside Nsight Compute's counters, on each program's heaviest kernel.

    bench/beside_ncu.py MANIFEST.toml --spillway build/bin/spillway --results FOLDER

Both tools run the program and look at the same launch, and each whole command is timed. Spillway
starts with an empty cache. bench/manifest.py describes a manifest.
"""

import argparse
import csv
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from manifest import Program, read_manifest, run

LOADS_AND_STORES = ("ld", "st")
ALL_ACCESSES = (*LOADS_AND_STORES, "atom", "red")
# A field of Spillway's total, and the counters whose sum it should equal.
COUNTERS = {
    "machine_divergent_branches": ["smsp__sass_branch_targets_threads_divergent.sum"],
    "bank_conflicts": ["derived__memory_l1_wavefronts_shared_excessive"],
    "sectors": [f"l1tex__t_sectors_pipe_lsu_mem_global_op_{op}.sum" for op in ALL_ACCESSES],
    "estimated_machine_instructions": ["smsp__inst_executed.sum"],
}


def timed(command: list[str], folder: Path) -> tuple[str, float]:
    start = time.monotonic()
    return run(command, folder).stdout, time.monotonic() - start


def counters_of(program: Program, folder: Path, kernel: dict[str, Any]) -> tuple[Any, float]:
    ncu = ["ncu", "--set=full", "--clock-control=none", "--export=ncu", "--launch-count=1"]
    ncu += ["--kernel-name-base=mangled", f"--kernel-name={kernel['symbol']}"]
    ncu += [f"--launch-skip={kernel['launch'] - 1}"]
    _, seconds = timed([*ncu, *program.run], folder)
    read = ["ncu", "--import=ncu.ncu-rep", "--csv", "--print-units=base"]
    *_, counters = csv.DictReader(run([*read, "--page=raw"], folder).stdout.splitlines())
    counters["source"] = run([*read, "--page=source", "--print-source=sass"], folder).stdout
    return counters, seconds


def cell(ours: float, theirs: float) -> str:
    gap = f" ({ours / theirs - 1:+.1%})" if theirs and ours != theirs else ""
    return f"{ours:,.0f} / {theirs:,.0f}{gap}"


def compare(program: Program, folder: Path, spillway: Path, results: Path) -> str:
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    profile = [str(spillway), "profile", "--format=json", *program.options, "--", *program.run]
    report, our_seconds = timed(profile, folder)
    kernel = json.loads(report)["kernels"][0]
    if kernel["skipped"]:
        return str(kernel["skipped"])
    counters, their_seconds = counters_of(program, folder, kernel)
    (results / f"{program.name}.json").write_text(json.dumps({"ours": kernel, "ncu": counters}))
    cells = [
        cell(
            kernel["total"][ours], sum(float(counters.get(n, "0").replace(",", "")) for n in names)
        )
        for ours, names in COUNTERS.items()
    ]
    return " | ".join([f"`{kernel['name']}`", *cells, f"{our_seconds:.1f} / {their_seconds:.1f}"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--spillway", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True, help="takes a JSON file a program")
    parser.add_argument("--only", nargs="*", default=[])
    arguments = parser.parse_args()
    programs = read_manifest(arguments.manifest, arguments.only)
    arguments.results.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folders = [program.copy_to(Path(scratch, program.name)) for program in programs]
        with ThreadPoolExecutor() as pool:
            list(pool.map(run, [program.build for program in programs], folders))
        print(
            "| Program | Kernel | Divergent | Bank conflicts | Sectors | Instructions | Seconds |"
        )
        for program, folder in zip(programs, folders, strict=True):
            try:
                cells = compare(program, folder, arguments.spillway.resolve(), arguments.results)
            except subprocess.CalledProcessError as failure:
                cells = f"error: {(failure.stdout + failure.stderr)[-300:]!r}"
            print(f"| {program.name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
