spillway_layer(amp_driver SOURCES arguments.cpp compilation.cpp driver.cpp images.cpp listing.cpp
               narrow_stores.cpp retries.cpp
               USES spillway_toolchain)
