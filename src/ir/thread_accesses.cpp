// An abstract interpretation in Granger's domain of congruences, with the thread's indices beside
// it. It ignores control flow: a register has the join of all that is ever assigned to it, which
// loses little, since nvcc assigns twice only where SSA would have a phi.
#include "ir/thread_accesses.h"

#include "ir/ptx_statement.h"

#include <llvm/Support/xxhash.h>

#include <numeric>

namespace spillway {
namespace {

using llvm::StringRef;

constexpr int most_passes = 32;
constexpr uint64_t variable_bit = uint64_t{1} << 63;

/// What an address is an offset from.
struct Origin {
  enum Kind { none, memory, own_memory, parameter, mixed };
  Kind kind = none;
  uint64_t which = 0;

  bool operator==(const Origin &) const = default;
  Origin with(const Origin &other) const {
    return kind == none ? other : other.kind == none || other == *this ? *this : Origin{mixed};
  }
};

struct Value {
  std::optional<Affine> number;
  Origin origin;

  bool operator==(const Value &) const = default;
  std::optional<int64_t> constant() const {
    return number && *number == Affine{number->constant} ? std::optional(number->constant)
                                                         : std::nullopt;
  }
};

Value known(int64_t constant) { return {Affine{constant}}; }

/// `a + factor * b`, which wraps as the device does.
Value sum(const Value &a, const Value &b, int64_t factor = 1) {
  Value result{.origin = a.origin.with(b.origin)};
  if (!a.number || !b.number) return result;
  const auto add = [&](int64_t left, int64_t right) {
    return static_cast<int64_t>(left + (static_cast<uint64_t>(factor) * right));
  };
  Affine &total = result.number.emplace(add(a.number->constant, b.number->constant));
  std::ranges::transform(a.number->steps, b.number->steps, total.steps.begin(), add);
  total.period = std::gcd(a.number->period, add(0, b.number->period));
  return result;
}

Value product(const Value &a, const Value &b) {
  if (const auto factor = a.constant()) return sum(known(0), b, *factor);
  if (const auto factor = b.constant()) return sum(known(0), a, *factor);
  return {.origin = a.origin.with(b.origin)};
}

Value join(const Value &a, const Value &b) {
  Value both{.origin = a.origin.with(b.origin)};
  // A null pointer adds no place. A pointer that was read from memory may lead anywhere.
  for (const Value *one : {&a, &b})
    if (both.origin.kind == Origin::memory && one->origin.kind == Origin::none && !one->number)
      both.origin = {Origin::mixed};
  if (!a.number || !b.number || a.number->steps != b.number->steps) return both;
  both.number = a.number;
  both.number->period = std::gcd(std::gcd(a.number->period, b.number->period),
                                 a.number->constant - b.number->constant);
  return both;
}

bool is_in_own_memory(const PtxStatement &statement) {
  return std::ranges::any_of(std::array{"shared", "local", "const", "param"},
                             [&](const char *space) { return statement.has(space); });
}

bool has_address(const PtxStatement &statement) {
  return std::ranges::any_of(statement.operands,
                             [](StringRef one) { return one.starts_with("["); });
}

bool may_touch_global_memory(const PtxStatement &statement) {
  return has_address(statement) && !statement.name().starts_with("prefetch") &&
         (statement.has("global") || !is_in_own_memory(statement));
}

class Interpreter {
public:
  Interpreter(const Disassembly &ptx, const std::string &kernel, const Geometry &geometry,
              const ArgumentReader &arguments)
      : ptx_(ptx), kernel_(kernel), geometry_(geometry), arguments_(arguments) {
    for (const Instruction &listed : ptx.at(kernel)) code_.emplace_back(listed.text);
    for (const PtxStatement &statement : code_)
      for (const std::string &name : results_of(statement)) registers_[name];
  }

  std::vector<ThreadAccess> run() {
    for (int pass = 0; std::exchange(changed_, false); ++pass) {
      if (pass == most_passes) return {{.reads = true, .writes = true}};
      for (const PtxStatement &statement : code_) assign(statement);
    }
    for (const PtxStatement &statement : code_) {
      if (may_touch_global_memory(statement)) add_access(statement);
      if (statement.name() == "call" && may_touch_memory_in(callee_of(statement)))
        accesses_.insert({.reads = true, .writes = true});
    }
    return {accesses_.begin(), accesses_.end()};
  }

private:
  static Strings results_of(const PtxStatement &statement) {
    if (statement.operands.empty() || statement.operands[0].starts_with('[') ||
        contains(std::array{"bra", "brx", "bar", "barrier", "call", "nanosleep"}, statement.name()))
      return {};
    return items_of(replaced(statement.operands[0], "|", ","));
  }

  static std::string callee_of(const PtxStatement &call) {
    return call.operands.at(call.operands.at(0).starts_with('(') ? 1 : 0);
  }

  /// A function with no body is a built-in one of OpenCL, or is linked later.
  bool may_touch_memory_in(const std::string &function) {
    if (function == "vprintf" || function == "__assertfail") return false;
    if (!ptx_.contains(function))
      return match("^_Z[0-9]+[a-z0-9_]+(Dv[0-9]+_|S_|[a-z])+$", function).empty() ||
             function.find("ocl_") != function.npos;
    if (!entered_.insert(function).second) return false;
    return std::ranges::any_of(ptx_.at(function), [&](const Instruction &listed) {
      const PtxStatement statement(listed.text);
      return may_touch_global_memory(statement) ||
             (statement.name() == "call" && may_touch_memory_in(callee_of(statement)));
    });
  }

  Value special_register(StringRef name) const {
    const auto [kind, axis] = name.split('.');
    const size_t dimension = axis.size() == 1 ? axis[0] - 'x' : 3;
    if (dimension > 2) return {};
    if (kind == "%ntid") return known(geometry_.block.at(dimension));
    if (kind == "%nctaid") return known(geometry_.grid.at(dimension));
    if (kind != "%tid" && kind != "%ctaid") return {};
    Affine index;
    if ((kind == "%tid" ? geometry_.block : geometry_.grid).at(dimension) > 1)
      index.steps.at(dimension + (kind == "%tid" ? 0 : 3)) = 1;
    return {index};
  }

  /// Nothing for a register that has no value yet.
  std::optional<Value> read(StringRef name, const PtxStatement &statement) const {
    if (const auto found = registers_.find(name.str()); found != registers_.end())
      return found->second;
    if (const auto literal = parse_ptx_literal(name, 64)) {
      const bool is_short = bits_of_type(statement.opcode.back()) == 32 &&
                            !(statement.has("wide") && statement.has("u32"));
      return known(is_short ? static_cast<int32_t>(*literal) : static_cast<int64_t>(*literal));
    }
    if (name.starts_with("%")) return special_register(name);
    if (uint64_t position = 0; name.consume_front(kernel_ + "_param_"))
      return name.getAsInteger(10, position) ? Value{}
                                             : Value{Affine{}, {Origin::parameter, position}};
    return Value{.origin = {Origin::memory, llvm::xxh3_64bits(name) | variable_bit}};
  }

  std::optional<Value> address_in(const PtxStatement &statement) const {
    const auto [base, distance] = statement.address();
    const auto value = read(base, PtxStatement("mov.u64"));
    return value ? std::optional(sum(*value, known(distance))) : std::nullopt;
  }

  Value argument(const Value &address, int bytes) const {
    const auto word = address.origin.kind == Origin::parameter && address.constant() && bytes <= 8
                          ? arguments_(address.origin.which, *address.constant(), bytes)
                          : std::nullopt;
    if (!word || bytes < 4) return {};
    Value value = known(llvm::SignExtend64(word->value, 8 * bytes));
    if (word->is_pointer) value.origin = {Origin::memory, word->value};
    return value;
  }

  static Value computed(const PtxStatement &statement, const std::vector<Value> &in) {
    Value result;
    for (const Value &one : in) result.origin = result.origin.with(one.origin);
    const std::string &name = statement.name();
    if (name == "cvta" && is_in_own_memory(statement) && !statement.has("param"))
      return {.origin = {Origin::own_memory}};
    if (statement.has("hi") || statement.has("sat") || statement.has("cc") ||
        std::ranges::any_of(statement.types(), [](const std::string &type) {
          return bits_of_type(type) < 32 || contains(type, 'f');
        }))
      return statement.has("f32") || statement.has("f64") || name == "setp" ? Value{} : result;
    if (in.size() == 1 && (name == "mov" || name == "cvt" || name == "cvta")) return in[0];
    if (in.size() == 1 && name == "neg") return sum(known(0), in[0], -1);
    if (in.size() == 3 && name == "mad") return sum(product(in[0], in[1]), in[2]);
    if (in.size() == 3 && name == "selp") return join(in[0], in[1]);
    if (in.size() != 2) return result;
    if (name == "add" || name == "sub") return sum(in[0], in[1], name == "add" ? 1 : -1);
    if (name == "mul") return product(in[0], in[1]);
    const int64_t shift = in[1].constant().value_or(-1);
    if (name == "shl" && shift >= 0 && shift < 63) return sum(known(0), in[0], int64_t{1} << shift);
    return result;
  }

  void write(const std::string &name, const Value &value) {
    std::optional<Value> &own = registers_.at(name);
    const Value both = own ? join(*own, value) : value;
    changed_ |= std::exchange(own, both) != both;
  }

  void assign(const PtxStatement &statement) {
    const Strings results = results_of(statement);
    if (statement.name() == "ld" && statement.has("param")) {
      const int bytes = bits_of_type(statement.opcode.back()) / 8;
      if (const auto address = address_in(statement))
        for (int64_t i = 0; const std::string &name : results)
          write(name, argument(sum(*address, known(bytes * i++)), bytes));
      return;
    }
    std::vector<Value> in;
    for (size_t i = 1; i < statement.operands.size() && !has_address(statement); ++i)
      for (const std::string &name : items_of(statement.operands[i])) {
        const auto value = read(StringRef(name).ltrim('!'), statement);
        if (!value && name.starts_with("%r")) return;
        in.push_back(value.value_or(Value{}));
      }
    Value result = computed(statement, in);
    if (results.size() > 1) result.number.reset();
    for (const std::string &name : results) write(name, result);
  }

  void add_access(const PtxStatement &statement) {
    const std::string &name = statement.name();
    const bool only_reads = contains(std::array{"ld", "ldu", "tex", "tld4", "suld", "txq"}, name) ||
                            (name == "wmma" && statement.has("load"));
    ThreadAccess access{.reads = name != "st", .writes = !only_reads};
    const bool is_plain = contains(std::array{"ld", "ldu", "st"}, name);
    if (is_plain || contains(std::array{"atom", "red", "wmma"}, name)) {
      const Value address = address_in(statement).value_or(Value{});
      if (address.origin.kind == Origin::own_memory || address.origin.kind == Origin::parameter)
        return;
      if (address.origin.kind == Origin::memory) access.pointer = address.origin.which;
      if (is_plain && access.pointer != 0) access.address = address.number;
      access.bytes = statement.vector_length() * bits_of_type(statement.opcode.back()) / 8;
    }
    accesses_.insert(access);
  }

  const Disassembly &ptx_;
  const std::string &kernel_;
  const Geometry &geometry_;
  const ArgumentReader &arguments_;
  std::vector<PtxStatement> code_;
  std::unordered_map<std::string, std::optional<Value>> registers_;
  bool changed_ = true;
  std::set<std::string> entered_;
  std::set<ThreadAccess> accesses_;
};

} // namespace

std::vector<ThreadAccess> thread_accesses(const Disassembly &ptx, const std::string &kernel,
                                          const Geometry &geometry,
                                          const ArgumentReader &arguments) {
  return Interpreter(ptx, kernel, geometry, arguments).run();
}

} // namespace spillway
