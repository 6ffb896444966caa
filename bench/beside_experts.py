#!/usr/bin/env python3
"""Tune each program of a folder, and set the patched one beside an expert's version of it.

    bench/beside_experts.py bench/restructure --spillway build/bin/spillway --results FOLDER

NAME.expert.cu is the expert's. The comments that open NAME.cu give its kind, the arguments for
another size, and the type of what it writes to $RESULT. docs/results.md has the method.
"""

import argparse
import array
import json
import math
import os
import re
import shutil
import statistics
import struct
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

SIZES = ("recorded", "other")
FLOAT_CODES = {"f32": "f", "f64": "d"}


def floats_in(data: bytes, kind: str) -> Sequence[float]:
    if kind == "f16":
        return struct.unpack(f"{len(data) // 2}e", data)
    return array.array(FLOAT_CODES[kind], data)


def error_between(expected: bytes, found: bytes, kind: str) -> float:
    """As tune has it: relative to the value, or to the root mean square if that is larger."""
    if expected == found:
        return 0
    if len(expected) != len(found) or not kind.startswith("f"):
        return math.inf
    a, b = floats_in(expected, kind), floats_in(found, kind)
    floor = math.sqrt(math.fsum(x * x for x in a) / len(a))
    errors = (abs(x - y) / max(abs(x), floor) for x, y in zip(a, b, strict=True) if x != y)
    return max((math.inf if math.isnan(one) else one for one in errors), default=0)


class Row:
    def __init__(self, source: Path, scratch: Path, spillway: Path) -> None:
        self.name, self.spillway, self.folder = source.stem, spillway, scratch / source.stem
        notes = dict(re.findall(r"^// (other size|result|kind): (.*)$", source.read_text(), re.M))
        self.kind, self.result = notes["kind"], notes["result"].split()[0]
        self.arguments: dict[str, list[str]] = {
            "recorded": [],
            "other": notes["other size"].split(),
        }
        self.folder.mkdir()
        for file in (source, source.with_name("case.h")):
            shutil.copy(file, self.folder)
        self.expert = source.with_suffix(".expert.cu").resolve()
        self.times: dict[str, float] = {}
        self.report: dict[str, list[dict[str, list[dict[str, str]]]]] = {"kernels": []}
        self.patch = self.failure = ""
        self.error = 0.0

    def run(self, words: Sequence[object], text: str = "", result: str = "") -> str:
        return subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env=os.environ | ({"RESULT": result} if result else {}),
            input=text,
            capture_output=True,
            text=True,
            check=True,
            timeout=300,
        ).stdout

    def build(self, version: str) -> None:
        source = self.expert if version == "expert" else f"{self.name}.cu"
        self.run(["nvcc", "-O3", "-arch=native", source, "-o", version])

    def time(self, version: str) -> None:
        for size in SIZES:
            key = f"{version}-{size}"
            record = [self.spillway, "record", "--format=json", "-o", f"{key}.rec", "--"]
            report = self.run([*record, f"./{version}", *self.arguments[size]], result=f"{key}.out")
            self.times[key] = json.loads(report)["kernel_us"]
            if key != "original-recorded":
                (self.folder / f"{key}.rec").unlink()

    def tune(self, options: list[str]) -> None:
        words = [self.spillway, "tune", "original-recorded.rec", "--format=json", *options]
        report = json.loads(self.run(words))
        self.report, self.patch = report, report["patch"]
        if self.patch:
            self.run(["patch", "-p1"], self.patch)
        self.build("tuned")

    def compare(self) -> None:
        for size in SIZES:
            outputs = [self.folder / f"{one}-{size}.out" for one in ("original", "tuned")]
            error = error_between(outputs[0].read_bytes(), outputs[1].read_bytes(), self.result)
            self.error = max(self.error, error)

    def gain(self, version: str, size: str) -> float:
        """A failure gains nothing."""
        key = f"{version}-{size}"
        return self.times[f"original-{size}"] / self.times[key] if key in self.times else 1

    def line(self) -> str:
        kinds = {move["kind"] for kernel in self.report["kernels"] for move in kernel["moves"]}
        gains = [f"{self.gain(one, size):.2f}" for size in SIZES for one in ("expert", "tuned")]
        lines = len(re.findall(r"^\+(?!\+\+ )", self.patch, re.M))
        cells = [self.name, self.kind, *gains, f"{self.error:.0e}" if self.error else "0", lines]
        return f"| {' | '.join(map(str, cells))} | {self.failure or ', '.join(sorted(kinds))} |"


def for_each(rows: list[Row], step: Callable[[Row], object], jobs: int | None = None) -> None:
    def attempt(row: Row) -> None:
        try:
            if not row.failure:
                step(row)
        except subprocess.SubprocessError as failure:
            row.failure = f"FAILED: {failure} {str(getattr(failure, 'stderr', ''))[-300:]!r}"

    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(attempt, rows))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--spillway", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True, help="takes reports and patches")
    parser.add_argument("--budget", default="10", help="passed to spillway tune")
    parser.add_argument("--tolerance", default="1e-4", help="passed to spillway tune")
    parser.add_argument("--jobs", type=int, default=4, help="searches at once")
    parser.add_argument(
        "--timed-at-once", type=int, default=1, help="programs that may run at once"
    )
    parser.add_argument("--only", nargs="*", default=[])
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)
    options = [f"--budget={arguments.budget}", f"--tolerance={arguments.tolerance}"]

    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            Row(source, Path(scratch), arguments.spillway.resolve())
            for source in sorted(arguments.folder.glob("*.cu"))
            if ".expert" not in source.name and source.stem in (arguments.only or [source.stem])
        ]
        for version in ("original", "expert"):
            for_each(rows, partial(Row.build, version=version))
            for_each(rows, partial(Row.time, version=version), arguments.timed_at_once)
        for_each(rows, lambda row: row.tune(options), arguments.jobs)
        for_each(rows, lambda row: row.time("tuned"), arguments.timed_at_once)
        for_each(rows, Row.compare)
    rows.sort(key=lambda row: row.kind)
    print("| Program | Kind | Expert | Spillway | Other size | Spillway | Error | Lines | Moves |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    for row in rows:
        print(row.line())
        saved = {"times": row.times, "error": row.error, "report": row.report}
        (arguments.results / f"{row.name}.json").write_text(json.dumps(saved))
    for size in SIZES:
        parts = [row.gain("tuned", size) / row.gain("expert", size) for row in rows]
        print(f"Of the experts' speed, at the {size} size: {statistics.geometric_mean(parts):.0%}")


if __name__ == "__main__":
    main()
