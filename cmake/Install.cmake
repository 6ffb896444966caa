# lib/spillway holds what the programs need beside themselves; the build tree links to it.
set(parts ${PROJECT_BINARY_DIR}/lib/spillway)
file(MAKE_DIRECTORY ${parts}/clang)
file(CREATE_LINK ${CLANG_RESOURCE_DIR}/include ${parts}/clang/include SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/share ${parts}/share SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/amp/include ${parts}/amp SYMBOLIC)
file(CREATE_LINK ${SPILLWAY_DEPS_DIR} ${parts}/deps SYMBOLIC)

install(TARGETS spillway spillway-runner spillway-radv spillway-amp++ RUNTIME DESTINATION bin)
install(TARGETS spillway-amp-plugin spillway-amp spillway-sandbox spillway-file-hooks spillway-overlay
        spillway-build-watch spillway-fixed-seeds spillway-nvrtc spillway-nvrtc-log spillway-clock-watch
        DESTINATION lib/spillway)
install(DIRECTORY amp/include/ DESTINATION lib/spillway/amp)
install(TARGETS spillway-opencl-layer LIBRARY DESTINATION lib/spillway)
if(TARGET spillway-recorder)
  install(TARGETS spillway-recorder LIBRARY DESTINATION lib/spillway)
endif()
install(DIRECTORY ${CLANG_RESOURCE_DIR}/include/ DESTINATION lib/spillway/clang/include)
install(DIRECTORY share DESTINATION lib/spillway)
install(DIRECTORY docs examples DESTINATION share/doc/spillway)
install(FILES README.md CHANGELOG.md LICENSE NOTICE DESTINATION share/doc/spillway)

# The notices of what is linked, from the packages that it was linked from.
foreach(package llvm-22-dev libclang-22-dev libstdc++6 libcli11-dev libfmt-dev nlohmann-json3-dev
        libtomlplusplus-dev libzstd-dev liblz4-dev zlib1g-dev libsqlite3-dev opencl-c-headers libvulkan-dev)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  install(FILES ${notice} DESTINATION share/doc/spillway/licenses RENAME ${package} OPTIONAL)
endforeach()

include(CMakePackageConfigHelpers)
write_basic_package_version_file(SpillwayConfigVersion.cmake COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
install(FILES cmake/SpillwayConfig.cmake cmake/SpillwayFunctions.cmake
        ${PROJECT_BINARY_DIR}/SpillwayConfigVersion.cmake DESTINATION lib/cmake/Spillway)

add_custom_command(OUTPUT spillway.1 DEPENDS spillway VERBATIM COMMAND spillway man -o spillway.1)
add_custom_target(man ALL DEPENDS spillway.1)
add_dependencies(programs man)
install(FILES ${PROJECT_BINARY_DIR}/spillway.1 packaging/spillway-amp++.1 DESTINATION share/man/man1)
install(FILES packaging/spillway.bash DESTINATION share/bash-completion/completions RENAME spillway)
install(FILES packaging/spillway.zsh DESTINATION share/zsh/vendor-completions RENAME _spillway)
install(FILES packaging/spillway.fish DESTINATION share/fish/vendor_completions.d)
