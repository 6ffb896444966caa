#include "commands/commands.h"

int main(int argc, char **argv) { return spillway::run_command_line({argv + 1, argv + argc}); }
