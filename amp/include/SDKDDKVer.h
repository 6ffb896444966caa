// Visual Studio's project templates include this, to choose a version of Windows.
#pragma once
