spillway_layer(ir
  SOURCES active_lanes.cpp address_terms.cpp crowded_atomics.cpp divergence.cpp ir_facts.cpp lanes.cpp launch_dependence.cpp lift_ptx.cpp lift_spirv.cpp
          llvm_listing.cpp passes/demote_arrays.cpp passes/demote_values.cpp passes/eviction.cpp
          passes/passes.cpp passes/pressure_model.cpp passes/recompute.cpp passes/scalarise.cpp
          passes/slots.cpp passes/split_vectors.cpp ptx.cpp ptx_statement.cpp thread_accesses.cpp
          wave_accesses.cpp
  USES spillway_source
  PRECOMPILE ${SPILLWAY_IR_HEADERS} <llvm/Analysis/LoopInfo.h>)
