spillway_layer(machine
  SOURCES amd_disassembler.cpp amd_operation.cpp binary.cpp code.cpp code_object.cpp container.cpp
          cubin.cpp elf.cpp line_table.cpp sass.cpp sass_operation.cpp symbol.cpp
  USES spillway_target ${LZ4_ARCHIVE})
