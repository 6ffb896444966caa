# Everything is linked statically, so that the package needs only glibc on the GPU host.

find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/format-inl.h REQUIRED)
find_path(TOML_INCLUDE_DIR toml++/toml.h REQUIRED)
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
find_library(ZSTD_ARCHIVE libzstd.a REQUIRED)
find_library(LZ4_ARCHIVE liblz4.a REQUIRED)
find_library(SQLITE_ARCHIVE libsqlite3.a REQUIRED)
find_library(ZLIB_ARCHIVE libz.a REQUIRED)

# LLVM's own CMake package would pull in the shared libLLVM and libz3; llvm-config names archives.
find_program(LLVM_CONFIG NAMES llvm-config-22 REQUIRED)
function(llvm_config_value result)
  execute_process(COMMAND ${LLVM_CONFIG} ${ARGN} OUTPUT_VARIABLE value
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  separate_arguments(value)
  set(${result} ${value} PARENT_SCOPE)
endfunction()
llvm_config_value(LLVM_INCLUDE_DIR --includedir)
llvm_config_value(LLVM_LIBRARY_DIR --libdir)
llvm_config_value(LLVM_ARCHIVES --link-static --libfiles amdgpudesc amdgpudisassembler amdgpuinfo
                  debuginfodwarf frontenddriver frontendhlsl frontendopenmp irreader object option
                  orcjit scalaropts symbolize transformutils windowsdriver plugins x86codegen)
set(CLANG_RESOURCE_DIR ${LLVM_LIBRARY_DIR}/clang/22)

add_library(llvm_headers INTERFACE)
target_include_directories(llvm_headers SYSTEM INTERFACE ${LLVM_INCLUDE_DIR})
add_library(llvm_archives INTERFACE)
target_link_libraries(llvm_archives INTERFACE llvm_headers ${LLVM_ARCHIVES} ${ZSTD_ARCHIVE} ${ZLIB_ARCHIVE}
                      Threads::Threads ${CMAKE_DL_LIBS})

add_library(clang_archives INTERFACE)
foreach(part Tooling Frontend Driver Options Parse Serialization Sema AnalysisLifetimeSafety Analysis
        APINotes Edit ASTMatchers AST Support Lex Basic)
  target_link_libraries(clang_archives INTERFACE ${LLVM_LIBRARY_DIR}/libclang${part}.a)
endforeach()
target_link_libraries(clang_archives INTERFACE llvm_archives)

# The CUDA toolkit is optional. Only its headers are used: the driver and CUPTI load at run time.
set(SPILLWAY_DEPS_DIR ${PROJECT_SOURCE_DIR}/.deps CACHE PATH "Where ./dev puts downloaded tools")
find_program(NVCC nvcc PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda ${SPILLWAY_DEPS_DIR}/cuda
             PATH_SUFFIXES bin NO_CACHE)
if(NVCC)
  file(REAL_PATH ${NVCC} nvcc_file)
  cmake_path(GET nvcc_file PARENT_PATH cuda_bin)
  find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_bin}/../include NO_CACHE)
  find_path(CUPTI_INCLUDE_DIR cupti.h NO_CACHE HINTS ${cuda_bin}/../include
            ${cuda_bin}/../extras/CUPTI/include ${SPILLWAY_DEPS_DIR}/cuda/include)
endif()
option(SPILLWAY_CUDA "Build the CUDA recorder and runner when the toolkit is found" ON)
if(SPILLWAY_CUDA AND CUDA_INCLUDE_DIR AND CUPTI_INCLUDE_DIR)
  add_library(cuda_headers INTERFACE)
  target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})
else()
  message(STATUS "No CUDA toolkit with CUPTI: CUDA programs cannot be recorded or replayed")
endif()
