// Texture objects, between the driver and a recording. Shared by the runner and the recorder.
#pragma once

#include "recording/cuda/driver.h"
#include "recording/recording.h"

namespace spillway {

/// Stores the texels of an array. Throws Refusal for a kind that is not replayed.
Texture read_texture(CUtexObject handle, RecordingWriter &writer);

/// Makes them again under their recorded handles, which arguments and memory hold.
void make_textures(std::vector<Texture> textures, const RecordingFile &file);

} // namespace spillway
