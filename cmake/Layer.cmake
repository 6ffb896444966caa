add_library(spillway_options INTERFACE)
target_include_directories(spillway_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
# libstdc++ 12's own stable_sort calls a deprecated function, which Clang 22 reports.
target_compile_options(spillway_options INTERFACE -Wall -Wextra -Wshadow -Wno-deprecated-declarations
                       -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                       $<$<BOOL:${SPILLWAY_WERROR}>:-Werror>)
target_link_options(spillway_options INTERFACE -fuse-ld=lld-22 -static-libstdc++ -static-libgcc
                    LINKER:--gc-sections,--as-needed,--exclude-libs,ALL)

# spillway_layer(NAME SOURCES ... USES ...): the static library of one folder under src/.
function(spillway_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES")
  add_library(spillway_${name} STATIC ${layer_SOURCES})
  target_link_libraries(spillway_${name} PUBLIC spillway_options ${layer_USES})
endfunction()
