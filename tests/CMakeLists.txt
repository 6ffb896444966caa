find_package(GTest REQUIRED)
find_package(OpenCL REQUIRED)
include(GoogleTest)

# The tests link it to each kernel that they run.
add_library(emulator STATIC emulator/emulator.cpp)

add_library(simulated-driver MODULE simulated_driver/driver.cpp)
target_link_libraries(simulated-driver PRIVATE spillway_profile)
target_precompile_headers(simulated-driver REUSE_FROM spillway_support)

file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp */*_test.cpp)
add_executable(spillway-tests ${sources})
target_link_libraries(spillway-tests PRIVATE spillway_commands GTest::gmock GTest::gtest_main
                      OpenCL::OpenCL)
target_include_directories(spillway-tests PRIVATE .)
target_compile_definitions(spillway-tests PRIVATE SPILLWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           SPILLWAY_CMAKE="${CMAKE_COMMAND}" SPILLWAY_EMULATOR="$<TARGET_FILE:emulator>"
                           SPILLWAY_SIMULATED_DRIVER="$<TARGET_FILE:simulated-driver>")
# The tests' own code takes longer to optimise than to run.
target_compile_options(spillway-tests PRIVATE -O0)
spillway_precompile(spillway-tests harness/precompiled.h <source/precompiled.h>)
if(TARGET cuda_headers)
  target_link_libraries(spillway-tests PRIVATE cuda_headers spillway_recorder)
endif()
add_dependencies(spillway-tests programs emulator simulated-driver)

add_subdirectory(fuzz)

# It gets Clang from the clang-tidy that loads it.
add_library(tidy-own-code MODULE lint/own_code.cpp)
target_link_libraries(tidy-own-code PRIVATE spillway_warnings llvm_headers)

# Many tests have PoCL compile the same kernels, at seconds each. Its cache is keyed by their preprocessed text.
set(shared_pocl_cache POCL_CACHE_DIR=${PROJECT_BINARY_DIR}/Testing/pocl)
gtest_discover_tests(spillway-tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                     PROPERTIES TIMEOUT 300 ENVIRONMENT ${shared_pocl_cache})
add_test(NAME Manual.ShowsWhatTheCommandsPrint
         COMMAND /usr/bin/python3 ${PROJECT_SOURCE_DIR}/scripts/shown_output.py $<TARGET_FILE:spillway> --check)
set_tests_properties(Manual.ShowsWhatTheCommandsPrint PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME Reports.MatchTheirSchema
         COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/report/schema_test.py $<TARGET_FILE:spillway>)
add_test(NAME Page.InChromium COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/report/page_test.py $<TARGET_FILE:spillway>)
# They are long and come last, so they would run alone.
set_tests_properties(Reports.MatchTheirSchema Page.InChromium PROPERTIES COST 100 ENVIRONMENT ${shared_pocl_cache})
