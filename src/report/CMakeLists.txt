spillway_layer(report
  SOURCES explain_json.cpp explain_text.cpp fit_json.cpp fit_text.cpp json.cpp kernel_text.cpp patch_text.cpp
          profile_json.cpp profile_text.cpp summaries.cpp summary_text.cpp text_layout.cpp tune_t4.cpp tune_text.cpp
  USES spillway_checks spillway_search)
