spillway_layer(report
  SOURCES diagnostic.cpp diff_json.cpp diff_text.cpp explain_json.cpp explain_text.cpp fit_json.cpp
          fit_text.cpp floor_report.cpp html.cpp json.cpp kernel_text.cpp markdown.cpp occupancy_curves.cpp patch_text.cpp
          profile_json.cpp profile_text.cpp sarif.cpp summaries.cpp summary_text.cpp text_layout.cpp
          timeline_json.cpp timeline_text.cpp timeline_trace.cpp tune_t4.cpp tune_text.cpp verify_json.cpp verify_text.cpp
  USES spillway_diff spillway_fit spillway_timeline spillway_tune
  PRECOMPILE <nlohmann/json.hpp> <source/precompiled.h> report.h)
