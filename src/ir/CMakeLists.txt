spillway_layer(ir
  SOURCES divergence.cpp ir_facts.cpp lanes.cpp launch_dependence.cpp lift_ptx.cpp llvm_listing.cpp
          lift_spirv.cpp ptx.cpp wave_accesses.cpp
  USES spillway_source
  PRECOMPILE ${SPILLWAY_IR_HEADERS})
