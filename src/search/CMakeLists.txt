spillway_layer(search
  SOURCES candidate.cpp fit.cpp fit_job.cpp fit_search.cpp fit_trials.cpp launcher.cpp flag_guesses.cpp job.cpp jobs_from_launch_file.cpp jobs_from_recording.cpp
          judge.cpp project.cpp source_finder.cpp strategy.cpp tune.cpp
  USES spillway_moves spillway_replay)
