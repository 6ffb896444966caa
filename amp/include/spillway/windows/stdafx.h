// For a file that comes without its Visual Studio project, whose own header has these.
#pragma once

#include <stdio.h>
#include <tchar.h>
