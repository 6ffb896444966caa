#!/usr/bin/env python3
"""Tune whole programs, rebuild each with its patch, and see whether the gain is really there.

    bench/tune_programs.py MANIFEST.toml --spillway build/bin/spillway --results FOLDER

Each step is done for all programs before the next, and each program's results are saved as they
come. bench/manifest.py describes a manifest, and docs/results.md the method.
"""

import argparse
import contextlib
import ctypes
import json
import math
import os
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from manifest import Program, read_manifest, run

LARGEST_GAIN = 10  # a larger one counts as this, so that no one program makes the mean
PR_SET_CHILD_SUBREAPER = 36
RECORDING = "run.rec"
SLOW_CHECKS = (
    "mantissas,signs,larger,smaller,dirty-memory,slow-main-stream,slow-side-streams,sanitizer"
)


@dataclass
class Outcome:
    tune_seconds: float
    report: dict[str, Any]
    passes: bool | None = None  # the rebuilt program's own check; None without a patch
    speedup: float = 1  # in all kernels, over the whole run
    other_speedup: float | None = None  # the same at the size that was not tuned, if it has one
    verifications: list[dict[str, Any]] = field(default_factory=list)  # one for each size
    kernel_speedups: dict[str, float] = field(default_factory=dict)  # of those that were patched
    output: str = ""

    def claimed(self) -> float:
        return 1 / float(sum(one["share"] / one["speedup"] for one in self.report["kernels"]))

    def candidates(self) -> int:
        return sum(sum(kernel["candidates"].values()) for kernel in self.report["kernels"])

    def added_lines(self) -> int:
        return len(re.findall(r"^\+(?!\+\+ )", self.report["patch"], re.MULTILINE))

    def is_exact(self) -> bool:
        """Whether the patch makes no use of a tolerance."""
        return all(
            kernel["verified"] == "bitwise" and all(m["class"] == "exact" for m in kernel["moves"])
            for kernel in self.report["kernels"]
            if kernel["moves"]
        )


@dataclass
class Method:
    budget: str | None = None
    general: bool = False
    verify: bool = False
    jobs: int = 1
    timed_at_once: int = 1


def plain_name(kernel: dict[str, Any]) -> str:
    """A patch may add `k_tuned` beside a kernel `k`."""
    return re.sub(r"_tuned\d*$", "", str(kernel["name"]).partition("<")[0])


def time_in(report: dict[str, Any], name: str) -> float:
    return float(sum(one["gpu_us"] for one in report["kernels"] if plain_name(one) == name))


def cpu_seconds() -> float:
    """Of all processes below this one that have ended, also a compiler that outlived its driver."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Row:
    """A program in a folder of its own. Each step is left out once one has failed."""

    def __init__(self, program: Program, scratch: Path, spillway: Path, results: Path) -> None:
        self.program, self.scratch, self.spillway = program, scratch / program.name, spillway
        self.results = results / f"{program.name}.json"
        self.folder = program.copy_to(self.scratch / "original")
        self.error = ""
        self.before: dict[str, Any] = {}
        self.other_before: dict[str, Any] = {}
        self.outcomes: dict[str, Outcome] = {}  # by tolerance

    def attempt(self, step: Callable[["Row"], object]) -> None:
        try:
            if not self.error:
                step(self)
        except subprocess.CalledProcessError as failure:
            self.error = f"{failure}\n{failure.stdout[-1000:]}{failure.stderr[-1000:]}"
        except subprocess.TimeoutExpired as failure:
            self.error = str(failure)
        outcomes = {tolerance: asdict(one) for tolerance, one in self.outcomes.items()}
        saved = {"error": self.error, "before": self.before, "outcomes": outcomes}
        self.results.write_text(json.dumps(saved))

    def build(self) -> None:
        run(self.program.build, self.folder)

    def timed(self, folder: Path, other_size: bool = False) -> tuple[dict[str, Any], str]:
        """The report of a recorded run, and what the program printed."""
        record = [str(self.spillway), "record", "--format=json", "-o"]
        program = [self.program.run[0], *self.program.other_size]
        words = (
            ["other.rec", "--", *program] if other_size else [RECORDING, "--", *self.program.run]
        )
        done = run([*record, *words], folder)
        return json.loads(done.stdout), done.stderr

    def record(self, both_sizes: bool) -> None:
        self.before, output = self.timed(self.folder)
        if not self.program.accepts(output):
            self.error = "the original fails its own check"
        if self.program.other_size and both_sizes:
            self.other_before, _ = self.timed(self.folder, other_size=True)

    def tune(self, tolerance: str, options: list[str]) -> None:
        start = time.monotonic()
        tune = [str(self.spillway), "tune", RECORDING, "--format=json", *self.program.options]
        done = run([*tune, *options, *[f"--tolerance={tolerance}"] * bool(tolerance)], self.folder)
        self.outcomes[tolerance] = Outcome(
            time.monotonic() - start,
            json.loads(done.stdout),
            other_speedup=1 if self.program.other_size else None,
        )

    def verify(self, tolerance: str) -> None:
        """At each size. The checks that take longest are left out."""
        outcome = self.outcomes[tolerance]
        if not outcome.report["patch"]:
            return
        patch = self.scratch / "tuned.patch"
        patch.write_text(outcome.report["patch"])
        # With a cache of its own, it does not wait for other programs' turns on the GPU.
        words = ["env", f"XDG_CACHE_HOME={self.scratch / 'cache'}", str(self.spillway), "verify"]
        words += [str(patch), "--format=json", f"--skip={SLOW_CHECKS}"]
        words += ["--build", shlex.join(self.program.build)]
        words += [f"--tolerance={tolerance}"] * bool(tolerance)
        other = [[self.program.run[0], *self.program.other_size]] * bool(self.program.other_size)
        gains = []
        for command in [self.program.run, *other]:
            found = json.loads(run([*words, "--", *command], self.folder, statuses=(0, 1)).stdout)
            outcome.verifications.append(found)
            is_right = found["verdict"] in ("faster", "same", "slower")
            gains.append(found["kernel_speedup"] if is_right else 1)
        outcome.passes = all(one["verdict"] in ("faster", "same") for one in outcome.verifications)
        outcome.speedup = gains[0]
        outcome.other_speedup = gains[1] if other else None

    def takes_exact_outcome(self, tolerance: str) -> bool:
        """An exact patch serves for every tolerance."""
        for outcome in filter(Outcome.is_exact, list(self.outcomes.values())):
            self.outcomes[tolerance] = outcome
        return tolerance in self.outcomes

    def patched(self, tolerance: str) -> Path:
        return self.scratch / f"patched{tolerance}"

    def rebuild(self, tolerance: str) -> None:
        report = self.outcomes[tolerance].report
        if report["patch"]:
            folder = self.program.copy_to(self.patched(tolerance))
            root = (self.folder / report["patch_folder"]).resolve()
            inside = root.relative_to((self.scratch / "original").resolve())
            run(["patch", "-p1"], self.patched(tolerance) / inside, report["patch"])
            run(self.program.build, folder)

    def check(self, tolerance: str) -> None:
        outcome = self.outcomes[tolerance]
        if not outcome.report["patch"]:
            return
        folder = self.patched(tolerance) / self.program.within
        after, outcome.output = self.timed(folder)
        outcome.passes = self.program.accepts(outcome.output)
        if self.other_before:
            other, output = self.timed(folder, other_size=True)
            outcome.passes &= self.program.accepts(output)
            outcome.other_speedup = self.other_before["kernel_us"] / other["kernel_us"]
        shutil.rmtree(self.patched(tolerance))
        outcome.speedup = self.before["kernel_us"] / after["kernel_us"]
        for name in {plain_name(kernel) for kernel in outcome.report["kernels"] if kernel["moves"]}:
            outcome.kernel_speedups[name] = time_in(self.before, name) / time_in(after, name)


def for_each(rows: list[Row], step: Callable[[Row], object], jobs: int | None = 1) -> None:
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda row: row.attempt(step), rows))


def measure(rows: list[Row], tolerance: str, method: Method) -> float:
    """Returns the CPU seconds of the searches."""
    options = [f"--budget={method.budget}"] if method.budget else []
    options += ["--general"] * method.general
    start = cpu_seconds()
    for_each(rows, lambda row: row.tune(tolerance, options), method.jobs)
    searching = cpu_seconds() - start
    if method.verify:
        for_each(rows, lambda row: row.verify(tolerance), method.timed_at_once)
    else:
        for_each(rows, lambda row: row.rebuild(tolerance), None)
        for_each(rows, lambda row: row.check(tolerance), method.timed_at_once)
    return searching


def table_line(row: Row, tolerance: str) -> str:
    if row.error:
        return f"| {row.program.name} | error: {row.error.splitlines()[-1]} |"
    outcome = row.outcomes[tolerance]
    kernels = outcome.report["kernels"]
    kinds = sorted({move["kind"] for kernel in kernels for move in kernel["moves"]})
    least = f"{min(outcome.kernel_speedups.values()):.2f}" if outcome.kernel_speedups else ""
    verdict = {None: "no patch", True: "passes", False: "FAILS"}[outcome.passes]
    verdict = ", ".join(one["verdict"] for one in outcome.verifications) or verdict
    cells = [
        row.program.name,
        f"{row.before['kernel_us'] / 1000:.2f}",
        f"{outcome.claimed():.2f}",
        f"{outcome.speedup:.2f}",
        f"{outcome.other_speedup:.2f}" if outcome.other_speedup else "",
        least,
        verdict,
        str(outcome.added_lines()),
        ", ".join(kinds),
        f"{outcome.tune_seconds:.0f}",
        str(outcome.candidates()),
    ]
    return f"| {' | '.join(cells)} |"


def summary(outcomes: list[Outcome]) -> list[str]:
    resized = [one for one in outcomes if one.other_speedup is not None]
    other = [min(one.other_speedup or 1, LARGEST_GAIN) for one in resized]
    same = [min(one.speedup, LARGEST_GAIN) for one in resized]
    lines = [one.added_lines() for one in outcomes if one.report["patch"]]
    return [
        f"The {len(resized)} with another size: {statistics.geometric_mean(other or [1]):.2f} "
        f"there, and {statistics.geometric_mean(same or [1]):.2f} at the size that was tuned",
        f"Median of the lines that a patch adds: {statistics.median(lines or [0])}",
    ]


def table(rows: list[Row], tolerance: str) -> str:
    done = {row.program.name: row.outcomes[tolerance] for row in rows if not row.error}
    counted = [min(one.speedup, LARGEST_GAIN) for one in done.values()]
    counted += [1.0] * (len(rows) - len(done))
    mean = statistics.geometric_mean(counted) if counted else math.nan
    gains = [pair for one in done.values() for pair in one.kernel_speedups.items()]
    slower = ", ".join(kernel for kernel, gain in gains if gain < 0.98) or "none"
    wrong = [row.program.name for row in rows if row.error]
    wrong += [name for name, one in done.items() if one.passes is False]
    return "\n".join(
        [
            f"Within {tolerance}:" if tolerance else "Exact moves:",
            "| Program | Kernels, ms | Reported | Rebuilt | Other size | Least | Check "
            "| Lines | Moves | Tuning, s | Candidates |",
            "|---|--:|--:|--:|--:|--:|---|--:|---|--:|--:|",
            *(table_line(row, tolerance) for row in rows),
            f"\nGeometric mean, rebuilt: {mean:.2f}, over {len(rows)} programs",
            *(summary(list(done.values())) if done else []),
            f"Kernels more than 2% slower: {slower if gains else 'not measured'}",
            f"Programs that failed: {', '.join(wrong) or 'none'}\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--spillway", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True, help="takes a JSON file a program")
    parser.add_argument("--budget", help="passed to spillway tune")
    parser.add_argument("--tolerance", help="passed to spillway tune")
    parser.add_argument(
        "--also-exact", action="store_true", help="tune again where a patch needs the tolerance"
    )
    parser.add_argument("--general", action="store_true", help="passed to spillway tune")
    parser.add_argument("--verify", action="store_true", help="check and time patches with verify")
    parser.add_argument("--jobs", type=int, default=1, help="searches at once")
    parser.add_argument(
        "--timed-at-once", type=int, default=1, help="programs that may run at once"
    )
    parser.add_argument("--only", nargs="*", default=[])
    arguments = parser.parse_args()
    arguments.results.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as scratch:
        programs = read_manifest(arguments.manifest, arguments.only)
        spillway = arguments.spillway.resolve()
        rows = [Row(program, Path(scratch), spillway, arguments.results) for program in programs]
        for_each(rows, Row.build, None)
        method = Method(**{one.name: getattr(arguments, one.name) for one in fields(Method)})
        for_each(rows, lambda row: row.record(not arguments.verify), arguments.timed_at_once)
        for tolerance in dict.fromkeys([arguments.tolerance or ""] + [""] * arguments.also_exact):
            open_rows = [row for row in rows if not row.takes_exact_outcome(tolerance)]
            cpu = measure(open_rows, tolerance, method)
            tried = sum(row.outcomes[tolerance].candidates() for row in open_rows if not row.error)
            print(table(rows, tolerance), end="")
            print(f"CPU seconds: {cpu:.0f}, for {tried} candidates\n", flush=True)


if __name__ == "__main__":
    main()
