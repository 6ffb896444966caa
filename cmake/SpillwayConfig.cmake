include(${CMAKE_CURRENT_LIST_DIR}/SpillwayFunctions.cmake)
if(NOT TARGET Spillway::spillway)
  _spillway_import(${CMAKE_CURRENT_LIST_DIR}/../../..)
endif()
