spillway_layer(commands
  SOURCES cc.cpp command_line.cpp completions.cpp diff.cpp doctor.cpp explain.cpp fit.cpp
          input_files.cpp launches.cpp manual_page.cpp option_values.cpp output.cpp profile.cpp
          record.cpp timeline.cpp tune.cpp tune_on_slurm.cpp verify.cpp
  USES spillway_report
  REUSE report)
target_compile_definitions(spillway_commands PRIVATE SPILLWAY_VERSION="${PROJECT_VERSION}")
