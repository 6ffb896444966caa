spillway_layer(runner
  SOURCES float_regions.cpp floats.cpp opencl_device.cpp protocol.cpp record_program.cpp replayer.cpp
          runner.cpp server.cpp statistics.cpp traffic.cpp
  USES spillway_launch_file spillway_toolchain)

if(TARGET cuda_headers)
  target_sources(spillway_runner PRIVATE cuda_addresses.cpp cuda_device.cpp)
  target_link_libraries(spillway_runner PRIVATE cuda_headers)
else()
  target_sources(spillway_runner PRIVATE cuda_absent.cpp)
endif()
