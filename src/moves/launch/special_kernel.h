// The kernels that call a moved body: the general one, and the special one behind the guard.
#pragma once

#include "moves/launch/guard.h"
#include "moves/launch/layout.h"

namespace spillway {

class KernelWriter {
public:
  KernelWriter(Draft &draft, const KernelText &text, const LaunchPlan &plan, const Layout &layout);

  Edits body_as_function() const;
  std::string general_kernel(General general);
  std::string special_kernel(const std::string &launcher);
  const std::vector<KernelParameter> &parameters() const { return prologue_.parameters; }

private:
  /// The `threadIdx` of each element, for each axis of a coarsening.
  using Elements = std::vector<Strings>;

  using Given = std::string BodyParameter::*;

  std::string fresh(const std::string &wanted) const;
  void hide_builtins();
  std::string call_of_body(Given given, const Elements &elements, const std::string &before,
                           const std::string &after, const std::string &indent) const;
  Strings assumptions(const Guard &facts, const std::string &before) const;
  Strings assumptions() const;
  std::string first_thread(const Coarsening::Axis &axis) const;
  Strings coarsened_calls(const Strings &firsts);
  void write_turn();
  Strings work() const;
  Strings advantages() const;

  Draft &draft_;
  const LaunchRequest &request_;
  const KernelText &text_;
  const Formatting &format_;
  const LaunchPlan &plan_;
  const Layout &layout_;
  bool takes_turns_; ///< what a thread does for one old thread stands in a loop
  std::string indent_;
  Prologue prologue_;
  ThreadView view_;
  std::vector<BodyParameter> body_parameters_;
  std::string turns_; ///< the head of that loop
  Strings calls_;
};

/// `dim3(a, b)`, or just `a`.
std::string size_text(Strings sizes);
/// Takes out of `guard` the recorded values, and what else only some sizes have.
Guard take_pins(Guard &guard);

} // namespace spillway
