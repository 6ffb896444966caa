spillway_layer(checks
  SOURCES case.cpp check.cpp diagnostic.cpp examine.cpp explain_report.cpp machine_accesses.cpp
          atomic_contention.cpp bank_conflict.cpp cap_ignored.cpp cas_loop.cpp
          code_blowup.cpp constant_conflict.cpp dead_code.cpp default_bounds.cpp
          divergent_barrier.cpp fp64_promotion.cpp lane_switch.cpp narrow_access.cpp
          near_cliff.cpp not_inlined.cpp ptxas_advice.cpp runtime_division.cpp
          spill.cpp stack_array.cpp unbounded_stack.cpp uncoalesced.cpp
          unlinked_call.cpp unoptimised_build.cpp unroll_ignored.cpp unroll_pressure.cpp
          unsupported_feature.cpp wide_index.cpp
  USES spillway_analysis
  PRECOMPILE <source/precompiled.h> check.h)
