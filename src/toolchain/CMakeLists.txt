spillway_layer(toolchain
  SOURCES build.cpp clang.cpp compile_database.cpp flags.cpp listing.cpp mirror.cpp nvcc.cpp
          source_model.cpp tools.cpp
  USES spillway_ir)
