spillway_layer(tune
  SOURCES footprint.cpp jobs_from_launch_file.cpp jobs_from_recording.cpp leaderboard.cpp neighbours.cpp
          priorities.cpp search.cpp starting_patch.cpp tune.cpp whole_program.cpp
  USES spillway_evaluate spillway_profile spillway_verify
  REUSE evaluate)
