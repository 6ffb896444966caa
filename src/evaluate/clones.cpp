#include "evaluate/clones.h"

#include "machine/symbol.h"
#include "moves/statements.h"
#include "source/tokens.h"

namespace spillway {
namespace {

std::string clone_of(std::string_view name, size_t clone) {
  return fmt::format("{}_clone{}", name, clone);
}

/// With the place above it, where moves put its helpers.
std::optional<Span> region_of(const Job &job, const Routine &routine) {
  std::optional<Span> region = routine.body.whole;
  if (region) region->begin = above_function(job.evidence.texts(), routine).begin;
  return region;
}

bool needs_general(const Job &job, const Candidate &candidate) {
  return std::ranges::any_of(job.samples, [&](const Sample &sample) {
    return candidate.launch.version_for(sample.known) == Version::general;
  });
}

Edits edits_to_clone(const Job &job, const Candidate &candidate) {
  Edits edits = needs_general(job, candidate) ? candidate.device_edits : candidate.special_edits;
  std::erase_if(edits, [&](const Edit &edit) { return contains(candidate.definitions, edit); });
  return edits;
}

/// The kernel, and all its own functions if any of them is edited. None if one cannot be copied.
std::span<const Routine> routines_to_clone(const Job &job, const Edits &edits) {
  const std::span<const Routine> all = job.evidence.routines;
  const auto covers = [&](std::span<const Routine> routines) {
    return std::ranges::all_of(routines, [](auto &one) { return one.body.whole && one.is_free; }) &&
           std::ranges::all_of(edits, [&](const Edit &edit) {
             return std::ranges::any_of(routines, [&](const Routine &routine) {
               return region_of(job, routine)->holds(edit.span);
             });
           });
  };
  if (!all.empty() && covers(all.first(1))) return all.first(1);
  return covers(all) ? all : std::span<const Routine>{};
}

/// A move names a new function after the one that it edits.
bool is_renamed(const Job &job, std::span<const Routine> routines, std::string_view word) {
  return std::ranges::any_of(routines, [&](const Routine &routine) {
    return word == routine.name || (word.starts_with(routine.name + "_") &&
                                    unused_name(job.evidence.texts(), std::string(word)) == word);
  });
}

std::string renamed(const Job &job, std::span<const Routine> routines, const std::string &text,
                    size_t clone) {
  const std::vector<Token> tokens = tokenize(text);
  std::string result;
  size_t copied = 0;
  for (size_t i = 1; i + 1 < tokens.size(); ++i)
    if (const Token &token = tokens[i]; contains(std::array{"(", "<"}, tokens[i + 1].text) &&
                                        !contains(std::array{".", "->"}, tokens[i - 1].text) &&
                                        is_renamed(job, routines, token.text)) {
      result += text.substr(copied, token.offset - copied) + clone_of(token.text, clone);
      copied = token.offset + token.text.size();
    }
  return result + text.substr(copied);
}

Edits emptied_kernels(const Job &job) {
  Edits edits;
  for (const SourceKernel &kernel : job.evidence.program.parse()->kernels)
    if (kernel.can_move_body && job.baseline.can_edit(kernel.body, job.evidence.texts()) &&
        match("#[ \t]*(define|undef|include)", text_with_edits(job.evidence.texts(), kernel.body))
            .empty())
      append_new(edits, {{kernel.body, "{}"}});
  return edits;
}

} // namespace

bool can_be_cloned(const Job &job, const Candidate &candidate) {
  return job.evidence.language == Language::cuda && candidate.build_options.empty() &&
         !candidate.launch.pins && !routines_to_clone(job, edits_to_clone(job, candidate)).empty();
}

std::string identifier_in(const Job &job, const Candidate &candidate, Version version,
                          size_t clone) {
  const std::string &own =
      version == Version::general ? job.evidence.source.identifier : candidate.launch.special;
  return clone_of(own, clone);
}

std::string renamed_instance(const std::string &symbol, const std::string &identifier,
                             const std::string &leading) {
  const std::string name = name_of(symbol);
  const size_t end = std::min(name.find('<'), name.size());
  std::string arguments = name.substr(end);
  if (!leading.empty())
    arguments = "<" + leading + (arguments.empty() ? ">" : ", " + arguments.substr(1));
  return name.substr(0, end - identifier_of(symbol).size()) + identifier + arguments;
}

Clones with_clones(const Job &job, std::span<const Candidate> candidates) {
  const FileTexts &texts = job.evidence.texts();
  Edits edits;
  for (const Candidate &candidate : candidates) append_new(edits, candidate.definitions);
  append(edits, emptied_kernels(job));
  std::set<std::string> used;
  for (size_t clone = 0; clone < candidates.size(); ++clone) {
    const Candidate &candidate = candidates[clone];
    const Edits own = edits_to_clone(job, candidate);
    const std::span<const Routine> routines = routines_to_clone(job, own);
    for (const Routine &routine : routines) {
      const Span region = *region_of(job, routine);
      edits.push_back(
          {region.after(),
           "\n" + renamed(job, routines, text_with_edits(texts, region, own), clone) + "\n"});
    }
    for (const Sample &sample : job.samples)
      used.insert(renamed_instance(
          sample.symbol,
          identifier_in(job, candidate, candidate.launch.version_for(sample.known), clone)));
  }
  if (uses_nvrtc(job.baseline.unit)) {
    Clones clones{apply_edits(texts, edits)};
    for (const std::string &name : used)
      clones.options.push_back(std::string(name_expression_option) + name);
    return clones;
  }
  const fs::path &file = job.baseline.unit.source;
  const size_t end = texts.at(file).size() - job.baseline.embedding.back.size();
  edits.push_back({{file, end, end},
                   fmt::format("\n\nvoid *spillway_clones[] = {{(void *){}}};\n",
                               replaced(join({used.begin(), used.end()}, ", (void *)"),
                                        "(anonymous namespace)::", ""))});
  return {apply_edits(texts, edits)};
}

} // namespace spillway
