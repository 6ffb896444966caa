add_executable(spillway spillway.cpp)
target_link_libraries(spillway PRIVATE spillway_commands)

add_executable(spillway-runner runner.cpp)
target_link_libraries(spillway-runner PRIVATE spillway_runner)

add_executable(spillway-radv radv.cpp)
target_link_libraries(spillway-radv PRIVATE spillway_support)

add_library(spillway-opencl-layer MODULE opencl_layer.cpp)
target_link_libraries(spillway-opencl-layer PRIVATE spillway_opencl_recorder spillway_opencl_observer
                      spillway_opencl_tracer)
target_link_options(spillway-opencl-layer PRIVATE LINKER:-z,defs,-z,nodelete)

add_executable(spillway-sandbox sandbox.cpp)
target_link_libraries(spillway-sandbox PRIVATE spillway_verify)
add_executable(spillway-nvrtc nvrtc.cpp)
target_link_libraries(spillway-nvrtc PRIVATE spillway_support)
set_target_properties(spillway-sandbox spillway-nvrtc PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

add_library(spillway-file-hooks MODULE file_hooks.cpp)
add_library(spillway-overlay MODULE overlay.cpp)
add_library(spillway-build-watch MODULE build_watch.cpp)
add_library(spillway-fixed-seeds MODULE fixed_seeds.cpp)
add_library(spillway-nvrtc-log MODULE nvrtc_log.cpp)
add_library(spillway-clock-watch MODULE clock_watch.cpp)
set(preloads spillway-file-hooks spillway-overlay spillway-build-watch spillway-fixed-seeds spillway-nvrtc-log
    spillway-clock-watch)
foreach(preloaded ${preloads})
  target_link_libraries(${preloaded} PRIVATE spillway_options)
  target_compile_options(${preloaded} PRIVATE -fno-exceptions -fno-threadsafe-statics)
endforeach()
add_dependencies(spillway spillway-overlay)

add_executable(spillway-amp++ amp.cpp)
target_link_libraries(spillway-amp++ PRIVATE spillway_amp_driver)
add_dependencies(spillway-amp++ spillway-amp-plugin spillway-amp)

add_custom_target(programs DEPENDS spillway spillway-runner spillway-radv spillway-opencl-layer
                  spillway-sandbox spillway-nvrtc ${preloads} spillway-amp++)

if(TARGET spillway_recorder)
  add_library(spillway-recorder MODULE recorder.cpp)
  target_link_libraries(spillway-recorder PRIVATE spillway_recorder spillway_cuda_observer spillway_cuda_tracer)
  target_link_options(spillway-recorder PRIVATE LINKER:-z,defs,-z,nodelete)
  add_dependencies(programs spillway-recorder)
endif()
