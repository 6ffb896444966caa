spillway_layer(machine
  SOURCES amd_disassembler.cpp amd_operation.cpp binary.cpp binary_names.cpp calls.cpp code.cpp code_object.cpp container.cpp
          cubin.cpp elf.cpp line_table.cpp r600.cpp relocatable.cpp sass.cpp sass_operation.cpp spirv.cpp symbol.cpp
          zebin.cpp amd_operands.cpp amd_stack.cpp
  USES spillway_target ${LZ4_ARCHIVE})
