// Spells out a kernel's attributes for each vendor.
#include "moves/guard.h"
#include "source/tokens.h"

#include <fmt/format.h>

namespace spillway {
namespace {

/// Launch bounds ask for blocks an SM, from which ptxas works out the registers.
int blocks_for(const Target &target, int registers, int threads) {
  const int wave = target.architecture.wave_size;
  const int waves = occupancy(target, {.registers = registers, .block_threads = threads}).waves;
  return std::max(1, waves / ((threads + wave - 1) / wave));
}

/// In place of the kernel's own attribute of that name, if it has one.
Edit attribute(const Subject &subject, const char *name, const std::string &arguments) {
  const std::string text = fmt::format("{}({})", name, arguments);
  if (const auto &declarations = subject.source.declarations; !declarations.empty())
    if (const auto own =
            find_word(subject.texts.at(declarations[0].head.file), declarations[0].head, name))
      return {*own, text};
  return {subject.source.name->before(), fmt::format("__attribute__(({})) ", text)};
}

Edit amd_cap(const Subject &subject, int registers, CapForm form) {
  const Target &target = *subject.target;
  if (form == CapForm::by_count) // where AGPRs share the file, the compiler doubles this
    return attribute(subject, "amdgpu_num_vgpr",
                     std::to_string(target.architecture.max_registers > 256
                                        ? std::max(1, registers / 2)
                                        : registers));
  Usage usage = usage_of_one_wave(subject.baseline);
  usage.registers = registers;
  const int waves = occupancy(target, usage).waves;
  const std::optional<OwnBound> &own = subject.source.bound;
  if (own && own->threads)
    return {own->span, fmt::format("__launch_bounds__({}, {})", *own->threads, waves)};
  return attribute(subject, "amdgpu_waves_per_eu", std::to_string(waves));
}

Edit nvidia_cap(const Subject &subject, const Rewrite &rewrite,
                const std::optional<SpecialBound> &special) {
  const int registers = *rewrite.register_cap;
  const std::optional<OwnBound> &own = subject.source.bound;
  const auto blocks = [&](int threads) { return blocks_for(*subject.target, registers, threads); };
  std::string text = fmt::format("__maxnreg__({})", registers);
  if (own && own->threads && rewrite.cap_form != CapForm::by_count)
    text = fmt::format("__launch_bounds__({}, {})", *own->threads,
                       blocks(subject.baseline.max_threads.value_or(max_block_threads)));
  else if (rewrite.cap_form == CapForm::by_bounds)
    text = fmt::format("__launch_bounds__({}, {})", rewrite.bounded_threads,
                       blocks(rewrite.bounded_threads));
  else if (special && !own) // bounds of 0 are no bounds, which leaves the general version as it was
    text = fmt::format("__launch_bounds__({0} ? {1} : 0, {0} ? {2} : 0)", special->flag,
                       special->threads, blocks(special->threads));
  return own ? Edit{own->span, text} : Edit{subject.source.name->before(), text + " "};
}

/// First in the body, or in place of the kernel's own.
Edit amp_cap(const Subject &subject, int registers) {
  const std::string call = fmt::format("max_registers<{}>()", registers);
  if (subject.source.bound) return {subject.source.bound->span, call};
  const std::string &text = subject.texts.at(subject.source.body.file);
  Span first = subject.source.body.before();
  first.end = ++first.begin;
  const size_t line_end = text.find_first_not_of(" \t\r", first.begin);
  if (text[line_end] != '\n') return {first, fmt::format(" concurrency::{};", call)};
  const size_t model = text.find_first_not_of(" \t\r\n", line_end);
  return {{first.file, line_end + 1, line_end + 1, first.line + 1},
          fmt::format("{}concurrency::{};\n", indent_at(text, model), call)};
}

} // namespace

Usage usage_of_one_wave(const Kernel &kernel) {
  return {.block_threads = std::max(kernel.wave_size, 32),
          .wave_size = kernel.wave_size,
          .cu_mode = kernel.cu_mode};
}

Edits head_edits(const Subject &subject, const Rewrite &rewrite,
                 const std::optional<SpecialBound> &special) {
  Edits edits;
  if (subject.language == Language::amp)
    return rewrite.register_cap ? Edits{amp_cap(subject, *rewrite.register_cap)} : edits;
  if (rewrite.register_cap)
    edits.push_back(subject.target->vendor() == Vendor::amd
                        ? amd_cap(subject, *rewrite.register_cap, rewrite.cap_form)
                        : nvidia_cap(subject, rewrite, special));
  if (rewrite.scalar_register_cap)
    edits.push_back(
        attribute(subject, "amdgpu_num_sgpr", std::to_string(*rewrite.scalar_register_cap)));
  // It is the one bound that every OpenCL device enforces.
  if (const auto &block = rewrite.demotion_block;
      block && subject.language == Language::opencl && !subject.baseline.required_block)
    edits.push_back(attribute(subject, "reqd_work_group_size",
                              fmt::format("{}, {}, {}", (*block)[0], (*block)[1], (*block)[2])));
  return edits;
}

} // namespace spillway
