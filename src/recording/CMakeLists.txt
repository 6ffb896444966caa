# The format alone, which the recorders carry into a user's program.
spillway_layer(recording
  SOURCES libraries.cpp manifest.cpp nvrtc_program.cpp recorder_failure.cpp recording.cpp sampler.cpp
  USES spillway_machine)

spillway_layer(opencl_recorder SOURCES opencl/layer.cpp opencl/opencl_recorder.cpp USES spillway_recording)

if(TARGET cuda_headers)
  target_sources(spillway_recording PRIVATE cuda/textures.cpp)
  target_link_libraries(spillway_recording PRIVATE cuda_headers)
  spillway_layer(recorder
    SOURCES cuda/allocations.cpp cuda/captures.cpp cuda/chunk_store.cpp cuda/device_wait.cpp
            cuda/graphs.cpp cuda/injection.cpp cuda/launch_call.cpp cuda/origin.cpp
            cuda/recorder.cpp cuda/snapshot.cpp cuda/timeline.cpp
    USES spillway_recording cuda_headers)
endif()
