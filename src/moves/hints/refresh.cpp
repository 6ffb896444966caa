#include "moves/hints/refresh.h"

namespace spillway {
namespace {

constexpr const char *comment =
    "Changes nothing, but what depends on x is computed again, not kept in registers.";

struct Refresher {
  std::string head;
  std::string definition;
  std::string arguments; ///< before the variable
  std::string remark;
};

/// For a type that another build may give another size, which a constraint would not fit.
Refresher by_words(const VendorTraits &vendor) {
  return {vendor.has_scalar_registers ? "SPILLWAY_FRESH_WORDS(x)" : "SPILLWAY_FRESH_PTX_WORDS(x)",
          fmt::format(R"(do {{ unsigned words_[(sizeof(x) + 3) / 4] = {{0}}; \
  __builtin_memcpy(words_, (void *)&x, sizeof(x)); \
  for (unsigned i_ = 0; i_ < sizeof words_ / 4; i_++) __asm__ volatile({}(words_[i_])); \
  __builtin_memcpy((void *)&x, words_, sizeof(x)); }} while (0))",
                      vendor.forget_word)};
}

Refresher in_ptx(const LocalValue &value) {
  const int bits = 8 * value.bytes;
  if (value.kind == LocalValue::integer) // ptxas sees through an empty `asm`, and not through this
    return {fmt::format("SPILLWAY_FRESH_{}(x)", bits),
            fmt::format(R"(asm volatile( \
  "{{ .reg .u{0} z; mov.u{0} z, %%{1}; min.u{0} z, z, %0; max.u{0} %0, %0, z; }}" : "+{2}"(x)))",
                        bits, bits == 32 ? "clock" : "clock64", bits == 32 ? 'r' : 'l'),
            "", "x = max(x, min(x, clock)). "};
  const char *kinds = value.kind == LocalValue::floating ? "fd" : "rl";
  return {"SPILLWAY_FRESH_PTX(kind, x)", R"(asm volatile("" : kind(x)))",
          fmt::format("\"+{}\", ", kinds[value.bytes / 8])};
}

Refresher refresher_for(const Evidence &evidence, const LocalValue &value) {
  const VendorTraits &vendor = evidence.traits();
  if (!value.type_is_fixed) return by_words(vendor);
  if (evidence.target->vendor() == Vendor::nvidia) return in_ptx(value);
  return {"SPILLWAY_FRESH(x)", fmt::format("__asm__ volatile({}(x))", vendor.forget_word)};
}

} // namespace

bool can_be_refreshed(const Evidence &evidence, const LocalValue &value) {
  const bool takes_registers = value.varies || (!evidence.traits().has_scalar_registers &&
                                                value.kind == LocalValue::integer);
  return takes_registers && (value.bytes == 4 || value.bytes == 8) && can_be_assigned(value) &&
         (evidence.language != Language::amp ||
          (value.kind != LocalValue::pointer && value.type_is_fixed));
}

std::string refresh(Draft &draft, const Routine &routine, const LocalValue &value) {
  const Evidence &evidence = draft.evidence;
  make_assignable(draft, value);
  if (evidence.language == Language::amp)
    return fmt::format("concurrency::recompute_from({});", value.name);
  const auto [head, definition, arguments, remark] = refresher_for(evidence, value);
  TargetMacro{head, remark + comment, evidence.traits().device_pass, definition}.define(
      draft, routine.file);
  return fmt::format("{}({}{});", head.substr(0, head.find('(')), arguments, value.name);
}

} // namespace spillway
