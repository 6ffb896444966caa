#include "recording/nvrtc_program.h"

#include "recording/nvrtc_log.h"
#include "support/error.h"

#include <llvm/ADT/StringExtras.h>

#include <map>

namespace spillway {

NvrtcProgram NvrtcProgram::from(std::string_view bytes) {
  NvrtcProgram program;
  for (const llvm::StringRef field : llvm::split(bytes, '\0')) {
    if (field.empty()) continue;
    std::string text = field.drop_front().str();
    const auto kind = static_cast<NvrtcField>(field.front());
    if (kind == NvrtcField::library)
      program.library = text;
    else if (kind == NvrtcField::directory)
      program.directory = text;
    else if (kind == NvrtcField::source)
      program.source = std::move(text);
    else if (kind == NvrtcField::header_name)
      program.headers.emplace_back(text, "");
    else if (kind == NvrtcField::header_text && !program.headers.empty())
      program.headers.back().second = std::move(text);
    else if (kind == NvrtcField::name_expression)
      program.name_expressions.push_back(text);
    else if (kind == NvrtcField::option)
      program.options.push_back(text);
    else
      throw InputError("the recording is damaged: what NVRTC compiled cannot be read");
  }
  return program;
}

Strings nvrtc_programs_naming(const std::string &identifier, const fs::path &folder) {
  constexpr size_t most = 8;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> logs;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    if (entry.path().extension() == nvrtc_log_extension)
      logs.emplace(entry.last_write_time(), entry);
  Strings naming;
  Strings including;
  for (const auto &[time, file] : logs) {
    std::string bytes = read_file(file);
    Strings &list = bytes.find(identifier) != bytes.npos ? naming : including;
    if (&list == &naming || bytes.find("include") != bytes.npos)
      if (list.size() < most && !contains(list, bytes)) list.push_back(std::move(bytes));
  }
  return naming.empty() ? including : naming;
}

} // namespace spillway
