spillway_layer(passes
  SOURCES demote_arrays.cpp demote_values.cpp eviction.cpp passes.cpp pressure_model.cpp
          recompute.cpp scalarise.cpp slots.cpp split_vectors.cpp
  USES spillway_ir
  PRECOMPILE ${SPILLWAY_IR_HEADERS})
