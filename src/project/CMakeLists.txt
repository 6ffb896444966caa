spillway_layer(project
  SOURCES baseline.cpp embedding.cpp flag_guesses.cpp known_builds.cpp launch_source.cpp nvrtc_source.cpp
          opencl_source.cpp project.cpp source_finder.cpp
  USES spillway_runner
  REUSE toolchain)
