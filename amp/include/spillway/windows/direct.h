// Every file has this header's functions already: see spillway/visual_cpp/crt.h.
#pragma once
