// An OpenCL kernel's launches cannot be edited, and it has no templates. So these forms of the
// moves edit the kernel where it stands, and the kernel itself tests what they rest on.
#pragma once

#include "moves/restructure/restructuring.h"

namespace spillway {

/// Returns the names of the arrays whose elements it has put in registers.
Strings promote_in_opencl(Restructuring &kernel, Proposals &notes);

/// Whether the kernel has an atomic for that, and then whether its address may vary.
std::optional<bool> has_scattered_atomics(const Restructuring &kernel);
/// Each array's first so many elements get a table in local memory.
void aggregate_in_opencl(Restructuring &kernel, int64_t bins);

void remap_in_opencl(Restructuring &kernel, int dimension);

} // namespace spillway
