# What runs inside the user's program.
spillway_layer(observer SOURCES numbers.cpp observer/observer.cpp trace.cpp variation.cpp
               USES spillway_support)
spillway_layer(opencl_observer
  SOURCES observer/opencl_clock.cpp observer/opencl_data.cpp observer/opencl_observer.cpp
  USES spillway_observer)
if(TARGET cuda_headers)
  spillway_layer(cuda_observer
    SOURCES observer/cuda_clock.cpp observer/cuda_copies.cpp observer/cuda_data.cpp observer/cuda_memory.cpp
            observer/cuda_observer.cpp
    USES spillway_observer spillway_recorder)
endif()

spillway_layer(verify
  SOURCES build_watch.cpp change.cpp compare.cpp confinement.cpp evidence.cpp file_tree.cpp input_check.cpp
          patched_copy.cpp printed.cpp recipe.cpp
          reference.cpp runtime_source.cpp sandbox.cpp sanitizer.cpp source_lines.cpp speed.cpp tree_cache.cpp user_check.cpp
          values.cpp variation_plan.cpp verify.cpp workspace.cpp
  USES spillway_observer spillway_runner
  PRECOMPILE workspace.h)
