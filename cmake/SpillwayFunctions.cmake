# What find_package(Spillway) and FetchContent give a project. docs/install.md describes it.
cmake_policy(VERSION 3.25)

function(_spillway_import prefix)
  file(REAL_PATH ${prefix} prefix)
  add_executable(Spillway::spillway IMPORTED GLOBAL)
  add_executable(Spillway::amp++ IMPORTED GLOBAL)
  add_library(Spillway::amp STATIC IMPORTED GLOBAL)
  set_target_properties(Spillway::spillway PROPERTIES IMPORTED_LOCATION ${prefix}/bin/spillway)
  set_target_properties(Spillway::amp++ PROPERTIES IMPORTED_LOCATION ${prefix}/bin/spillway-amp++)
  set(parts ${prefix}/lib/spillway)
  if(EXISTS ${prefix}/libexec/spillway/share) # installed from the wheel
    set(parts ${prefix}/libexec/spillway)
  endif()
  set_target_properties(Spillway::amp PROPERTIES IMPORTED_LOCATION ${parts}/libspillway-amp.a
                        INTERFACE_LINK_LIBRARIES "-pthread;dl;m")
  # The PPL runs on oneTBB. Only a program that calls it comes to need the library.
  find_library(SPILLWAY_TBB_LIBRARY libtbb.so)
  if(SPILLWAY_TBB_LIBRARY)
    set_property(TARGET Spillway::amp APPEND PROPERTY INTERFACE_LINK_LIBRARIES
                 "-Wl,--push-state,--as-needed,${SPILLWAY_TBB_LIBRARY},--pop-state")
  endif()
endfunction()

# spillway_budget(TARGET [MAX_REGS N] [MAX_SGPRS N] [WAVES N] [BLOCK X [Y [Z]]] [SHARED BYTES] [FILE TOML])
function(spillway_budget target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "MAX_REGS;MAX_SGPRS;WAVES;SHARED;FILE" "BLOCK")
  if(DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "spillway_budget: unknown argument: ${given_UNPARSED_ARGUMENTS}")
  elseif(DEFINED given_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "spillway_budget: ${given_KEYWORDS_MISSING_VALUES} needs a value")
  endif()
  get_target_property(launcher Spillway::spillway IMPORTED_LOCATION)
  set(options)
  foreach(key MAX_REGS MAX_SGPRS WAVES BLOCK SHARED)
    if(DEFINED given_${key})
      string(TOLOWER ${key} name)
      string(REPLACE _ - name ${name})
      list(JOIN given_${key} , value)
      list(APPEND options --${name}=${value})
    endif()
  endforeach()
  set(launcher ${launcher} cc ${options} --)
  set_target_properties(${target} PROPERTIES CUDA_COMPILER_LAUNCHER "${launcher}"
                        HIP_COMPILER_LAUNCHER "${launcher}" SPILLWAY_MAX_REGS "${given_MAX_REGS}")
  if(CMAKE_CXX_COMPILER MATCHES "hipcc$")
    set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "${launcher}")
  endif()
  # Make compiles again when a definition changes, and not when a launcher does.
  string(SHA1 stamp "${options}")
  target_compile_definitions(${target} PRIVATE SPILLWAY_BUDGET_${stamp})
  add_dependencies(${target} Spillway::spillway)

  if(DEFINED given_FILE)
    cmake_path(ABSOLUTE_PATH given_FILE)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${given_FILE})
    list(FILTER options INCLUDE REGEX "^--(block|shared)=")
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM
      COMMAND Spillway::spillway explain $<TARGET_FILE:${target}> --budgets ${given_FILE} ${options}
              --summary --format gcc)
  endif()
endfunction()

# spillway_amp(TARGET [OPTION...])
function(spillway_amp target)
  get_target_property(compiler Spillway::amp++ IMPORTED_LOCATION)
  set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "${compiler};--in-place-of")
  set(cap "$<TARGET_PROPERTY:SPILLWAY_MAX_REGS>")
  list(JOIN ARGN " " options)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-x amp ${options}>"
                         "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${cap}>>:--max-regs=${cap}>")
  # As properties, since a target cannot mix the two signatures of target_link_libraries.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES Spillway::amp)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES $<LINK_ONLY:Spillway::amp>)
  add_dependencies(${target} Spillway::amp++)
endfunction()
