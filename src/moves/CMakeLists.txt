file(GLOB sources CONFIGURE_DEPENDS *.cpp hints/*.cpp launch/*.cpp)
spillway_layer(moves SOURCES ${sources} USES spillway_analysis spillway_kernel_moves
               PRECOMPILE <llvm/ADT/StringExtras.h> draft.h)

# These read Clang's AST, so they take its precompiled headers.
file(GLOB sources CONFIGURE_DEPENDS kernel/*.cpp restructure/*.cpp restructure/opencl/*.cpp)
spillway_layer(kernel_moves SOURCES ${sources} USES spillway_moves REUSE source)
