spillway_layer(toolchain
  SOURCES build.cpp clang.cpp compile_database.cpp compile_time.cpp compiler_command.cpp flags.cpp inputs.cpp
          listing.cpp mirror.cpp nvcc.cpp remarks.cpp source_model.cpp tools.cpp
  USES spillway_passes)
