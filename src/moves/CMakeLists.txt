file(GLOB sources CONFIGURE_DEPENDS *.cpp hints/*.cpp launch/*.cpp)
spillway_layer(moves SOURCES ${sources} USES spillway_analysis spillway_kernel_moves
               PRECOMPILE <source/precompiled.h> candidate.h draft.h)

# These read Clang's AST, so they take its precompiled headers.
file(GLOB sources CONFIGURE_DEPENDS kernel/*.cpp restructure/*.cpp restructure/opencl/*.cpp)
spillway_layer(kernel_moves SOURCES ${sources} USES spillway_moves
               PRECOMPILE ${SPILLWAY_AST_HEADERS} restructure/restructuring.h)
