spillway_layer(checks
  SOURCES bank_conflict.cpp cap_ignored.cpp check.cpp diagnostic.cpp explain_report.cpp code_blowup.cpp dead_code.cpp
          divergent_barrier.cpp examine.cpp fp64_promotion.cpp lane_switch.cpp machine_accesses.cpp
          near_cliff.cpp runtime_division.cpp spill.cpp stack_array.cpp uncoalesced.cpp
          unoptimised_build.cpp unroll_ignored.cpp unroll_pressure.cpp unsupported_feature.cpp
          wide_index.cpp
  USES spillway_analysis
  PRECOMPILE <source/precompiled.h> check.h)
