spillway_layer(cpu SOURCES group.cpp segments.cpp USES llvm_archives PRECOMPILE ${SPILLWAY_IR_HEADERS})
target_include_directories(spillway_cpu PUBLIC ${PROJECT_SOURCE_DIR})
