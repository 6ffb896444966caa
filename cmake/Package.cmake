set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME spillway)
set(CPACK_PACKAGE_CONTACT "The Spillway project")
set(CPACK_PACKAGE_DESCRIPTION "Spillway says what the compiler did to a CUDA, HIP or OpenCL kernel and why,
and hands back a verified patch that makes it faster or fit a register budget.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.36), libgcc-s1, libstdc++6 (>= 12), patch")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "clang-22, lld-22, libclc-22, g++, ocl-icd-libopencl1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
    "libamdhip64-dev, pocl-opencl-icd, glslang-tools, spirv-tools, mesa-vulkan-drivers, intel-opencl-icd")
include(CPack)
