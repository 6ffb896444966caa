add_executable(spillway-race race.cpp)
target_link_libraries(spillway-race PRIVATE spillway_replay)
