spillway_layer(launch_file
  SOURCES data_file.cpp element_type.cpp launch_arguments.cpp launch_file.cpp npy.cpp struct_layout.cpp
  USES spillway_recording spillway_source)
