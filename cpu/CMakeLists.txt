# Which LLVM it runs with, the linked one or that of the Clang that loads it, is up to its user.
add_library(spillway_cpu STATIC barriers.cpp divergence.cpp group.cpp lane_loops.cpp resumable.cpp
            segments.cpp thread_code.cpp)
target_link_libraries(spillway_cpu PUBLIC spillway_warnings llvm_headers)
spillway_precompile(spillway_cpu ${SPILLWAY_IR_HEADERS})
