spillway_layer(moves
  SOURCES alignment.cpp elements.cpp file_top.cpp guard.cpp
          block_size.cpp constants.cpp guard_at_launch.cpp guard_in_kernel.cpp move.cpp
          assume.cpp attributes.cpp demote.cpp fence.cpp inlining.cpp narrow_index.cpp recompute.cpp
          assembler_options.cpp no_alias.cpp respell.cpp scalar.cpp statements.cpp
          register_cap.cpp unroll.cpp variant.cpp
  USES spillway_analysis)
