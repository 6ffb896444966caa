spillway_layer(report
  SOURCES explain_text.cpp json.cpp summaries.cpp summary_text.cpp text_layout.cpp tune_text.cpp
  USES spillway_search)
