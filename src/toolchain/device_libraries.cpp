#include "toolchain/device_libraries.h"

#include "toolchain/tools.h"

namespace spillway {
namespace {

std::string isa_version_file(const std::string &chip) {
  return "oclc_isa_version_" + chip.substr(3) + ".bc";
}

} // namespace

std::string library_chip_for(const std::string &chip) {
  constexpr const char *older = "gfx1201";
  const bool stands_in = chip.starts_with("gfx125") && !find_amd_device_libraries(chip).path &&
                         find_amd_device_libraries(older).path;
  return stands_in ? older : chip;
}

void link_stand_in_libraries(const std::string &chip, const fs::path &folder) {
  const std::string older = library_chip_for(chip);
  const fs::path libraries = find_amd_device_libraries(older).require();
  if (!fs::create_directory(folder)) return;
  for (const fs::directory_entry &entry : fs::directory_iterator(libraries))
    fs::create_symlink(entry.path(), folder / entry.path().filename());
  fs::create_symlink(libraries / isa_version_file(older), folder / isa_version_file(chip));
}

} // namespace spillway
