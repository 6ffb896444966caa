spillway_layer(amp_driver SOURCES arguments.cpp compilation.cpp driver.cpp images.cpp listing.cpp
               retries.cpp
               USES spillway_toolchain)
