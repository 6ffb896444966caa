// Each register that is written once gets a polynomial over the launch's special registers and over
// unknown values. Putting `global - ctaid * ntid` for `tid` leaves, in a regroupable kernel, only
// `global` and the product `ntid * nctaid` wherever a value is used for anything but more sums and
// products. The unknown values are then the same under any grouping, by induction over the run.
#include "ir/launch_dependence.h"

#include "ir/ptx_statement.h"

#include <llvm/ADT/StringExtras.h>

#include <set>

namespace spillway {
namespace {

using Monomial = std::multiset<std::string>;
/// Coefficients wrap as the hardware's do. Zero in 64 bits is zero in 32, which errs on the safe
/// side.
using Polynomial = std::map<Monomial, uint64_t>;

constexpr size_t most_terms = 32;
constexpr size_t highest_degree = 8;

Polynomial constant(uint64_t value) { return value == 0 ? Polynomial{} : Polynomial{{{}, value}}; }
Polynomial unknown(const std::string &name) { return {{Monomial{name}, 1}}; }

Polynomial operator+(Polynomial sum, const Polynomial &other) {
  for (const auto &[monomial, factor] : other) sum[monomial] += factor;
  std::erase_if(sum, [](const auto &term) { return term.second == 0; });
  return sum;
}

Polynomial operator*(const Polynomial &a, const Polynomial &b) {
  Polynomial product;
  for (const auto &[left, left_factor] : a)
    for (const auto &[right, right_factor] : b) {
      Monomial both = left;
      both.insert(right.begin(), right.end());
      product = product + Polynomial{{both, left_factor * right_factor}};
    }
  return product;
}

std::string special(std::string_view name, int dimension) {
  return "%" + std::string(name) + "." + "xyz"[dimension];
}

bool is_regroupable(const Polynomial &value, int dimension) {
  return std::ranges::all_of(value, [&](const auto &term) {
    const Monomial &m = term.first;
    return !m.contains(special("ctaid", dimension)) &&
           m.count(special("ntid", dimension)) == m.count(special("nctaid", dimension));
  });
}

Polynomial thread_index(int d) {
  return unknown(special("global", d)) +
         constant(-1) * unknown(special("ctaid", d)) * unknown(special("ntid", d));
}

/// Whether the value is one that cannot overflow 31 bits, so that widening keeps it.
bool is_small(const Polynomial &value) {
  for (int d = 0; d < 3; ++d) {
    const Polynomial block = unknown(special("ntid", d));
    const Polynomial index = unknown(special("ctaid", d));
    if (contains(
            std::array{thread_index(d), block, index, unknown(special("nctaid", d)), index * block},
            value))
      return true;
  }
  return false;
}

/// The identifiers in an operand. Inline assembly may name registers without a `%`.
Strings names_in(std::string_view operand) {
  Strings names{""};
  for (char c : operand) {
    if (llvm::isAlnum(c) || c == '%' || c == '_' || c == '$' || c == '.')
      names.back() += c;
    else if (!names.back().empty())
      names.emplace_back();
  }
  if (names.back().empty()) names.pop_back();
  return names;
}

bool makes_threads_cooperate(const PtxStatement &statement) {
  static const std::set<std::string_view> opcodes{"activemask",     "bar",
                                                  "barrier",        "cp",
                                                  "elect",          "getctarank",
                                                  "griddepcontrol", "ldmatrix",
                                                  "mapa",           "match",
                                                  "mbarrier",       "mma",
                                                  "movmatrix",      "redux",
                                                  "setmaxnreg",     "shfl",
                                                  "stmatrix",       "tcgen05",
                                                  "vote",           "wgmma",
                                                  "wmma",           "clusterlaunchcontrol"};
  return opcodes.contains(statement.name()) || statement.has("shared");
}

bool orders_memory(const PtxStatement &statement) {
  if (contains(std::array{"griddepcontrol", "fence", "membar"}, statement.name())) return true;
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(statement.opcode,
                               [&](const std::string &part) { return part.starts_with(start); });
  };
  return !has("shared") && !has("local") &&
         (has("acq") || has("release") || has("volatile") || has("mmio") || has("cluster") ||
          (statement.name() == "ld" && (has("relaxed") || has("cv"))));
}

/// Whether the value that a global atomic returns is read.
bool reads_an_atomic(const std::vector<PtxStatement> &code) {
  std::set<std::string> results;
  for (const PtxStatement &statement : code)
    if (statement.name() == "atom" && !statement.has("shared") && !statement.operands.empty())
      for (const std::string &name : names_in(statement.operands[0])) results.insert(name);
  return std::ranges::any_of(code, [&](const PtxStatement &statement) {
    for (size_t i = statement.name() == "atom" ? 1 : 0; i < statement.operands.size(); ++i)
      for (const std::string &name : names_in(statement.operands[i]))
        if (results.contains(name)) return true;
    return false;
  });
}

bool is_unmodelled_special(std::string_view name) {
  return !match("^%(lane|n?warpid|n?smid|gridid|n?cluster|is_explicit|clock|globaltimer|envreg|pm["
                "0-7]|.*smem)",
                name)
              .empty();
}

class Prover {
public:
  explicit Prover(const Disassembly &ptx) : ptx_(ptx) {}

  void read_function(const std::string &symbol) {
    if (!entered_.insert(symbol).second) return;
    std::vector<PtxStatement> code;
    for (const Instruction &instruction : ptx_.at(symbol)) code.emplace_back(instruction.text);
    Function function = survey(code);
    result.orders_memory |= reads_an_atomic(code);
    for (const PtxStatement &statement : code) read(function, statement);
    // A use that comes earlier in the text than its definition saw an unknown value.
    for (const std::string &name : function.used_early)
      if (function.values.contains(name)) escape(function.values[name]);
  }

  LaunchDependence result;

private:
  struct Function {
    std::map<std::string, int> writes;
    std::map<std::string, Polynomial> values;
    std::set<std::string> used_early;
  };

  /// Counts a register as written wherever it might be: in a first operand.
  static Function survey(const std::vector<PtxStatement> &code) {
    Function function;
    for (const PtxStatement &statement : code)
      if (!statement.operands.empty() && !statement.operands[0].starts_with('['))
        for (const std::string &name : names_in(statement.operands[0])) ++function.writes[name];
    return function;
  }

  void read(Function &function, const PtxStatement &statement) {
    result.cooperates |= makes_threads_cooperate(statement);
    result.orders_memory |= orders_memory(statement);
    if (statement.name() == "call") read_call(statement);
    const auto value = arithmetic(function, statement);
    if (value && statement.predicate.empty() && function.writes[statement.operands[0]] == 1) {
      function.values[statement.operands[0]] = *value;
    } else if (value) {
      escape(*value);
    } else {
      for (const std::string &operand : statement.operands)
        for (const std::string &name : names_in(operand)) escape(value_of(function, name));
    }
  }

  void read_call(const PtxStatement &statement) {
    for (const std::string &operand : statement.operands) {
      if (operand == "vprintf" || operand == "__assertfail") return;
      if (ptx_.contains(operand)) return read_function(operand);
    }
    result.cooperates = result.orders_memory = true; // through a pointer, or into another module
  }

  Polynomial value_of(Function &function, const std::string &name) {
    if (const auto number = parse_integer(name)) return constant(*number);
    if (const auto known = function.values.find(name); known != function.values.end())
      return known->second;
    result.cooperates |= is_unmodelled_special(name);
    const auto builtin = match(R"(^%(n?tid|n?ctaid)(\.([xyz]))?)", name);
    if (builtin.empty()) {
      function.used_early.insert(name);
      // A register that is written again, as in a loop, is another unknown at each read.
      return unknown(name + "#" + std::to_string(function.writes[name] == 1 ? 0 : ++fresh_));
    }
    result.cooperates |= builtin[3].empty(); // read as a vector
    const int dimension = builtin[3].empty() ? 0 : builtin[3][0] - 'x';
    if (builtin[1] == "tid") return thread_index(dimension);
    const LaunchSize size{builtin[1] == "ntid" ? LaunchSize::block : LaunchSize::grid, dimension};
    if (builtin[1] != "ctaid" && !contains(result.sizes_read, size))
      result.sizes_read.push_back(size);
    return unknown(name);
  }

  /// The value of a statement that only adds, multiplies, copies or widens integers.
  std::optional<Polynomial> arithmetic(Function &function, const PtxStatement &statement) {
    const std::string opcode = join(statement.opcode, ".");
    const auto form = match(
        R"(^(mov|add|sub|shl|neg|mul\.lo|mad\.lo|mul\.wide|mad\.wide|cvt\.[su]64)\.[sub](32|64)$)",
        opcode);
    if (form.empty() || std::ranges::any_of(statement.operands, [](const std::string &operand) {
          return operand.find_first_of("{}") != std::string::npos;
        }))
      return std::nullopt;
    std::vector<Polynomial> in;
    for (size_t i = 1; i < statement.operands.size(); ++i)
      in.push_back(value_of(function, statement.operands[i]));
    auto value = combine(form[1], statement, in);
    const auto too_high = [](const auto &term) { return term.first.size() > highest_degree; };
    if (!value || value->size() > most_terms || std::ranges::any_of(*value, too_high))
      return std::nullopt;
    return value;
  }

  std::optional<Polynomial> combine(std::string_view operation, const PtxStatement &statement,
                                    std::vector<Polynomial> in) {
    in.resize(3);
    if (operation.starts_with("cvt")) return widened(in[0]);
    if (operation.ends_with("wide")) return widened(in[0]) * widened(in[1]) + in[2];
    if (operation.ends_with("lo")) return in[0] * in[1] + in[2];
    if (operation == "sub") return in[0] + constant(-1) * in[1];
    if (operation == "neg") return constant(-1) * in[0];
    if (operation != "shl") return in[0] + in[1];
    const auto shift = parse_integer(statement.operands.back());
    if (!shift || *shift < 0 || *shift > 31) return std::nullopt;
    return in[0] * constant(uint64_t{1} << *shift);
  }

  /// Widening does not distribute over sums that may have wrapped: such a value starts afresh.
  Polynomial widened(const Polynomial &value) {
    if (is_small(value)) return value;
    if (value.size() == 1 && value.contains({}) && value.at({}) < (uint64_t{1} << 31)) return value;
    escape(value);
    return unknown("wide#" + std::to_string(++fresh_));
  }

  void escape(const Polynomial &value) {
    for (int d = 0; d < 3; ++d)
      result.regroupable[d] = result.regroupable[d] && is_regroupable(value, d);
  }

  const Disassembly &ptx_;
  std::set<std::string> entered_;
  int fresh_ = 0;
};

} // namespace

void LaunchDependence::merge(const LaunchDependence &other) {
  for (const LaunchSize &size : other.sizes_read)
    if (!contains(sizes_read, size)) sizes_read.push_back(size);
  cooperates |= other.cooperates;
  orders_memory |= other.orders_memory;
  for (int d = 0; d < 3; ++d)
    regroupable[d] = regroupable[d] && other.regroupable[d] && !cooperates;
}

LaunchDependence launch_dependence(const Disassembly &ptx, const std::string &symbol) {
  if (!ptx.contains(symbol)) return {.cooperates = true, .orders_memory = true, .regroupable = {}};
  Prover prover(ptx);
  prover.read_function(symbol);
  if (prover.result.cooperates) prover.result.regroupable = {};
  std::ranges::sort(prover.result.sizes_read);
  return prover.result;
}

} // namespace spillway
