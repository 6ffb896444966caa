# What is linked into the user's programs.
add_library(spillway-amp STATIC
  runtime/accelerator.cpp runtime/background.cpp runtime/console.cpp runtime/cpu_devices.cpp
  runtime/gpu_device.cpp runtime/launch.cpp runtime/memory.cpp runtime/ranges.cpp runtime/regions.cpp
  runtime/source.cpp runtime/store.cpp runtime/tagged_pointers.cpp ../cpu/fibers.cpp ../cpu/workers.cpp
  runtime/visual_cpp/clocks.cpp runtime/visual_cpp/print.cpp runtime/visual_cpp/scan.cpp
  runtime/visual_cpp/strings.cpp runtime/visual_cpp/system.cpp runtime/visual_cpp/terminal.cpp
  runtime/visual_cpp/wide_main.cpp)
target_include_directories(spillway-amp PRIVATE include)
target_link_libraries(spillway-amp PRIVATE spillway_warnings)
target_precompile_headers(spillway-amp PRIVATE <algorithm> <functional> <future> <map> <vector>)
set_target_properties(spillway-amp PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

# It gets LLVM, Clang and libstdc++ from the Clang that loads it.
add_library(spillway-amp-plugin MODULE
  compiler/add_guards.cpp compiler/diagnostics.cpp compiler/entries.cpp compiler/for_cpu.cpp
  compiler/for_gpu.cpp compiler/guards.cpp compiler/index_ranges.cpp compiler/math.cpp compiler/plugin.cpp
  compiler/read_only.cpp compiler/tagged_pointers.cpp compiler/unit_table.cpp compiler/unpack.cpp
  compiler/version_loops.cpp compiler/wide_accesses.cpp)
target_include_directories(spillway-amp-plugin PRIVATE include)
target_link_libraries(spillway-amp-plugin PRIVATE spillway_amp_front_end spillway_cpu)
target_link_options(spillway-amp-plugin PRIVATE -fuse-ld=lld-22 LINKER:--gc-sections)
spillway_precompile(spillway-amp-plugin ${SPILLWAY_IR_HEADERS} <llvm/Analysis/LoopInfo.h> <llvm/Support/JSON.h>)
