#pragma once

#include "profile/ptx_program.h"
#include "profile/simulator.h"

namespace spillway {

/// Sets each step's `machine`, from the instructions that ptxas made of its PTX. Without line
/// tables, it sets none.
void weigh_by_machine_code(const PtxProgram &program, const std::vector<Instruction> &code,
                           Simulation &counted);

} // namespace spillway
