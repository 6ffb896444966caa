cmake_minimum_required(VERSION 3.25)
if(NOT CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  include(cmake/Subproject.cmake)
  return()
endif()

if(NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER clang++-22 REQUIRED)
endif()
set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
set(CMAKE_CXX_FLAGS_RELEASE -O2 CACHE STRING "The options of a release build")
project(Spillway VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Explains, fits and tunes GPU kernels, and compiles C++ AMP")
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "Spillway is built with Clang: pass -DCMAKE_CXX_COMPILER=clang++-22")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# The build tree is laid out like an installation, so programs find their parts the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/spillway)

option(SPILLWAY_TESTS "Build the tests" ON)
option(SPILLWAY_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Dependencies.cmake)
include(cmake/Layer.cmake)

add_subdirectory(cpu)
add_subdirectory(amp)
# Each layer may use only those before it.
foreach(layer support target machine source ir toolchain analysis checks moves recording launch_file
        runner project profile verify timeline evaluate tune fit diff report commands)
  add_subdirectory(src/${layer})
endforeach()
add_subdirectory(amp/driver)
add_subdirectory(tools)
include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(SPILLWAY_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
