# The readers are compiled again, with coverage and sanitizers. The rest comes from the layers as it is.
file(GLOB readers ${PROJECT_SOURCE_DIR}/src/machine/*.cpp ${PROJECT_SOURCE_DIR}/src/target/*.cpp)
foreach(name analysis/explanation analysis/liveness analysis/machine_loops ir/lift_ptx ir/lift_spirv ir/ptx
        profile/ptx_program launch_file/launch_arguments launch_file/launch_file recording/manifest launch_file/npy
        launch_file/data_file recording/recording diff/budgets diff/diff diff/saved_report report/summaries support/json
        toolchain/compile_database toolchain/flags toolchain/radv toolchain/remarks)
  list(APPEND readers ${PROJECT_SOURCE_DIR}/src/${name}.cpp)
endforeach()

add_library(sanitized-readers OBJECT ${readers})
target_link_libraries(sanitized-readers PUBLIC spillway_commands)
target_compile_options(sanitized-readers PRIVATE -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
                       -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr,function
                       -fno-sanitize-recover=all)
spillway_precompile(sanitized-readers <support/precompiled.h>)
set_target_properties(sanitized-readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_executable(spillway-fuzz code_readers.cpp file_readers.cpp main.cpp)
target_link_libraries(spillway-fuzz PRIVATE sanitized-readers)
target_link_options(spillway-fuzz PRIVATE -fsanitize=fuzzer,address,undefined)
set_target_properties(spillway-fuzz PROPERTIES SANITIZED ON)
target_compile_definitions(spillway-fuzz PRIVATE SPILLWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
spillway_precompile(spillway-fuzz)

foreach(reader binary disassembly ir recording launch budget report)
  add_test(NAME Fuzz.${reader}
           COMMAND ${PROJECT_SOURCE_DIR}/scripts/fuzz.sh $<TARGET_FILE:spillway-fuzz> ${reader} -seed=1 -runs=800)
endforeach()
