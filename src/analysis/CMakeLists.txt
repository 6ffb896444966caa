spillway_layer(analysis
  SOURCES pressure_points.cpp work.cpp explanation.cpp fusion.cpp holders.cpp kernel_facts.cpp liveness.cpp loops.cpp machine_loops.cpp
          naming.cpp slow_compile.cpp source_files.cpp source_listing.cpp study.cpp
          unroll_trials.cpp value_flow.cpp values.cpp
  USES spillway_toolchain
  REUSE toolchain)
