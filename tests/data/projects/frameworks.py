"""Runs kernels of PyTorch, cuBLAS, Triton, Numba and CuPy, and none of its own."""

import cupy
import numpy
import torch
import triton
import triton.language as tl

numpy.row_stack = numpy.vstack  # which older releases of Numba ask for
from numba import cuda  # noqa: E402


@triton.jit
def doubled(v, BLOCK: tl.constexpr):
    at = v + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(at, 2 * tl.load(at))


@cuda.jit
def halved(v):
    v[cuda.grid(1)] *= 0.5


a = torch.ones(512, 512, device="cuda")
doubled[(1024,)](a @ a + 1, BLOCK=256)
halved[4, 256](cuda.to_device(cupy.asnumpy(cupy.ones(1024) + 1)))
torch.cuda.synchronize()
