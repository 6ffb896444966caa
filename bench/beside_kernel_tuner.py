#!/usr/bin/env python3
"""Tune five of bench/programs with Spillway and with Kernel Tuner, and time both results alike.

    bench/beside_kernel_tuner.py --spillway build/bin/spillway

Kernel Tuner searches every block size, unroll factor and register cap below. Its best are written
into the program, which nvcc rebuilds. It needs the packages kernel_tuner and cuda-bindings.
"""

import argparse
import inspect
import itertools
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy as np
from manifest import read_manifest, run
from tune_programs import Method, Row, for_each, measure

BLOCKS = [64, 128, 256, 512, 1024]
FACTORS = [0, 1, 2, 4, 8]  # Kernel Tuner drops the pragma for 0
CAPS = [32, 40, 64, 128, 255]

Launch = tuple[Any, list[Any]]  # threads, and arguments like the program's own
random = np.random.default_rng(1)


def floats(count: Any, low: float = 0, high: float = 1) -> Any:  # noqa: ANN401
    return random.uniform(low, high, count).astype(np.float32)


def multiply_high() -> Launch:
    n, words = np.int32(1 << 20), np.int32(512)
    keys, table = (random.integers(0, 2**64, size, np.uint64) for size in (n, words))
    return n, [np.zeros_like(keys), keys, table, n, words]


def nbody() -> Launch:
    n = np.int32(50_000)
    return n, [floats(n), floats(4 * n), n, np.float32(1e-3)]


def sparse_rows() -> Launch:
    n = np.int32(500_000)
    rows = np.repeat(np.arange(n), random.integers(4, 28, n))
    starts = np.searchsorted(rows, np.arange(n + 1)).astype(np.int32)
    columns = (rows + random.integers(-2000, 2000, rows.size)).clip(0, n - 1).astype(np.int32)
    return n, [np.zeros(n), starts, columns, random.random(rows.size), random.random(n), n]


def option_prices() -> Launch:
    n = np.int32(4_000_000)
    buffers = [floats(n), floats(n, 5, 30), floats(n, 5, 30), floats(n, 0.25, 10)]
    return n, [*buffers, n, np.int32(16), np.float32(0.03)]


def nearest_centre() -> Launch:
    n, clusters, features = np.int32(1_000_000), np.int32(40), np.int32(12)
    return n, [floats(n), floats(n * features), floats(clusters * features), n, clusters, features]


HARNESSES = [multiply_high, nbody, sparse_rows, option_prices, nearest_centre]


def annotated(kernel: str) -> tuple[str, dict[str, list[int]]]:
    """The kernel as Kernel Tuner's user would mark it, and the values of the marks."""
    numbers = itertools.count()
    marked, loops = re.subn(
        r"^(?= +for \()",
        lambda _: f"#pragma unroll loop_unroll_factor_{next(numbers)}\n",
        kernel.replace("__global__ void", "__global__ void __maxnreg__(register_cap)"),
        flags=re.MULTILINE,
    )
    factors = {f"loop_unroll_factor_{loop}": FACTORS for loop in range(loops)}
    return marked, {"block_size_x": BLOCKS, "register_cap": CAPS, **factors}


def with_values(program: str, values: dict[str, int]) -> str:
    for name, value in values.items():
        program = program.replace(name, str(value))
    block = values["block_size_x"]
    program = re.sub(r"\d+\), \d+>>>", f"{block}), {block}>>>", program)
    return program.replace("#pragma unroll 0\n", "")


def with_kernel_tuner(row: Row, harness: Callable[[], Launch]) -> str:
    program, folder = row.program, row.program.copy_to(row.scratch / "marked")
    source = folder / f"{program.name}.cu"
    head, include, rest = source.read_text().partition('#include "host.h"\n')
    kernel, main_function, host = rest.partition("int main(")
    marked, space = annotated(kernel)
    threads, arguments = harness()
    start = time.monotonic()
    _, found = kernel_tuner.tune_kernel(
        program.name,
        "#define INFINITY __int_as_float(0x7f800000)\n" + marked,  # NVRTC has no <cmath>
        int(threads),
        arguments,
        space,
        lang="CUDA",  # only so does it define the unroll factors as constants
        quiet=True,
    )
    seconds = time.monotonic() - start
    best = {name: found["best_config"][name] for name in space}
    source.write_text(with_values(head + include + marked + main_function + host, best))
    run(program.build, folder)
    report, output = row.timed(folder)
    reached = f"{report['kernel_us'] / 1000:.2f}" if program.accepts(output) else "FAILS"
    # The harness, a line for each mark and one for its values, and the call.
    lines = len(inspect.getsourcelines(harness)[0]) + 2 * len(space)
    return f"{reached} | {seconds:.0f} | {lines}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--spillway", type=Path, required=True)
    parser.add_argument("--only", nargs="*", default=[one.__name__ for one in HARNESSES])
    parser.add_argument("--budget", help="passed to spillway tune")
    arguments = parser.parse_args()
    harnesses = {one.__name__: one for one in HARNESSES}
    print("| Kernel | nvcc, ms | Spillway, ms | Search, s | Kernel Tuner, ms | Search, s | Lines |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for program in read_manifest(Path(__file__).with_name("programs.toml"), arguments.only):
        with tempfile.TemporaryDirectory() as scratch:
            row = Row(program, Path(scratch), arguments.spillway.resolve(), Path(scratch))
            for_each([row], Row.build)
            for_each([row], lambda one: one.record(both_sizes=False))
            measure([row], "", Method(budget=arguments.budget))
            before, ours = row.before["kernel_us"] / 1000, row.outcomes[""]
            reached = "FAILS" if ours.passes is False else f"{before / ours.speedup:.2f}"
            print(
                f"| {program.name} | {before:.2f} | {reached} | {ours.tune_seconds:.0f} "
                f"| {with_kernel_tuner(row, harnesses[program.name])} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
