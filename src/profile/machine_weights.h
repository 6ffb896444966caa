#pragma once

#include "machine/code.h"
#include "profile/ptx_program.h"
#include "profile/simulator.h"
#include "toolchain/build.h"

namespace spillway {

/// A kernel's SASS, whose line table says which PTX statement each instruction came from. Empty
/// without nvdisasm or line tables, and for AMD; the two functions below then do nothing.
Code machine_code_of(const Build &build, const std::string &symbol);

/// Sets `changed` in the accesses to shared memory that ptxas merged, or made a count of lanes.
PtxProgram with_accesses_as_assembled(PtxProgram program, const Code &code);

/// Sets each step's `machine`.
void weigh_by_machine_code(const PtxProgram &program, const Code &code, Simulation &counted);

} // namespace spillway
