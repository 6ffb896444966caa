spillway_layer(machine
  SOURCES amd_disassembler.cpp binary.cpp code_object.cpp cubin.cpp elf.cpp line_table.cpp sass.cpp
          symbol.cpp
  USES spillway_target)
