// NVRTC is a library, so `spillway-nvrtc` runs it. A unit names the program's own as its compiler.
#include "toolchain/driver.h"

namespace spillway {

bool uses_nvrtc(const Unit &unit) {
  return fs::path(unit.compiler).filename().string().starts_with("libnvrtc");
}

Invocation invoke_nvrtc(const Unit &unit, const Target &target, const Places &places) {
  const fs::path ptx = places.folder / "unit.ptx";
  Strings arguments{
      installed_part("spillway-nvrtc"),    unit.compiler, unit.source, places.output(), ptx,
      "--gpu-architecture=" + target.name, "-lineinfo",   "-w"};
  append(arguments, unit.flags.macros);
  for (const auto &folders : {unit.flags.include_folders, unit.flags.system_folders})
    for (const fs::path &folder : folders) arguments.push_back("-I" + folder.string());
  for (const fs::path &file : unit.flags.forced_includes)
    arguments.push_back("--pre-include=" + file.string());
  append(arguments, unit.flags.others);
  write_file(places.dependencies(), ""); // it does not tell, so its compiles are not cached
  return {.command = {.arguments = arguments}, .kept_ir = ptx};
}

} // namespace spillway
