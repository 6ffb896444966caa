add_executable(spillway-race race.cpp)
target_link_libraries(spillway-race PRIVATE spillway_runner)

add_executable(amp-opencl-twin amp/opencl_host.cpp)
find_package(OpenCL REQUIRED)
target_link_libraries(amp-opencl-twin PRIVATE spillway_warnings OpenCL::OpenCL)
