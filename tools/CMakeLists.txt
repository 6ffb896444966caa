add_executable(spillway spillway.cpp)
target_link_libraries(spillway PRIVATE spillway_commands)

add_executable(spillway-runner runner.cpp)
target_link_libraries(spillway-runner PRIVATE spillway_replay)

add_executable(spillway-radv radv.cpp)
target_link_libraries(spillway-radv PRIVATE spillway_support)

add_library(spillway-opencl-layer MODULE opencl_layer.cpp)
target_link_libraries(spillway-opencl-layer PRIVATE spillway_opencl_recorder)
target_link_options(spillway-opencl-layer PRIVATE LINKER:-z,defs,-z,nodelete)

add_executable(spillway-amp++ amp.cpp)
target_link_libraries(spillway-amp++ PRIVATE spillway_amp_driver)
add_dependencies(spillway-amp++ spillway-amp-plugin spillway-amp)

add_custom_target(programs DEPENDS spillway spillway-runner spillway-radv spillway-opencl-layer
                  spillway-amp++)

if(TARGET spillway_recorder)
  add_library(spillway-recorder MODULE recorder.cpp)
  target_link_libraries(spillway-recorder PRIVATE spillway_recorder)
  target_link_options(spillway-recorder PRIVATE LINKER:-z,defs,-z,nodelete)
  add_dependencies(programs spillway-recorder)
endif()
