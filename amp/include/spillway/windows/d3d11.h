// Many programs include Direct3D's headers and use nothing from them. A use is an error that says
// what is left out.
#pragma once

#include "spillway/amp/direct3d.h"
#include "windows.h"

struct SPILLWAY_LEFT_OUT ID3D11Device;
struct SPILLWAY_LEFT_OUT ID3D11DeviceContext;
struct SPILLWAY_LEFT_OUT ID3D11Buffer;
struct SPILLWAY_LEFT_OUT ID3D11Texture2D;
struct SPILLWAY_LEFT_OUT IDXGIAdapter;
struct SPILLWAY_LEFT_OUT IDXGIFactory;
