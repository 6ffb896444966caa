spillway_layer(profile
  SOURCES address_map.cpp amd_builtins.cpp counts.cpp diagnosis.cpp findings.cpp floor.cpp launch_limits.cpp
          machine_weights.cpp on_gpu.cpp portable.cpp portable_amd.cpp portable_ptx.cpp probes.cpp profile.cpp
          profiling.cpp ptx_arithmetic.cpp ptx_program.cpp ptx_values.cpp races.cpp simulator.cpp
          wave_operations.cpp
  USES spillway_checks spillway_cpu spillway_project
  PRECOMPILE ${SPILLWAY_IR_HEADERS} <recording/recording.h> <source/precompiled.h>)
