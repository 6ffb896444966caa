spillway_layer(cpu SOURCES group.cpp segments.cpp USES llvm_archives)
target_include_directories(spillway_cpu PUBLIC ${PROJECT_SOURCE_DIR})
