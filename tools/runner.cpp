// Kernels run here, apart from Spillway, so that a crash or a hang costs one candidate.
#include "runner/server.h"

int main() { spillway::serve_requests(); }
