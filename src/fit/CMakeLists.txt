spillway_layer(fit
  SOURCES binary_evaluator.cpp fit.cpp jobs.cpp launcher.cpp memory.cpp search.cpp simd_width.cpp source.cpp
  USES spillway_evaluate
  REUSE evaluate)
