spillway_layer(toolchain
  SOURCES amp.cpp amp_language.cpp build.cpp built_kernels.cpp clang.cpp compile_commands.cpp compile_database.cpp
          compile_environment.cpp compile_time.cpp compiler_command.cpp counterparts.cpp flags.cpp folder.cpp
          cuda_layouts.cpp forwarded.cpp glslang.cpp includes.cpp inputs.cpp link.cpp listing.cpp nvcc.cpp nvrtc.cpp ocloc.cpp
          overlay.cpp radv.cpp remarks.cpp shader.cpp shader_loops.cpp source_model.cpp toolchain.cpp tools.cpp
          triton_variants.cpp cuda_releases.cpp device_libraries.cpp
  USES spillway_ir
  PRECOMPILE <source/precompiled.h> build.h)
