#!/usr/bin/env python3
"""The bank conflicts that `explain` predicts for wide accesses, beside Nsight Compute's counts.

    bench/bank_conflicts.py

Needs an NVIDIA GPU from sm_90 on, with `spillway`, `nvcc` and `ncu` on the PATH. Each kernel makes
one kind of access to shared memory, with one pitch of its rows.
"""

import csv
import json
import re
import subprocess
import tempfile
from pathlib import Path

HEAD = """#include <cuda_pipeline.h>
#include <mma.h>
using namespace nvcuda::wmma;
extern __shared__ __align__(128) char room[];
#define AT(offset) unsigned(__cvta_generic_to_shared(room + (offset)))
template <class F> __device__ void keep(const F &f, float *out) {
  for (int i = 0; i < f.num_elements; i++) out[i * 32 + threadIdx.x] = f.x[i];
}
"""
TILE = "16, 16, 16"


def fragment(kind: str, element: str, size: int, layout: str) -> str:
    return (
        f"fragment<{kind}, {TILE}, {element}, {layout}> f; "
        f"load_matrix_sync(f, ({element} *)room, PITCH / {size}); keep(f, out);"
    )


def copy(size: int) -> str:
    return (
        f"__pipeline_memcpy_async(room + lane * PITCH, (char *)out + lane * {size}, {size}); "
        "__pipeline_commit(); __pipeline_wait_prior(0);"
    )


SUMS = f"fragment<accumulator, {TILE}, float> f; "
ACCESSES = {
    "ldmatrix": "uint4 r; "
    'asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"'
    ' : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(AT(lane % 16 * PITCH + lane / 16 * 16)));'
    " ((uint4 *)out)[lane] = r;",
    "stmatrix": 'asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};"'
    ' :: "r"(AT(lane % 8 * PITCH)), "r"(lane));',
    "wmma_half_rows": fragment("matrix_a", "half", 2, "row_major"),
    "wmma_half_columns": fragment("matrix_a", "half", 2, "col_major"),
    "wmma_int8": fragment("matrix_b", "signed char", 1, "col_major"),
    "wmma_load_sums": SUMS
    + "load_matrix_sync(f, (float *)room, PITCH / 4, mem_row_major); keep(f, out);",
    "wmma_store_sums": SUMS
    + "fill_fragment(f, *out); store_matrix_sync((float *)room, f, PITCH / 4, mem_row_major);",
    "async_4": copy(4),
    "async_8": copy(8),
    "async_16": copy(16),
}
PITCHES = [64, 80, 96, 128, 144, 160]
NAMES = [f"{access}_{pitch}" for access in ACCESSES for pitch in PITCHES]


def program() -> str:
    kernels = [
        f'extern "C" __global__ void {access}_{pitch}(float *out) {{ const int lane = threadIdx.x;'
        f" {body.replace('PITCH', str(pitch))} }}"
        for access, body in ACCESSES.items()
        for pitch in PITCHES
    ]
    launches = "".join(f"{name}<<<1, 32, 8192>>>(out); " for name in NAMES)
    main = f"float *out; cudaMalloc(&out, 8192); {launches}return cudaDeviceSynchronize();"
    return HEAD + "\n".join(kernels) + f"\nint main() {{ {main} }}\n"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def predicted(source: Path) -> dict[str, int]:
    report = json.loads(output_of("spillway", "explain", source, "--target=sm_90", "--format=json"))
    ways = dict.fromkeys(NAMES, 1)
    for kernel in report["kernels"]:
        for finding in kernel["findings"]:
            if found := re.search(r"(\d+)-way", finding["message"]):
                ways[kernel["name"]] = int(found[1])
    return ways


def measured(source: Path) -> dict[str, float]:
    """Wavefronts over the fewest that would do."""
    binary = source.with_suffix("")
    output_of("nvcc", "-w", "-arch=sm_90", source, "-o", binary)
    metric = "memory_l1_wavefronts_shared"
    lines = output_of("ncu", "--csv", f"--metrics={metric},{metric}_ideal", binary).splitlines()
    counts = {
        (row["Kernel Name"], row["Metric Name"]): float(row["Metric Value"].split()[0])
        for row in csv.DictReader(line for line in lines if line.startswith('"'))
    }
    return {name: counts[name, metric] / counts[name, f"{metric}_ideal"] for name in NAMES}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "accesses.cu"
        source.write_text(program(), encoding="utf-8")
        ours, theirs = predicted(source), measured(source)
    print(f"| Access | {' | '.join(f'{pitch} B' for pitch in PITCHES)} |")
    print("|---|" + "--:|" * len(PITCHES))
    for access in ACCESSES:
        names = [f"{access}_{pitch}" for pitch in PITCHES]
        print(f"| {access} | {' | '.join(f'{ours[name]} / {theirs[name]:g}' for name in names)} |")
    print(f"{sum(ours[name] == theirs[name] for name in NAMES)} of {len(NAMES)} are equal")


if __name__ == "__main__":
    main()
