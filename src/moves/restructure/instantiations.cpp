// Runs a restructuring move on each instantiation of a kernel, and joins what they ask for into one
// draft or one proposal.
#include "moves/launch/guard.h"
#include "moves/launch/parameter_pack.h"
#include "moves/restructure/restructuring.h"
#include "source/syntax.h"

namespace spillway {
namespace {

FlatLaunch flatness_of(const Evidence &evidence) {
  FlatLaunch flat;
  const Geometry &geometry = evidence.main_launch().geometry;
  for (int d = 1; d < 3; ++d) {
    flat.block.at(d) = geometry.block.at(d) == 1;
    flat.grid.at(d) = geometry.grid.at(d) == 1;
  }
  return flat;
}

const Accesses &accesses_of(const BodyReading &reading, const Evidence &evidence) {
  const FlatLaunch flat = flatness_of(evidence);
  if (reading.accesses == nullptr || reading.accesses->flat != flat)
    reading.accesses = std::make_shared<const Accesses>(reading.reader, reading.function, flat);
  return *reading.accesses;
}

void require_restructurable(const Evidence &evidence) {
  require(!evidence.routines.empty() && !evidence.launches.empty() &&
              evidence.program.parse()->syntax != nullptr,
          "Clang could not parse the kernel");
  require(evidence.routines[0].body.start.has_value(),
          "no code can go before its definition, which has a qualified name, or follows a macro or "
          "an `#if` that may be a part of it");
  if (evidence.language == Language::opencl) {
    size_t uses = 0;
    for (const auto &[path, text] : evidence.texts())
      uses += std::ranges::count(tokenize(text), evidence.source.identifier, &Token::text);
    return require(uses <= evidence.source.places.size(), "another kernel may call it");
  }
  require_own_launches(evidence);
  require(!parameter_pack(evidence.texts(), evidence.source), "it takes a parameter pack");
  require(!evidence.baseline.required_block, "it requires its block");
  require(!evidence.has_hidden_bounds(), "a macro or another declaration gives it launch bounds");
}

/// `text` has two blanks for each level.
std::string reindented(const std::string &text, const std::string &step) {
  std::string result;
  for (const std::string_view line : lines_of(text)) {
    const size_t blanks = indent_at(line, 0).size();
    for (size_t level = 0; level < blanks / 2; ++level) result += step;
    result.append(line.substr(blanks)).append("\n");
  }
  return result;
}

} // namespace

void survey(const Draft &draft, llvm::function_ref<void(Restructuring &)> visit) {
  require_restructurable(draft.evidence);
  const Formatting format(draft.model().texts, draft.kernel());
  Syntax &syntax = *draft.model().syntax;
  const std::scoped_lock lock(syntax.mutex);
  Restructuring own(
      draft, format,
      accesses_of(*syntax.reader.readings.at(*draft.kernel().routine), draft.evidence));
  visit(own);
}

MoveClass restructure(Draft &draft, WriteMove write, const Step &step) {
  require_restructurable(draft.evidence);
  const Formatting format(draft.model().texts, draft.kernel());
  const Routine &tuned = draft.model().outline.at(*draft.kernel().routine);
  std::deque<Restructuring> all;
  Proposals notes;
  each_instantiation(draft.model(), tuned, draft.evidence.dialect(), notes,
                     [&](const ParsedFunction &kernel) {
                       const Accesses &accesses = accesses_of(kernel.reading, draft.evidence);
                       write(&kernel.routine == &tuned ? all.emplace_front(draft, format, accesses)
                                                       : all.emplace_back(draft, format, accesses),
                             step.parameters);
                     });
  for (const Restructuring &one : all) one.check_branches();
  Restructuring &own = all.front();
  for (Restructuring &other : llvm::drop_begin(all)) {
    require(other.edits == own.edits &&
                other.request.launch_declarations == own.request.launch_declarations,
            "its instantiations need different edits");
    own.move_class = std::max(own.move_class, other.move_class);
    for (auto &[name, builtins] : other.types) own.types[name].merge(builtins);
    for (const Formula &test : other.request.tests) // with the values of that instantiation
      if (const Strings names{"grid", "block"}; llvm::none_of(
              own.request.tests, [&](auto &one) { return one.text(names) == test.text(names); }))
        own.test(test);
    own.request.type_declarations.merge(other.request.type_declarations);
    own.request.branch_tests.merge(other.request.branch_tests);
    for (const ApartGroup &group : other.request.apart_groups)
      if (!contains(own.request.apart_groups, group)) own.request.apart_groups.push_back(group);
  }
  draft.request = own.request;
  Strings instances;
  for (const Restructuring &one : all)
    if (!one.instance.empty())
      instances.push_back(all.size() > 1 && mentions(one.instance, "&&") ? "(" + one.instance + ")"
                                                                         : one.instance);
  require(instances.empty() || instances.size() == all.size(),
          "its instantiations run different code");
  if (const std::string test = all.size() > 1 ? "(" + join(instances, " || ") + ")" : own.instance;
      !instances.empty() && !contains(draft.request.build_tests, test))
    draft.request.build_tests.push_back(test);
  std::erase_if(own.types, [&](const auto &one) { return mentions(own.instance, one.first); });
  for (const auto &[name, builtins] : own.types)
    if (const std::string test = type_test(name, builtins);
        !contains(draft.request.build_tests, test))
      draft.request.build_tests.push_back(test);
  if (!own.team.empty()) draft.team = own.team;
  for (const auto &[guard, text] : own.definitions)
    if (draft.evidence.language != Language::opencl)
      draft.define_for_device(draft.kernel().body.file, guard,
                              "namespace spillway {\n" + reindented(text, format.step) + "}\n");
    else if (!mentions(draft.program().texts().at(draft.kernel().body.file), guard))
      draft.edit(
          {{above_function(draft.model().texts, tuned), reindented(text, format.step) + "\n"}});
  draft.edit(own.edits);
  for (const std::string &declaration : own.scaffolding) draft.scaffold(declaration);
  return own.move_class;
}

bool offer(Proposals &proposals, const Draft &draft, WriteMove write, Step step,
           Schedule others) try {
  Draft trial = draft;
  step.move_class = restructure(trial, write, step);
  step.pins = trial.request.fixes_block && !draft.evidence.block_is_fixed();
  for (const Formula &test : trial.request.tests)
    if (!test.holds_for(draft.evidence.main_launch()))
      throw Refusal("its launch would fail the test `{}`", test.text({"grid", "block"}));
  others.insert(others.begin(), std::move(step));
  proposals.add(std::move(others));
  return true;
} catch (const Refusal &refusal) {
  proposals.refuse(refusal.what());
  return false;
}

Step step_of(const Move &move, const Evidence &evidence, std::vector<int64_t> parameters,
             std::string description) {
  return {.move = &move,
          .anchor = *evidence.source.name,
          .parameters = std::move(parameters),
          .description = std::move(description),
          .reaches_every_launch = evidence.language == Language::opencl};
}

} // namespace spillway
