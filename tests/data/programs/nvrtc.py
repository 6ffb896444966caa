"""Compiles as CuPy does, through `dlsym`, and leaves the cubin in the file `module`."""

import ctypes
import os


def texts(all):
    return (ctypes.c_char_p * len(all))(*(one.encode() for one in all))


def compile(source, options=(), names=(), headers=None):
    headers = headers or {}
    nvrtc = ctypes.CDLL(os.environ["NVRTC"])
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(
        ctypes.byref(program),
        source.encode(),
        b"x.cu",
        len(headers),
        texts(headers.values()),
        texts(headers.keys()),
    )
    for name in names:
        nvrtc.nvrtcAddNameExpression(program, name.encode())
    options = ["-arch=sm_90", *options]
    assert nvrtc.nvrtcCompileProgram(program, len(options), texts(options)) == 0
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    cubin = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetCUBIN(program, cubin)
    open("module", "wb").write(cubin.raw)
