#!/usr/bin/env python3
"""`fit` beside -maxrregcount and enable_smem_spilling, at the same cap, timed on an NVIDIA GPU.

bench/fit_nvidia.py build MANIFEST.toml FOLDER    # needs no GPU
bench/fit_nvidia.py record FOLDER
bench/fit_nvidia.py time FOLDER                   # with nothing else on the GPU

[filter_bank]
folder = "../tests/data/cases"      # relative to the manifest
source = "filter_bank.cu"           # the whole program
flags = ["-O3"]
kernel = "filter_bank"              # of those that match, the one with the most registers
block = [128]
shared = 0                          # dynamic shared memory, in bytes
run = ["1000"]                      # the program's arguments
"""

import argparse
import json
import math
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Word = str | Path
TARGET = "sm_90"
LOWEST_CAP = 24
COLUMNS = ("pragma", "fit", "clang")
PROGRAMS = Path(__file__).resolve().parents[1] / "build/bin"


def run(*command: Word, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")


def kernels_of(*arguments: Word, folder: Path | None = None) -> list[Json]:
    done = run(PROGRAMS / "spillway", *arguments, "--format", "json", folder=folder)
    if done.returncode > 1:
        print(done.stderr[-500:], file=sys.stderr)
    kernels = json.loads(done.stdout)["kernels"] if done.stdout else []
    return [{**kernel, **kernel.get("resources", {})} for kernel in kernels]


def blocks_at(registers: int, threads: int) -> int:
    """Each quarter of an SM has 512 registers for each lane, and gives them out in eights."""
    warps = 4 * min(16, 512 // (8 * math.ceil(registers / 8)))
    return min(32, warps // math.ceil(threads / 32))


class Builder:
    def __init__(self, job: Json, sources: Path, out: Path) -> None:
        self.job, self.sources, self.out = job, sources, out
        self.threads = math.prod(job["block"])
        self.nvcc("-o", out / "program")
        found = kernels_of("explain", out / "program", "--summary", "--kernel", job["kernel"])
        self.kernel = max(found, key=lambda kernel: kernel["registers"])
        self.symbol = self.kernel["symbol"]
        self.nvcc("-ptx", "-o", out / "all.ptx")
        self.ptx = (out / "all.ptx").read_text()
        (out / "all.ptx").unlink()

    def nvcc(self, *arguments: Word) -> None:
        command = ["nvcc", f"-arch={TARGET}", *self.job["flags"], self.job["source"], *arguments]
        run(*command, folder=self.sources).check_returncode()

    def assemble(self, name: str, ptx: str, *options: str) -> Json | None:
        cubin = self.out / f"{name}.cubin"
        with tempfile.NamedTemporaryFile("w", suffix=".ptx") as file:
            print(ptx, file=file, flush=True)
            run("ptxas", f"-arch={TARGET}", "-e", self.symbol, *options, file.name, "-o", cubin)
        return kernels_of("explain", cubin, "--summary")[0] if cubin.exists() else None

    def with_pragma(self, cap: int) -> str:
        """NVIDIA asks for launch bounds beside it, and they must be of whole warps."""
        threads = 32 * math.ceil(self.threads / 32)
        bounds = f".maxntid {threads}\n.minnctapersm {blocks_at(cap, self.threads)}"
        head = rf"(\.entry {re.escape(self.symbol)}\([^)]*\))[^{{]*{{"
        return re.sub(head, rf'\1\n{bounds}\n{{\n.pragma "enable_smem_spilling";', self.ptx)

    def fit(self, name: str, cap: int, *options: str) -> Json | None:
        launch = ["--block", ",".join(map(str, self.job["block"]))]
        launch += ["--shared", str(self.job.get("shared", 0)), "--kernel", self.symbol]
        budget: list[Word] = [
            "--target",
            TARGET,
            "--max-regs",
            str(cap),
            "--binary",
            self.out / f"{name}.cubin",
        ]
        found = kernels_of(
            "fit", self.job["source"], *launch, *budget, *options, folder=self.sources
        )
        if not found or not found[0]["met"]:
            return None
        return {**found[0]["after"], "moves": found[0]["moves"]}

    def rows(self) -> list[Json]:
        """The first two occupancy steps at which the cap alone spills more than no cap."""
        self.assemble("uncapped", self.ptx)
        rows: list[Json] = []
        for cap in range((self.kernel["registers"] - 1) // 8 * 8, LOWEST_CAP - 1, -8):
            if len(rows) == 2 or blocks_at(cap, self.threads) == blocks_at(cap + 8, self.threads):
                continue
            options = f"-maxrregcount={cap}", "--override-directive-values"
            capped = self.assemble(f"{cap}-cap", self.ptx, *options)
            if not capped or capped["stack_bytes"] <= self.kernel["stack_bytes"]:
                (self.out / f"{cap}-cap.cubin").unlink(missing_ok=True)
                continue
            flags = shlex.join(self.job["flags"])
            for_clang = re.sub("--?use_fast_math", "-ffast-math", flags)
            builds = {
                "cap": capped,
                "pragma": self.assemble(f"{cap}-pragma", self.with_pragma(cap)),
                "fit": self.fit(f"{cap}-fit", cap, f"--flags={flags}"),
                "clang": self.fit(
                    f"{cap}-clang", cap, f"--flags={for_clang}", "--compiler=clang++-22"
                ),
            }
            rows.append({"cap": cap, "builds": builds})
        return rows


def build(manifest: Path, folder: Path) -> None:
    for name, job in tomllib.loads(manifest.read_text(encoding="utf-8-sig")).items():
        out = folder / name
        if (out / "job.json").exists():
            continue
        out.mkdir(parents=True, exist_ok=True)
        builder = Builder(job, manifest.parent / job["folder"], out)
        built = {**job, "kernel": builder.kernel, "rows": builder.rows()}
        (out / "job.json").write_text(json.dumps(built))
        print(name, [row["cap"] for row in built["rows"]], flush=True)


def record(place: Path) -> None:
    job = json.loads((place / "job.json").read_text())
    command: list[Word] = [
        PROGRAMS / "spillway",
        "record",
        "--kernel",
        job["kernel"]["symbol"],
        "-o",
        "run.rec",
    ]
    done = run(*command, "--", "./program", *job["run"], folder=place)
    if done.returncode != 0:
        print(place.name, done.stderr[-300:], file=sys.stderr)


def time_rows(place: Path) -> list[Json]:
    job = json.loads((place / "job.json").read_text())
    for row in job["rows"]:
        cubins = {name: f"{row['cap']}-{name}.cubin" for name in COLUMNS if row["builds"][name]}
        cubins["uncapped"] = "uncapped.cubin"
        command: list[Word] = [
            PROGRAMS / "spillway-race",
            "run.rec",
            job["kernel"]["symbol"],
            f"{row['cap']}-cap.cubin",
        ]
        done = run(*command, *cubins.values(), folder=place)
        raced = json.loads(done.stdout or "{}")
        row.update(
            raced, name=place.name, registers=job["kernel"]["registers"], failure=done.stderr
        )
        row["races"] = {name: raced["races"][file] for name, file in cubins.items() if raced}
        print(line(row), flush=True)
    (place / "times.json").write_text(json.dumps(job["rows"]))
    return list(job["rows"])


def speedup(row: Json, column: str) -> float | None:
    return row["races"].get(column, {}).get("speedup") or None


def line(row: Json) -> str:
    if not speedup(row, "uncapped"):
        return f"| {row['name']} | {row['cap']} | {row['failure'] or row['races']} |"
    cells = [row["name"], row["registers"], row["cap"], row["builds"]["cap"]["stack_bytes"]]
    cells += [f"{row['races']['uncapped']['baseline_us']:.1f}"]
    cells += [
        f"{gain:.2f}" if (gain := speedup(row, name)) else "" for name in (*COLUMNS, "uncapped")
    ]
    cells += [f"{max(race.get('error', 0) for race in row['races'].values()):.0e}"]
    return "| " + " | ".join(map(str, cells)) + " |"


def time_all(places: list[Path]) -> None:
    rows = [row for place in places for row in time_rows(place) if speedup(row, "uncapped")]
    for column in (*COLUMNS, "uncapped"):
        mean = statistics.geometric_mean(speedup(row, column) or 1 for row in rows)
        print(f"{column}: {mean:.3f} times the speed of -maxrregcount, over {len(rows)} rows")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=["build", "record", "time"])
    parser.add_argument("manifest", type=Path, nargs="?")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    places = sorted(file.parent for file in arguments.folder.resolve().glob("*/job.json"))
    if arguments.step == "build":
        build(arguments.manifest, arguments.folder.resolve())
    elif arguments.step == "record":
        with ThreadPoolExecutor() as pool:
            list(pool.map(record, places))
    else:
        time_all(places)


if __name__ == "__main__":
    main()
