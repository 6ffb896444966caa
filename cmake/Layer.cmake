add_library(spillway_warnings INTERFACE)
target_include_directories(spillway_warnings INTERFACE ${PROJECT_SOURCE_DIR})
# libstdc++ 12's own stable_sort calls a deprecated function, which Clang 22 reports.
target_compile_options(spillway_warnings INTERFACE -Wall -Wextra -Wshadow -Wno-deprecated-declarations
                       -Wno-missing-field-initializers -ffunction-sections -fdata-sections
                       $<$<BOOL:${SPILLWAY_WERROR}>:-Werror>)

add_library(spillway_options INTERFACE)
target_link_libraries(spillway_options INTERFACE spillway_warnings)
target_include_directories(spillway_options INTERFACE ${PROJECT_SOURCE_DIR}/src)
# A sanitizer's `malloc` comes from an archive, and has to be seen by the C library.
# libstdc++ comes first. Otherwise LLVM's uses of `std::string` are met from any object of ours that
# instantiates it, and that object links Clang into a program that has no use for it.
target_link_options(spillway_options INTERFACE -fuse-ld=lld-22 -static-libstdc++ -static-libgcc -l:libstdc++.a
                    LINKER:--gc-sections,--as-needed
                    $<$<NOT:$<BOOL:$<TARGET_PROPERTY:SANITIZED>>>:-Wl,--exclude-libs=ALL>)

# Parsing the same headers is a third of a build and of a clang-tidy run, so it is done once.
# CMake's prologue would make system headers of the project's own, and so silence their warnings.
set(CMAKE_PCH_PROLOGUE "")
function(spillway_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <filesystem> <functional> <map>
                            <optional> <set> <span> <variant> <vector> <fmt/format.h> ${ARGN})
endfunction()
set(SPILLWAY_IR_HEADERS <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>)
set(SPILLWAY_AST_HEADERS <clang/AST/ASTContext.h> <clang/AST/Attr.h> <clang/AST/ExprCXX.h> <clang/AST/StmtCXX.h>
    <clang/Basic/SourceManager.h> <source/other_builds.h> <source/outline_reader.h> <source/precompiled.h>)

# Little time is spent in these layers, and this way they compile a quarter faster. A layer and the one
# whose headers it reuses must both be listed.
set(SPILLWAY_COLD_LAYERS source kernel_moves moves evaluate fit tune report commands)

# spillway_layer(NAME SOURCES ... USES ... [PRECOMPILE HEADER... | REUSE LAYER]): the static library of
# one folder under src/. A layer that names no headers of its own shares those of `support`.
function(spillway_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" REUSE "SOURCES;USES;PRECOMPILE")
  add_library(spillway_${name} STATIC ${layer_SOURCES})
  target_link_libraries(spillway_${name} PUBLIC spillway_options ${layer_USES})
  if(name IN_LIST SPILLWAY_COLD_LAYERS)
    target_compile_options(spillway_${name} PRIVATE $<$<CONFIG:Release>:-Os>)
  endif()
  if(layer_PRECOMPILE)
    spillway_precompile(spillway_${name} ${PROJECT_SOURCE_DIR}/src/support/precompiled.h ${layer_PRECOMPILE})
  elseif(layer_REUSE)
    target_precompile_headers(spillway_${name} REUSE_FROM spillway_${layer_REUSE})
  else()
    target_precompile_headers(spillway_${name} REUSE_FROM spillway_support)
  endif()
endfunction()
