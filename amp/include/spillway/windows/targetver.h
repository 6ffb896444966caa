// For a file that comes without its Visual Studio project.
#pragma once
