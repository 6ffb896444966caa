#include "moves/launch/special_kernel.h"

namespace spillway {

std::string size_text(Strings sizes) {
  while (sizes.size() > 1 && sizes.back() == "1") sizes.pop_back();
  return sizes.size() == 1 ? sizes[0] : fmt::format("dim3({})", join(sizes, ", "));
}

Guard take_pins(Guard &guard) {
  Guard pins{guard.facts, guard.sizes};
  std::erase_if(pins.facts, std::mem_fn(&Fact::suits_most_sizes));
  std::erase_if(guard.facts, std::not_fn(std::mem_fn(&Fact::suits_most_sizes)));
  std::erase_if(pins.sizes, [](const auto &one) { return one.first.kind == LaunchSize::block; });
  std::erase_if(guard.sizes, [](const auto &one) { return one.first.kind != LaunchSize::block; });
  return pins;
}

KernelWriter::KernelWriter(Draft &draft, const KernelText &text, const LaunchPlan &plan,
                           const Layout &layout)
    : draft_(draft), request_(draft.request), text_(text), format_(text.format), plan_(plan),
      layout_(layout), takes_turns_(request_.most_blocks > 0 ||
                                    (!request_.after.empty() && (request_.map || plan.regrouping))),
      indent_(format_.body + (takes_turns_ ? format_.step : "")),
      prologue_([this](const std::string &wanted) { return fresh(wanted); },
                takes_turns_ ? "continue" : "return"),
      body_parameters_(request_.body_parameters) {
  prologue_.parameters = request_.kernel_parameters;
  for (BodyParameter &one : body_parameters_)
    if (one.pinned != one.special)
      one.special = one.otherwise = fmt::format(
          "{} ? {} : {}", plan.pins ? fresh("Pinned") : "true", one.pinned, one.special);
  if (request_.most_blocks > 0) {
    view_.block[0] = fresh("turn");
    turns_ = fmt::format("for (unsigned {0} = blockIdx.x; {0} < {1}; {0} += gridDim.x)",
                         view_.block[0], prologue_.value_of(layout.mapped.grid[0], "turns"));
    if (request_.reuses_shared) prologue_.statements.emplace_back("__syncthreads();");
  }
  if (request_.map) view_ = request_.map->view(view_, layout.seen, prologue_);
  hide_builtins();
  write_turn();
  prologue_.drop_unused(turns_ + "\n" + join(calls_, "\n"));
}

std::string KernelWriter::fresh(const std::string &wanted) const {
  return text_.is_free(wanted) ? wanted : unused_name(text_.texts, wanted);
}

void KernelWriter::hide_builtins() {
  const ThreadView real;
  std::vector<BodyParameter> hiding;
  const auto hide = [&](const char *name, bool differs, const auto &spell) {
    if (differs && request_.builtins_read.contains(name))
      hiding.push_back({fmt::format("dim3 {}", name), name, spell()});
  };
  const auto indices = [](const std::array<std::string, 3> &parts) {
    return fmt::format("dim3({}, {}, {})", parts[0], parts[1], parts[2]);
  };
  const auto sizes = [&](const std::array<Formula, 3> &parts, const std::array<Formula, 3> &own,
                         const char *builtin, const char *name) {
    Strings all;
    for (int d = 0; d < 3; ++d)
      all.push_back(parts.at(d) == own.at(d) && !parts.at(d).number()
                        ? fmt::format("{}.{}", builtin, "xyz"[d])
                        : prologue_.value_of(parts.at(d), fmt::format("{}_{}", name, "xyz"[d])));
    return size_text(all);
  };
  const LaunchShape &seen = layout_.seen;
  const LaunchShape &launched = layout_.launched;
  const auto is_still_named = [&](const char *name) {
    return !request_.coarsening || request_.coarsening->still_named.contains(name);
  };
  hide("threadIdx", view_.thread != real.thread && is_still_named("threadIdx"),
       [&] { return indices(view_.thread); });
  hide("blockIdx", view_.block != real.block, [&] { return indices(view_.block); });
  hide("blockDim", seen.block != launched.block && is_still_named("blockDim"),
       [&] { return sizes(seen.block, launched.block, "blockDim", "block"); });
  hide("gridDim", seen.grid != launched.grid,
       [&] { return sizes(seen.grid, launched.grid, "gridDim", "grid"); });
  body_parameters_.insert(body_parameters_.begin(), hiding.begin(), hiding.end());
}

Edits KernelWriter::body_as_function() const {
  KernelText::Leading leading{.edits = request_.retyping};
  Strings templated;
  for (const BodyParameter &one : request_.template_parameters)
    templated.push_back(one.declaration);
  if (const auto &coarsening = request_.coarsening) {
    templated.push_back("int " + coarsening->count_name);
    leading.remark = fmt::format("one thread does the work of {}, statement by statement",
                                 coarsening->count_name);
    for (const Coarsening::Axis &axis : coarsening->axes) {
      leading.parameters.push_back(
          fmt::format("const unsigned (&{})[{}]", axis.threads_name, coarsening->count_name));
      if (!axis.block_name.empty()) leading.parameters.push_back("unsigned " + axis.block_name);
    }
  }
  for (const BodyParameter &one : body_parameters_) leading.parameters.push_back(one.declaration);
  leading.template_parameter = join(templated, ", ");
  return text_.body_as_function(
      request_.coarsening && request_.coarsening->has_edge ? "bool" : "void", leading);
}

std::string KernelWriter::call_of_body(Given given, const Elements &elements,
                                       const std::string &before, const std::string &after,
                                       const std::string &indent) const {
  const bool is_special = given != &BodyParameter::general;
  Strings templated;
  Strings leading;
  for (const BodyParameter &one : request_.template_parameters) templated.push_back(one.*given);
  if (!elements.empty()) templated.push_back(std::to_string(elements[0].size()));
  for (size_t i = 0; i < elements.size(); ++i) {
    const Coarsening::Axis &axis = request_.coarsening->axes[i];
    append(leading, elements[i]);
    leading[leading.size() - elements[i].size()].insert(0, "{");
    leading.back() += "}";
    if (!axis.block_name.empty())
      leading.push_back(is_special ? std::to_string(plan_.regrouping->covers.at(axis.dimension))
                                   : fmt::format("blockDim.{}", "xyz"[axis.dimension]));
  }
  for (const BodyParameter &one : body_parameters_) leading.push_back(one.*given);
  const std::string body = text_.instance_of(text_.name_with("_body"), join(templated, ", "));
  return listed(indent, before + body + "(", text_.parameter_names(leading), ")" + after);
}

std::string KernelWriter::general_kernel(General general) {
  Edits edits = request_.always_restricting;
  if (general == General::fits_large_blocks) append(edits, attributes_for_large_blocks(draft_));
  Elements own;
  for (const Coarsening::Axis &axis : request_.coarsening.value_or(Coarsening{}).axes)
    own.push_back({ThreadView().thread.at(axis.dimension)});
  return "\n\n" + format_.outer +
         format_.function(text_.head(edits),
                          {call_of_body(&BodyParameter::general, own, "", ";", format_.body)});
}

/// One for each value: nvcc learns nothing from an assumption of several joined by `&&`. Clang
/// ignores one that makes a call, as `blockDim.x` does there.
Strings KernelWriter::assumptions(const Guard &facts, const std::string &before) const {
  Strings tests = text_.fact_tests(facts);
  const size_t values = tests.size();
  append(tests, text_.size_tests(facts));
  Strings statements;
  for (size_t i = 0; i < tests.size(); ++i)
    statements.push_back(before +
                         (i < values && match("[A-Za-z0-9_]\\(", tests[i]).empty()
                              ? fmt::format("__builtin_assume({});", tests[i])
                              : fmt::format("{{ const bool {0} = {1}; __builtin_assume({0}); }}",
                                            fresh("known"), tests[i])));
  append(statements, text_.alignment_hints(facts));
  return statements;
}

Strings KernelWriter::assumptions() const {
  const KnownLaunch &launch = draft_.evidence.main_launch();
  Guard facts = facts_of(request_, Relaunch{layout_.launched}.geometry_for(launch));
  std::erase_if(facts.sizes, [&](const auto &one) {
    return one.first.kind == LaunchSize::block &&
           (request_.map ||
            (request_.coarsening && request_.coarsening->axis(one.first.dimension)));
  });
  Strings statements;
  if (plan_.pins) statements = assumptions(take_pins(facts), "if (" + fresh("Pinned") + ") ");
  append(statements, assumptions(facts, ""));
  return statements;
}

/// The first of the old threads that a new one stands for.
std::string KernelWriter::first_thread(const Coarsening::Axis &axis) const {
  std::string own = view_.thread.at(axis.dimension);
  if (axis.stride == plan_.regrouping->block.at(axis.dimension)) return own;
  if (own.find(' ') != own.npos) own = "(" + own + ")";
  if (axis.stride == 1) return fmt::format("{} * {}", axis.count, own);
  return fmt::format("{0} / {1} * {2} + {0} % {1}", own, axis.stride, axis.stride * axis.count);
}

void KernelWriter::write_turn() {
  std::array<std::string, 3> first = view_.thread;
  Strings firsts;
  for (const Coarsening::Axis &axis : request_.coarsening.value_or(Coarsening{}).axes)
    firsts.push_back(first.at(axis.dimension) =
                         prologue_.declare(firsts.empty() ? "t" : "u", first_thread(axis)));
  for (int d = 0; d < 3; ++d)
    if (request_.has_surplus.at(d))
      prologue_.leave_if(fmt::format(
          "{} * {} + {} >= {}", view_.block.at(d), plan_.regrouping->covers.at(d), first.at(d),
          prologue_.value_of(threads_in(layout_.resized, d), fmt::format("threads_{}", "xyz"[d]))));
  if (!firsts.empty())
    calls_ = coarsened_calls(firsts);
  else if (request_.choice.empty())
    calls_ = {call_of_body(&BodyParameter::special, {}, "", ";", indent_)};
  else
    for (const auto &[head, given] :
         {std::pair("if (" + request_.choice + ")", &BodyParameter::special),
          std::pair(std::string("else"), &BodyParameter::otherwise)})
      calls_.push_back(head + "\n" + indent_ + format_.step +
                       call_of_body(given, {}, "", ";", indent_ + format_.step));
}

Strings KernelWriter::coarsened_calls(const Strings &firsts) {
  const Coarsening &coarsening = *request_.coarsening;
  const std::string each = fresh("e");
  Elements all;
  Elements one;
  for (int below = 1; const Coarsening::Axis &axis : coarsening.axes) {
    const std::string &first = firsts[all.size()];
    Strings &threads = all.emplace_back();
    for (int i = 0; i < coarsening.count(); ++i)
      threads.push_back(i / below % axis.count == 0
                            ? first
                            : fmt::format("{} + {}", first, i / below % axis.count * axis.stride));
    const std::string part = coarsening.axes.size() == 1 ? each
                             : below == 1 ? fmt::format("({} % {})", each, axis.count)
                                          : fmt::format("({} / {})", each, below);
    one.push_back({fmt::format("{} + {}{}", first,
                               axis.stride == 1 ? "" : fmt::format("{} * ", axis.stride), part)});
    below *= axis.count;
  }
  if (!coarsening.has_edge) return {call_of_body(&BodyParameter::special, all, "", ";", indent_)};
  const std::string loop =
      fmt::format("for (unsigned {0} = 0; {0} < {1}; ++{0})", each, coarsening.count());
  const std::string call =
      call_of_body(&BodyParameter::special, one, "", ";", indent_ + format_.step);
  std::string edge = fmt::format("{} {} // at the edge", loop, call);
  if (indent_.size() + edge.size() > longest_line || edge.find('\n') != edge.npos)
    edge = fmt::format("{} // at the edge\n{}{}", loop, indent_ + format_.step, call);
  return {call_of_body(&BodyParameter::special, all, "if (", fmt::format(") {};", prologue_.leave),
                       indent_),
          edge};
}

Strings KernelWriter::work() const {
  Strings turn = prologue_.statements;
  append(turn, calls_);
  Strings statements = request_.before;
  if (!takes_turns_)
    append(statements, turn);
  else if (turn.size() == 1 && !turns_.empty())
    statements.push_back(turns_ + "\n" + indent_ + turn[0]);
  else
    statements.push_back(fmt::format("{} {{\n{}{}\n{}}}{}", turns_.empty() ? "do" : turns_, indent_,
                                     join(turn, "\n" + indent_), format_.body,
                                     turns_.empty() ? " while (false);" : ""));
  append(statements, request_.after);
  return statements;
}

/// What the special kernel has, for its comment.
Strings KernelWriter::advantages() const {
  Strings all = request_.advantages;
  if (request_.coarsening)
    all.push_back(fmt::format("{} elements a thread", request_.coarsening->count()));
  if (request_.block) all.emplace_back("another block size");
  if (!request_.facts.empty() || !request_.constant_sizes.empty()) all.emplace_back("known values");
  if (!request_.aligned.empty()) all.emplace_back("wide accesses");
  if (!request_.restricting.empty()) all.emplace_back("no aliasing");
  if (request_.register_cap || all.empty()) all.emplace_back("another register limit");
  return all;
}

std::string KernelWriter::special_kernel(const std::string &launcher) {
  Edits edits = attributes_for(draft_, plan_.special_threads);
  append(edits, request_.restricting);
  append(edits, request_.in_special_head);
  append(edits, request_.always_restricting);
  edits.push_back({*text_.kernel.name, plan_.special});
  KernelText::Leading leading{.template_parameter = plan_.pins ? "bool " + fresh("Pinned") : ""};
  for (const KernelParameter &one : parameters()) leading.parameters.push_back(one.declaration);
  Strings statements = assumptions();
  append(statements, work());
  std::string head = text_.head(edits, leading);
  if (plan_.pins) head = replaced(head, "extern \"C\" ", "");
  std::string remark = fmt::format("Faster, with {}.", in_words(advantages()));
  const std::string pointer = fmt::format(" `{}` chooses.", launcher);
  if ((format_.outer + "// " + remark + pointer).size() <= longest_line) remark += pointer;
  const std::string whole =
      fmt::format("\n\n{0}{1}\n{0}{2}", format_.outer, as_comment(remark, format_.outer),
                  format_.function(head, statements));
  return plan_.pins ? text_.with_cpp_linkage(whole) : whole;
}

} // namespace spillway
