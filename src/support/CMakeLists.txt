spillway_layer(support
  SOURCES cache.cpp edit.cpp edit_history.cpp escapes.cpp file_lock.cpp file_watch.cpp files.cpp fmt.cpp hash.cpp interrupt.cpp json.cpp
          output_file.cpp overwrite_guard.cpp parallel.cpp process.cpp process_watch.cpp progress.cpp
          shared_library.cpp source_names.cpp text.cpp unified_diff.cpp units.cpp
  USES llvm_archives
  PRECOMPILE precompiled.h)
