spillway_layer(ir SOURCES launch_dependence.cpp llvm_listing.cpp ptx.cpp USES spillway_source)
