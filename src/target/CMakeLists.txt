spillway_layer(target SOURCES occupancy.cpp target.cpp USES spillway_support)
