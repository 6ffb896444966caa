#include "evaluate/own_launches.h"

#include "source/kernel_uses.h"

namespace spillway {
namespace {

bool is_program(const std::string &text) { return mentions(text, "main"); }

std::set<fs::path> edited_files(const SourceKernel &source) {
  std::set files{source.name->file};
  for (const LaunchSite &site : source.sites)
    if (site.editable()) files.insert(site.call.file);
  return files;
}

/// Whether a file outside this translation unit would see the patch.
bool is_shared(const Job &job, const Project &project) {
  return std::ranges::any_of(edited_files(job.evidence.source), [&](const fs::path &file) {
    return !project.includers_outside(file, job.evidence.texts()).empty();
  });
}

/// What a file says of functions of a name.
struct Heads {
  bool defines = false;
  bool declares = false; ///< without a body

  Heads(const std::string &text, const std::string &name) {
    const std::vector<Token> tokens = tokenize(text);
    for (size_t i = 0; i + 1 < tokens.size(); ++i) {
      if (tokens[i].text != name || tokens[i + 1].text != "(") continue;
      const size_t after = closing_parenthesis(tokens, i + 1) + 1;
      (after < tokens.size() && tokens[after].text == "{" ? defines : declares) = true;
    }
  }
};

/// The files outside this translation unit that have a name, and may belong to the same program.
std::vector<fs::path> others_naming(const Job &job, const Project &project, const std::string &name,
                                    bool shared) {
  const Evidence &evidence = job.evidence;
  // Two programs in one folder may each have a kernel of this name. If they are one program after
  // all, a limit on shared memory that the other file raises would not reach a second kernel.
  const bool whole_program =
      is_program(evidence.texts().at(job.baseline.unit.source)) && !evidence.has_dynamic_shared;
  std::vector<fs::path> files = project.files_mentioning(name);
  // Where nothing declares this kernel, a file that defines one of its name means its own.
  const bool is_private =
      !evidence.has_dynamic_shared && !shared && std::ranges::none_of(files, [&](auto &file) {
        return Heads(read_file(file), name).declares;
      });
  std::erase_if(files, [&](const fs::path &file) {
    return evidence.texts().contains(file) || extension_of(file) == ".cl" ||
           (is_private && Heads(read_file(file), name).defines) ||
           (whole_program && is_program(read_file(file)));
  });
  return files;
}

/// Adds the uses in other files. Returns what rules the edit out, or nothing.
std::string add_other_files(const Job &job, const Project &project, KernelUses &uses) {
  const SourceKernel &source = job.evidence.source;
  const bool shared = is_shared(job, project);
  if (source.is_internal && !shared && source.name->file == job.baseline.unit.source) return "";
  if (!project.complete()) return "another file may launch it";
  for (const std::string &name :
       {"launch_" + source.identifier, source.identifier + "_body", source.identifier + "_tuned"})
    if (shared && unused_name(job.evidence.texts(), name) == name &&
        !project.files_mentioning(name).empty())
      return fmt::format("another file has the name `{}`, which a patch would declare", name);
  for (const fs::path &file : others_naming(job, project, source.identifier, shared))
    for (OtherUse &use : uses_in(file, read_file(file), source.identifier)) {
      if (use.may_run) use.description = "another file may launch it: " + display_path(file);
      if (use.kind != OtherUse::declaration || shared) uses.others.push_back(use);
    }
  return "";
}

/// A header that only gives the word a meaning for HIP does not count.
bool is_used_in(const std::string &text, std::string_view word) {
  if (text.find(word) == text.npos) return false;
  const std::vector<Token> tokens = tokenize(text);
  return std::ranges::adjacent_find(tokens, [&](const Token &before, const Token &token) {
           return token.text == word && before.text != "define";
         }) != tokens.end();
}

bool is_used(const Evidence &evidence, const Project &project, std::string_view word) {
  return std::ranges::any_of(project.files_mentioning(word),
                             [&](auto &file) { return is_used_in(read_file(file), word); }) ||
         std::ranges::any_of(evidence.texts(),
                             [&](auto &file) { return is_used_in(file.second, word); });
}

/// What is set on the kernel is not set on a second one. The guard can keep to the usual limit on
/// shared memory, if it knows how much of that is left.
std::string why_attributes_matter(const Evidence &evidence, const Project &project) {
  if (is_used(evidence, project, "cudaFuncAttributeRequiredClusterWidth"))
    return "the program may set the size of its clusters";
  if (evidence.has_dynamic_shared &&
      (evidence.reach.has_static_shared || evidence.baseline.resources.shared_bytes > 0))
    return "the program may raise its limit on dynamic shared memory, and it has static shared "
           "memory too";
  return "";
}

std::string why_use_matters(const Evidence &evidence, const OtherUse &use) {
  if (use.kind == OtherUse::declaration || (use.may_run && !use.block)) return use.description;
  if (use.kind != OtherUse::occupancy && use.kind != OtherUse::address) return "";
  return evidence.reach.orders_memory || evidence.dependence.orders_memory
             ? use.description + ", and its blocks may wait for one another, which a kernel with "
                                 "another occupancy could do for ever"
             : "";
}

std::string why_recorded_is_foreign(const KernelUses &uses, const Launch &launch) {
  for (const OtherUse &use : uses.others)
    if (use.may_run && (use.block.value_or(launch.geometry.block) == launch.geometry.block ||
                        contains(launch.block_varies, true)))
      return use.description;
  if (!uses.has_editable_launch) return "no launch of it was found that can be edited";
  if (uses.may_set_attributes() && launch.shared_bytes > default_shared_limit)
    return "it takes more shared memory than a second kernel would be allowed";
  return "";
}

} // namespace

std::string judge_uses(Job &job, const Project &project) {
  Evidence &evidence = job.evidence;
  if (evidence.source.uses == nullptr) return "its launches were not parsed";
  const auto uses = std::make_shared<KernelUses>(*evidence.source.uses);
  evidence.uses = uses;
  if (std::string reason = add_other_files(job, project, *uses); !reason.empty()) return reason;
  for (const OtherUse &use : uses->others) {
    if (std::string reason = why_use_matters(evidence, use); !reason.empty()) return reason;
    if (use.may_run && !uses->has_editable_launch) return use.description;
  }
  if (!uses->has_editable_launch) return "no launch of it was found that can be edited";
  // A node can be given other arguments after a guard has chosen its kernel.
  if (is_used(evidence, project, "cudaGraphKernelNodeGetParams"))
    return "the program may edit its nodes in a graph";
  return uses->may_set_attributes() ? why_attributes_matter(evidence, project) : "";
}

void judge_recorded(Evidence &evidence, const SourceKernel &instance, const Launch &launch) {
  if (!evidence.owns_launches) return;
  for (const auto &uses : {evidence.uses, instance.uses})
    if (uses != nullptr && evidence.foreign_launches.empty())
      evidence.foreign_launches = why_recorded_is_foreign(*uses, launch);
  evidence.owns_launches = evidence.foreign_launches.empty();
}

} // namespace spillway
