#include "amp/driver/driver.h"

int main(int argc, char **argv) { return spillway::amp::run_driver({argv + 1, argv + argc}); }
