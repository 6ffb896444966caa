spillway_layer(analysis SOURCES explanation.cpp source_listing.cpp USES spillway_toolchain)
