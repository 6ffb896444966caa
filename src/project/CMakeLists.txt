spillway_layer(project
  SOURCES embedding.cpp flag_guesses.cpp launch_source.cpp opencl_source.cpp project.cpp source_finder.cpp
  USES spillway_runner)
