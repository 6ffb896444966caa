// The repairs of all rounds so far. A zero byte ends each field.
#include "source/amp/repairs.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

namespace spillway::amp {

std::vector<Repair> read_repairs(const std::string &log) {
  const auto file = llvm::MemoryBuffer::getFile(log);
  std::vector<Repair> repairs;
  llvm::SmallVector<llvm::StringRef> fields;
  if (file) (*file)->getBuffer().split(fields, '\0');
  for (size_t i = 0; i + 4 < fields.size(); i += 4)
    repairs.push_back({fields[i].str(), std::stoul(fields[i + 1].str()),
                       std::stoul(fields[i + 2].str()), fields[i + 3].str()});
  return repairs;
}

void write_repairs(const std::string &log, const std::vector<Repair> &repairs) {
  std::error_code error; // with no log the driver stops, and shows Clang's errors
  llvm::raw_fd_ostream out(log, error);
  for (const Repair &one : repairs)
    if (!error) out << one.file << '\0' << one.at << '\0' << one.length << '\0' << one.text << '\0';
}

} // namespace spillway::amp
