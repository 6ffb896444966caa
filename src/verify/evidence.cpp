#include "verify/evidence.h"

#include "machine/binary.h"
#include "machine/container.h"
#include "machine/elf.h"
#include "machine/symbol.h"
#include "source/tokens.h"
#include "support/hash.h"
#include "verify/runtime_source.h"

#include <llvm/BinaryFormat/ELF.h>

namespace spillway {
namespace {

/// Of a program, what is loaded: its symbols name the compiler's temporary files.
std::string code_hash(std::string_view bytes) try {
  std::string all;
  for (const Elf elf(bytes); const Elf::Section &section : elf.sections)
    if ((section.flags & llvm::ELF::SHF_ALLOC) != 0 && section.type != llvm::ELF::SHT_NOTE)
      all += hash_of(section.bytes);
  return all;
} catch (const InputError &) {
  return hash_of(bytes);
}

/// Each CUDA kernel's signature with the hash of its code.
using KernelCodes = std::set<std::pair<std::string, std::string>>;

KernelCodes kernels_in(const fs::path &file) try {
  KernelCodes codes;
  const MappedFile mapped = map_file(file);
  for (const Image &image :
       is_container(mapped.bytes) ? images_in(mapped.bytes) : std::vector<Image>{})
    if (!image.is_ptx)
      for (const Kernel &kernel : read_binary(image.unpack()).kernels)
        codes.emplace(signature_of(kernel.symbol), kernel.code_hash);
  return codes;
} catch (const InputError &) {
  return {};
}

/// What one side's runs used of its folders.
struct Used {
  std::set<fs::path> read;
  std::map<fs::path, std::string> binaries; ///< those that a build made, with their hashes
  KernelCodes kernels;
  std::map<std::string, std::string> launched; ///< symbols by their signatures

  Used(const Workspace &workspace, Side side, const std::vector<std::array<const Run *, 2>> &runs) {
    for (const auto &pair : runs) {
      const Run &run = *pair.at(static_cast<size_t>(side));
      read.insert(run.read.begin(), run.read.end());
      for (const auto &[symbol, time] : run.trace.kernels) launched[signature_of(symbol)] = symbol;
    }
    for (const fs::path &file : read) {
      const auto entry = workspace.tree(side).find(file);
      if (entry == workspace.tree(side).end() || !entry->second.is_file() ||
          (!workspace.built(Side::original).files.contains(file) &&
           !workspace.built(Side::patched).files.contains(file)))
        continue;
      binaries[file] = code_hash(map_file(entry->second.source).bytes);
      kernels.merge(kernels_in(entry->second.source));
    }
  }
};

bool changes_only_comments(const fs::path &file, const Change::Texts &texts) {
  if (!texts.before || !texts.after) return false;
  return is_source(file) ? std::ranges::equal(tokenize(*texts.before), tokenize(*texts.after), {},
                                              &Token::text, &Token::text)
                         : texts.before == texts.after;
}

std::string not_launched(Strings kernels) {
  constexpr size_t most_named = 4;
  if (kernels.size() > most_named) {
    kernels.resize(most_named);
    kernels.emplace_back("more");
  }
  return fmt::format("the patch changes or adds {}, which these runs do not launch; give arguments "
                     "that do with --also",
                     join(kernels, ", "));
}

void add_changed_kernels(const Used &original, const Used &patched, PatchEvidence &evidence) {
  std::set<std::string> changed;
  for (const auto &kernel : patched.kernels)
    if (!original.kernels.contains(kernel)) changed.insert(kernel.first);
  Strings idle;
  for (const std::string &signature : changed)
    if (patched.launched.contains(signature))
      evidence.changed_kernels.push_back(identifier_of(patched.launched.at(signature)));
    else
      idle.push_back(signature.substr(0, signature.rfind('(')));
  if (idle.empty()) return;
  const bool none_ran = idle.size() == changed.size();
  const std::string text = not_launched(idle);
  if (none_ran && evidence.untried.empty())
    evidence.untried = text;
  else
    evidence.notes.push_back(text);
}

} // namespace

PatchEvidence gather_evidence(const Workspace &workspace, const Change &change,
                              const std::vector<std::array<const Run *, 2>> &runs) {
  const Used original(workspace, Side::original, runs);
  const Used patched(workspace, Side::patched, runs);
  Strings rebuilt;
  for (const auto &[file, hash] : patched.binaries)
    if (!original.binaries.contains(file) || original.binaries.at(file) != hash)
      rebuilt.push_back(display_path(file));
  PatchEvidence evidence;
  std::set<std::string> launched;
  for (const auto &[signature, symbol] : patched.launched) launched.insert(symbol);
  for (const auto &[file, texts] : change.files) {
    if (!texts.after) continue;
    const bool was_compiled = workspace.built(Side::patched).read.contains(file);
    std::string shown;
    if (changes_only_comments(file, texts))
      shown = "no code in it changes";
    else if (const Strings idle = idle_kernels_changed(texts, launched);
             !idle.empty() && change.files.size() == 1)
      evidence.untried = not_launched(idle);
    else if (patched.read.contains(file))
      shown = "the program read it";
    else if (was_compiled && !rebuilt.empty())
      shown =
          fmt::format("the build read it, and made another {}, which ran", join(rebuilt, " and "));
    else if (!is_code(file))
      shown = "it is no source, and had no effect on the code that ran";
    else if (was_compiled)
      evidence.untried =
          fmt::format("the patch leaves the code that ran as it was, byte for byte: its change "
                      "to {} is for another program or #if branch, or the compiler ignores it",
                      display_path(file));
    else
      evidence.untried =
          fmt::format("neither the build ({}) nor the program read {}, so the patched code did "
                      "not run",
                      workspace.recipe().description, display_path(file));
    if (!shown.empty()) evidence.files.emplace_back(file, shown);
  }
  add_changed_kernels(original, patched, evidence);
  return evidence;
}

bool differs_from_users_build(const Workspace &workspace, const fs::path &program) {
  const KernelCodes users = kernels_in(program);
  return !users.empty() &&
         std::ranges::none_of(std::array{Side::original, Side::patched}, [&](Side side) {
           const auto entry = workspace.tree(side).find(program);
           return entry == workspace.tree(side).end() || kernels_in(entry->second.source) == users;
         });
}

} // namespace spillway
