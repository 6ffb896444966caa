# What runs inside the user's program.
spillway_layer(tracer
  SOURCES call_log.cpp tracer/native_stacks.cpp tracer/python_stacks.cpp tracer/tracer.cpp
  USES spillway_recording)
spillway_layer(opencl_tracer SOURCES tracer/opencl_tracer.cpp USES spillway_tracer)
if(TARGET cuda_headers)
  spillway_layer(cuda_tracer SOURCES tracer/cuda_tracer.cpp USES spillway_tracer spillway_cuda_observer)
endif()

spillway_layer(timeline
  SOURCES call_sites.cpp checks/allocation_in_loop.cpp checks/fusable.cpp checks/launch_bound.cpp
          checks/needless_wait.cpp checks/pageable_copy.cpp checks/repeated_copy.cpp folding.cpp
          kernel_code.cpp kernel_memory.cpp timeline.cpp traced_run.cpp what_if.cpp
  USES spillway_tracer spillway_project spillway_runner)
