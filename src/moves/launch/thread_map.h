// A special kernel may be launched in another shape than the old one. Each of its threads then
// works out which of the old threads it stands for, and the body gets that one's indices:
//
//   k_body(dim3 threadIdx, dim3 blockIdx, float *v) { ... }      // these hide the real ones
#pragma once

#include "moves/launch/formula.h"

namespace spillway {

struct LaunchShape {
  std::array<Formula, 3> grid;
  std::array<Formula, 3> block;
};

/// Expressions for a thread's indices.
struct ThreadView {
  std::array<std::string, 3> thread{"threadIdx.x", "threadIdx.y", "threadIdx.z"};
  std::array<std::string, 3> block{"blockIdx.x", "blockIdx.y", "blockIdx.z"};
};

/// One that the special kernel has before the old ones.
struct KernelParameter {
  std::string name;
  std::vector<Formula> words; ///< its value, 32 bits at a time
  std::string declaration = "unsigned " + name;
  std::string argument; ///< at the launch; empty for its one word
};

/// What the special kernel does before it calls the body.
class Prologue {
public:
  using Namer = std::function<std::string(const std::string &)>;

  /// `leave` is the statement by which a thread ends its turn.
  Prologue(Namer fresh, std::string leave) : leave(std::move(leave)), fresh_(std::move(fresh)) {}

  /// A number, or a new parameter.
  std::string value_of(const Formula &formula, const std::string &name);
  std::string declare(const std::string &name, const std::string &value);
  void leave_if(const std::string &test);
  /// Splits an index over the whole grid into that of a block and that of a thread in it.
  void split(const std::string &index, const LaunchShape &old, int dimension, ThreadView &into);
  /// Without the variables and the parameters that neither it nor `rest` uses.
  void drop_unused(const std::string &rest);

  std::string leave;
  Strings statements;
  std::vector<KernelParameter> parameters;

private:
  Namer fresh_;
  std::map<std::string, std::string> declared_; ///< names, by their statement
};

struct ThreadMap {
  /// The new launch. It adds the tests that this needs.
  std::function<LaunchShape(const LaunchShape &old, std::vector<Formula> &tests)> launch;
  std::function<ThreadView(const ThreadView &own, const LaunchShape &old, Prologue &)> view;
};

/// All the threads in one dimension, and the test that they number less than `limit`.
Formula threads_in(const LaunchShape &shape, int dimension);
Formula has_fewer_threads(const LaunchShape &shape, int dimension, int64_t limit);

constexpr int64_t largest_grid_y = 65535;

} // namespace spillway
