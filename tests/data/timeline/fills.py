"""Fills a buffer through OpenCL, in calls that give up the interpreter's lock."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

cl = ctypes.CDLL("libOpenCL.so.1")
for made in (cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer):
    made.restype = c_void_p
platform, device = c_void_p(), c_void_p()
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None)
context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(0), None))
buffer = c_void_p(cl.clCreateBuffer(context, c_uint64(1), c_size_t(64), None, None))


def fill(value):
    sizes = c_size_t(1), c_size_t(0), c_size_t(64)
    cl.clEnqueueFillBuffer(queue, buffer, bytes([value]), *sizes, 0, None, None)


for step in range(5):
    fill(step)
cl.clFinish(queue)
