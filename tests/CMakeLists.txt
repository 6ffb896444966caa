find_package(GTest REQUIRED)
find_package(OpenCL REQUIRED)
include(GoogleTest)

add_executable(spillway-tests
  command_line_test.cpp explain_test.cpp gpu_test.cpp harness.cpp launch_dependence_test.cpp
  launch_file_test.cpp moves_test.cpp occupancy_test.cpp opencl_host.cpp recording_test.cpp
  report_format_test.cpp resources_test.cpp search_test.cpp source_finder_test.cpp statistics_test.cpp support_test.cpp
  toolchain_test.cpp tune_opencl_test.cpp)
target_link_libraries(spillway-tests PRIVATE spillway_commands GTest::gmock GTest::gtest_main
                      OpenCL::OpenCL)
target_compile_definitions(spillway-tests PRIVATE SPILLWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           SPILLWAY_CMAKE="${CMAKE_COMMAND}")
if(TARGET cuda_headers)
  target_link_libraries(spillway-tests PRIVATE cuda_headers)
endif()
add_dependencies(spillway-tests programs)

gtest_discover_tests(spillway-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
