// As in Visual C++'s release builds, the debug heap's functions do nothing.
#pragma once

#include "spillway/amp/visual_cpp.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
#define _CrtSetDbgFlag(...) 0
#define _CrtDumpMemoryLeaks() 0
#define _CrtCheckMemory() 1
#define _CrtSetBreakAlloc(...) 0L
#define _CrtSetReportMode(...) 0
#define _CrtSetReportFile(...) nullptr
// NOLINTEND(bugprone-reserved-identifier)
