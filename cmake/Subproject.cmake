# Inside another project, as through FetchContent, Spillway has a build of its own. So it takes
# neither that project's compiler nor its options, and adds none of its own targets there.
include(ExternalProject)
include(${CMAKE_CURRENT_LIST_DIR}/SpillwayFunctions.cmake)

set(SPILLWAY_BUILD_ARGS "" CACHE STRING "More options for the CMake that configures Spillway")
set(tree ${CMAKE_CURRENT_BINARY_DIR}/build)
ExternalProject_Add(spillway_build
  SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}
  BINARY_DIR ${tree}
  CMAKE_GENERATOR Ninja
  CMAKE_ARGS -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_FLAGS=
             -DSPILLWAY_TESTS=OFF ${SPILLWAY_BUILD_ARGS}
  BUILD_COMMAND ${CMAKE_COMMAND} --build ${tree} --target programs
  BUILD_BYPRODUCTS ${tree}/bin/spillway ${tree}/bin/spillway-amp++ ${tree}/lib/spillway/libspillway-amp.a
  BUILD_ALWAYS ON
  INSTALL_COMMAND ""
  EXCLUDE_FROM_ALL ON)

_spillway_import(${tree})
foreach(part spillway amp++ amp)
  add_dependencies(Spillway::${part} spillway_build)
endforeach()
