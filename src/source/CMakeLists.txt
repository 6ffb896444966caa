spillway_layer(source
  SOURCES ast.cpp kernel_body.cpp kernel_head.cpp launch_site.cpp parse.cpp tokens.cpp
  USES spillway_machine clang_archives)
