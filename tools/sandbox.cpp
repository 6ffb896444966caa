#include "verify/sandbox.h"

int main(int argc, char **argv) { return argc == 2 ? spillway::serve_sandbox(argv[1]) : 2; }
