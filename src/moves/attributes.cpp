// Spells out a kernel's attributes for each vendor. A figure that suits one chip is an error or a
// warning on the next, so each stands in a macro that leaves other builds as they were.
#include "moves/file_top.h"
#include "moves/guard.h"

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

namespace spillway {
namespace {

/// Launch bounds ask for blocks an SM, from which ptxas works out the registers.
int blocks_for(const Target &target, int registers, int threads) {
  const int wave = target.architecture.wave_size;
  const int waves = occupancy(target, {.registers = registers, .block_threads = threads}).waves;
  return std::max(1, waves / ((threads + wave - 1) / wave));
}

class AttributeWriter {
public:
  explicit AttributeWriter(const Subject &subject)
      : subject_(subject), target_(*subject.target), own_(subject.source.bound) {}

  /// One of Clang's for AMD, in place of the kernel's own of that name if it has one.
  void amd_attribute(const char *name, const std::string &arguments) {
    const std::string text = fmt::format("{}({})", name, arguments);
    const auto [own, is_ours] = find_attribute(name);
    if (!own)
      put_first(use(on_target(), fmt::format("__attribute__(({}))", text), ""));
    else
      result.edits.push_back(
          {*own, is_ours ? text : use(on_target(), text, text_with_edits(subject_.texts, *own))});
  }

  void amd_cap(int registers, CapForm form) {
    if (form == CapForm::by_count) // where AGPRs share the file, the compiler doubles this
      return amd_attribute("amdgpu_num_vgpr",
                           std::to_string(target_.architecture.max_registers > 256
                                              ? std::max(1, registers / 2)
                                              : registers));
    Usage usage = usage_of_one_wave(subject_.baseline);
    usage.registers = registers;
    const int waves = occupancy(target_, usage).waves;
    if (own_ && own_->threads()) return second_bound(waves);
    amd_attribute("amdgpu_waves_per_eu", std::to_string(waves));
  }

  void nvidia_cap(const Rewrite &rewrite, std::optional<int> guarded_threads) {
    const int registers = *rewrite.register_cap;
    const std::optional<int> threads =
        rewrite.cap_form == CapForm::by_bounds ? rewrite.bounded_threads : guarded_threads;
    if (own_ && own_->threads() && rewrite.cap_form != CapForm::by_count)
      second_bound(blocks_for(target_, registers,
                              subject_.baseline.max_threads.value_or(max_block_threads)));
    else if (threads)
      put_bound(fmt::format(
          "__launch_bounds__({}, {})", *threads,
          use(on_target(), std::to_string(blocks_for(target_, registers, *threads)), "0")));
    else
      cap_by_count(registers);
  }

  void cap_by_count(int registers) {
    const Choice most{
        fmt::format("SPILLWAY_SM{}_MAX_REGS", subject_.cuda_arch / 10),
        fmt::format("A register cap for {}, where the compiler has one.", chip_of(target_.name)),
        architecture_test(subject_) + " && defined(__NVCC__) && defined(__maxnreg__)",
        "__maxnreg__(here)"};
    std::string count = std::to_string(registers);
    // It takes the place of the kernel's bounds, and each block that they allow must still fit.
    const int fits = largest_block(target_, registers);
    if (const auto threads = own_ ? own_->threads() : std::nullopt;
        threads && fits < max_block_threads && parse_integer(*threads).value_or(INT_MAX) > fits)
      count = fmt::format("({}) <= {} ? {} : {}", *threads, fits, registers,
                          most_registers_for(max_block_threads));
    put_bound(use(most, count, own_ ? text_with_edits(subject_.texts, own_->span) : ""));
  }

  int most_registers_for(int threads) const {
    int registers = target_.architecture.max_registers;
    while (largest_block(target_, registers) < threads) --registers;
    return registers;
  }

  void put_bound(const std::string &text) {
    own_ ? result.edits.push_back({own_->span, text}) : put_first(text);
  }

  Attributes result;

private:
  Choice on_target() const {
    const std::string chip = chip_of(target_.name);
    const std::string comment = fmt::format("What suits {}, and what other targets get.", chip);
    if (target_.vendor() == Vendor::nvidia)
      return {fmt::format("SPILLWAY_ON_SM{}", subject_.cuda_arch / 10), comment,
              architecture_test(subject_)};
    return {"SPILLWAY_ON_" + llvm::StringRef(chip).upper(), comment,
            fmt::format("defined(__{}__)", chip)};
  }

  std::string use(const Choice &choice, const std::string &here, const std::string &elsewhere) {
    append_new(result.macros, choice.definition(subject_.texts, subject_.source.name->file));
    return choice.use(here, elsewhere);
  }

  void put_first(const std::string &text) {
    result.edits.push_back({subject_.source.name->before(), text + " "});
  }

  /// The blocks or waves of the kernel's own bounds. A larger block than today's may not allow
  /// them.
  void second_bound(int count) {
    Strings arguments = own_->arguments;
    if (arguments.size() == 1) arguments.emplace_back("0"); // which asks for nothing
    const Strings earlier = arguments_of(arguments[1]);
    const bool is_ours = arguments[1].starts_with(on_target().name + "(") && earlier.size() == 2;
    const std::string elsewhere = is_ours ? earlier[1] : arguments[1];
    arguments[1] = use(on_target(),
                       is_literal(arguments[0])
                           ? std::to_string(count)
                           : fmt::format("({}) <= {} ? {} : {}", arguments[0],
                                         subject_.baseline.max_threads.value_or(max_block_threads),
                                         count, elsewhere),
                       elsewhere);
    put_bound(fmt::format("__launch_bounds__({})", join(arguments, ", ")));
  }

  /// And whether an earlier patch wrote it for this target. Those for other targets do not count.
  std::pair<std::optional<Span>, bool> find_attribute(std::string_view name) const {
    if (subject_.source.declarations.empty()) return {};
    const Span &head = subject_.source.declarations.front().head;
    const std::string text = text_with_edits(subject_.texts, head);
    const std::vector<Token> tokens = tokenize(text);
    size_t ours_until = 0;
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i].text == name)
        return {find_word(subject_.texts.at(head.file),
                          {head.file, head.begin + tokens[i].offset, head.end, head.line}, name),
                i < ours_until};
      if (tokens[i].text == on_target().name)
        ours_until = closing_parenthesis(tokens, i + 1);
      else if (tokens[i].text.starts_with("SPILLWAY_ON_"))
        i = closing_parenthesis(tokens, i + 1);
    }
    return {};
  }

  const Subject &subject_;
  const Target &target_;
  const std::optional<OwnBound> &own_;
};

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

std::string architecture_test(const Subject &subject) {
  return fmt::format("defined(__CUDA_ARCH__) && __CUDA_ARCH__ == {}", subject.cuda_arch);
}

Attributes attributes_for(const Subject &subject, const Rewrite &rewrite,
                          std::optional<int> guarded_threads) {
  if (subject.language == Language::amp)
    return {rewrite.register_cap ? Edits{amp_cap(subject, *rewrite.register_cap)} : Edits{}};
  if (!subject.target) return {};
  AttributeWriter writer(subject);
  const bool amd = subject.target->vendor() == Vendor::amd;
  if (rewrite.register_cap && amd)
    writer.amd_cap(*rewrite.register_cap, rewrite.cap_form);
  else if (rewrite.register_cap)
    writer.nvidia_cap(rewrite, guarded_threads);
  else if (guarded_threads > always_launchable && !subject.source.bound &&
           !subject.has_hidden_bounds())
    writer.put_bound(fmt::format("__launch_bounds__({})", *guarded_threads));
  if (rewrite.scalar_register_cap)
    writer.amd_attribute("amdgpu_num_sgpr", std::to_string(*rewrite.scalar_register_cap));
  // The driver then refuses a larger block, and picks none when the host leaves it the choice.
  if (const auto &block = rewrite.demotion_block; block && amd && !rewrite.demotes_by_own_bound &&
                                                  subject.language == Language::opencl &&
                                                  !subject.baseline.required_block)
    writer.amd_attribute("amdgpu_flat_work_group_size", fmt::format("1, {}", volume(*block)));
  return writer.result;
}

Attributes attributes_for_large_blocks(const Subject &subject) {
  AttributeWriter writer(subject);
  const int threads = largest_launch(subject.baseline, subject.target);
  if (threads == max_block_threads)
    writer.put_bound(fmt::format("__launch_bounds__({})", threads));
  else
    writer.cap_by_count(writer.most_registers_for(threads));
  return writer.result;
}

} // namespace spillway
