cmake_minimum_required(VERSION 3.25)
project(Spillway VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The build tree is laid out like an installation, so programs find their parts the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/spillway)

option(SPILLWAY_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(SPILLWAY_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

add_subdirectory(cpu)
add_subdirectory(amp)
# Each layer may use only those before it.
foreach(layer support target machine source ir passes toolchain analysis checks moves replay profile
        search report commands)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(amp/driver)
add_subdirectory(tools)
include(cmake/Install.cmake)

if(SPILLWAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
