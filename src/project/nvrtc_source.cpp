#include "project/nvrtc_source.h"

#include "support/error.h"
#include "toolchain/driver.h"

namespace spillway {
namespace {

bool is_all_of(const std::string &file, const std::string &text) {
  const auto whole = within_program({}, file, text);
  return whole && whole->before.empty() && whole->after.empty();
}

/// A header that the program read from a file stands for that file, so that it can be patched.
void write_headers(const NvrtcProgram &program, const std::set<fs::path> &files,
                   const fs::path &folder) {
  for (const auto &[name, text] : program.headers) {
    const fs::path copy = (folder / name).lexically_normal();
    if (!is_inside(copy, folder)) continue; // it names a file, which the compiler then reads
    const auto original = std::ranges::find_if(files, [&](const fs::path &file) {
      return file.filename() == copy.filename() && is_all_of(read_file(file), text);
    });
    fs::create_directories(copy.parent_path());
    write_file(copy, original != files.end() ? include_directive(*original) : text);
  }
}

/// Its source is a copy of the program's text.
Baseline as_it_was_compiled(const NvrtcProgram &program, const std::set<fs::path> &files) {
  if (!fs::is_regular_file(program.library))
    throw InputError("the program compiled it with {}, which is not on this machine",
                     program.library.string());
  const auto scratch = std::make_shared<const TempDir>();
  const fs::path folder = fs::canonical(scratch->path());
  Unit unit{.source = folder / "program.cu",
            .flags = {.include_folders = {folder / "headers"}, .has_those_of_environment = true},
            .compiler = program.library,
            .directory = program.directory};
  write_file(unit.source, program.source);
  write_headers(program, files, folder / "headers");
  add_flags(unit.flags, program.options, program.directory);
  unit.flags.include_folders.push_back(program.directory);
  for (const std::string &expression : program.name_expressions)
    unit.flags.others.push_back(std::string(name_expression_option) + expression);
  return {.unit = unit, .scratch = scratch};
}

Baseline at_home(Baseline baseline, const fs::path &file, Embedding embedding, size_t number) {
  baseline.unit.source = file;
  if (!embedding.before.empty()) {
    const fs::path before = baseline.scratch->path() / fmt::format("before-{}.h", number);
    write_file(before, std::exchange(embedding.before, "") + "\n");
    baseline.unit.flags.forced_includes.push_back(before);
  }
  baseline.embedding = std::move(embedding);
  return baseline;
}

} // namespace

std::vector<Baseline> homes_in(const NvrtcProgram &program, const std::string &identifier,
                               const std::set<fs::path> &files) {
  const Baseline copy = as_it_was_compiled(program, files);
  std::vector<Baseline> homes;
  for (const fs::path &file : files) {
    const std::string text = read_file(file);
    if (text.find(identifier) == text.npos) continue;
    std::vector<Embedding> parts = strings_defining(file, text, identifier);
    parts.emplace_back();
    for (const Embedding &part : parts)
      if (const auto embedding = within_program(part, text, program.source))
        homes.push_back(at_home(copy, file, *embedding, homes.size()));
  }
  homes.push_back(copy);
  return homes;
}

} // namespace spillway
