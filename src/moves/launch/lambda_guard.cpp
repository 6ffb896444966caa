// Constants and launch bounds for one lambda of many that share a kernel template.
//
//   each<<<g, b>>>(spillway_bound<1024, 1>([=] __device__(int i) {
//     const auto body = [&](const decltype(n) n_arg) { ... };
//     if (n == 16) body(16); else body(n);
//   }));
//
// The template takes its bounds from the lambda's type, and has none for any other.
#include "moves/launch/guard.h"
#include "source/kernel_lambda.h"

namespace spillway {
namespace {

constexpr const char *bounds_definition =
    R"(// A lambda that is passed through spillway_bound<THREADS, BLOCKS>() gives its kernel those launch
// bounds on {0}. Other lambdas, and other targets, get none.
#ifndef {1}
template <int Threads, int Blocks, class F> struct spillway_bounded : F {{
  explicit spillway_bounded(const F &f) : F(f) {{}}
}};
template <int Threads, int Blocks, class F>
spillway_bounded<Threads, Blocks, F> spillway_bound(const F &f) {{
  return spillway_bounded<Threads, Blocks, F>(f);
}}
template <class F> struct spillway_bounds {{ static const int threads = 0, blocks = 0; }};
template <int Threads, int Blocks, class F>
struct spillway_bounds<spillway_bounded<Threads, Blocks, F> > {{
  static const int threads = Threads, blocks = Blocks;
}};
#if {2} && defined(__NVCC__)
#define {1}(F) __launch_bounds__(spillway_bounds<F>::threads, spillway_bounds<F>::blocks)
#else
#define {1}(F)
#endif
#endif

)";

void add_bounds(Draft &draft) {
  const Evidence &evidence = draft.evidence;
  const auto &bounding = evidence.source.lambda->bounding;
  const LaunchRequest &request = draft.request;
  if (!bounding || request.cap_form != CapForm::by_bounds)
    throw Refusal("{}", why_no_cap(evidence));
  if (!bounding->is_prepared) {
    draft.define(bounding->kernel_name.file, bounds_macro,
                 fmt::format(fmt::runtime(bounds_definition), chip_of(evidence.target->name),
                             bounds_macro, architecture_test(evidence)));
    draft.edit_original(
        {{bounding->kernel_name.before(), fmt::format("{}({}) ", bounds_macro, bounding->type)}});
  }
  const int threads = request.bounded_threads;
  draft.edit_original({{bounding->expression.before(),
                        fmt::format("spillway_bound<{}, {}>(", threads,
                                    blocks_for(*evidence.target, *request.register_cap, threads))},
                       {bounding->expression.after(), ")"}});
}

/// The body as other moves have left it, between its braces.
Span inside_of_body(const Draft &draft) {
  const Span &body = draft.evidence.source.body;
  const Edits braces =
      rebased(draft.program().edits(), {{{body.file, body.begin, body.begin + 1, body.line}},
                                        {{body.file, body.end - 1, body.end, body.line}}});
  return {body.file, braces[0].span.end, braces[1].span.begin, body.line};
}

/// The names in every `#if` branch change alike. A macro that has one in itself still gets the
/// capture.
Edits renamed_and_indented(const std::string &file, const Span &inside,
                           const std::map<std::string, std::string> &names,
                           const std::string &step) {
  const std::string text = file.substr(inside.begin, inside.end - inside.begin);
  const std::vector<Token> tokens = tokenize(text);
  Edits edits;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const size_t at = inside.begin + tokens[i].offset;
    const auto name = names.find(std::string(tokens[i].text));
    const bool is_renamed = name != names.end() &&
                            (i == 0 || !contains(std::array{".", "->", "::"}, tokens[i - 1].text));
    if (is_renamed && tokens[i].in_directive)
      throw Refusal("a directive in its body names `{}`", name->first);
    const bool moves =
        tokens[i].starts_line && !tokens[i].in_directive && line_start(file, at) > inside.begin;
    if (is_renamed || moves)
      edits.push_back({{inside.file, at, at + (is_renamed ? name->first.size() : 0), inside.line},
                       (moves ? step : "") + (is_renamed ? name->second : "")});
  }
  return edits;
}

LaunchPlan add_constants(Draft &draft) {
  const Evidence &evidence = draft.evidence;
  const KernelText text(evidence, evidence.texts(), evidence.source);
  const Formatting &format = text.format;
  const Guard guard{.facts = draft.request.facts};
  const FileTexts &texts = draft.program().texts();
  const Span inside = inside_of_body(draft);
  const std::string &file = texts.at(inside.file);
  const FileTexts own{{inside.file, evidence.texts().at(inside.file)}};
  std::map<std::string, std::string> names;
  Strings parameters;
  Strings constants;
  Strings captures;
  for (const Fact &fact : guard.facts) {
    const Parameter &capture = fact.input.in(evidence.source);
    names[capture.name] = unused_name(own, capture.name + "_arg");
    parameters.push_back(fmt::format("const decltype({}) {}", capture.name, names[capture.name]));
    constants.push_back(literal_for(capture, fact.value));
    captures.push_back(capture.name);
  }
  const std::string body = unused_name(own, "body");
  const std::string inner = format.body + format.step;
  Edits edits = renamed_and_indented(file, inside, names, format.step);
  const size_t last = file.find_last_not_of(" \t\r\n", inside.end - 1) + 1;
  edits.insert(edits.begin(),
               {inside.before(), "\n" + format.body +
                                     listed(format.body, fmt::format("const auto {} = [&](", body),
                                            parameters, ") {")});
  edits.push_back(
      {{inside.file, std::max(last, inside.begin), inside.end, inside.line},
       fmt::format(
           "\n{0}}};\n{0}// With this known, the compiler makes faster code.\n{0}{1}\n{0}{2}\n{3}",
           format.body,
           format.controlled(
               fmt::format("if ({})", conjunction(text.fact_tests(guard), format.body + "    ")),
               listed(inner, body + "(", constants, ");")),
           format.controlled("else", listed(inner, body + "(", captures, ");")), format.outer)});
  draft.edit_current(edits);
  return {.form = LaunchPlan::guard_in_kernel, .guard = guard};
}

/// The host and the device each lay out the captures by their first use. If they may see different
/// code, an edit could move a first use for one of them alone.
void require_one_layout(const Draft &draft) {
  const SourceKernel &source = draft.evidence.source;
  const KernelLambda &lambda = *source.lambda;
  if (lambda.doubt.empty() || lambda.implicit_captures.empty()) return;
  const auto changes_code = [&](const Edit &edit) {
    const auto is_code = [](const Token &token) { return !token.in_directive; };
    const Span &body = source.body;
    return edit.span.file == body.file && edit.span.begin > body.begin &&
           edit.span.begin < body.end &&
           (std::ranges::any_of(tokenize(edit.text), is_code) ||
            (edit.text.empty() && edit.span.begin != edit.span.end));
  };
  if (!draft.request.facts.empty() || std::ranges::any_of(draft.program().edits(), changes_code))
    throw Refusal("the host and the device might then lay out its captures differently: it has {}",
                  lambda.doubt);
}

} // namespace

Candidate guard_lambda(Draft &draft) {
  require_one_layout(draft);
  Candidate candidate;
  if (!draft.request.facts.empty()) candidate.launch = add_constants(draft);
  if (draft.request.register_cap) add_bounds(draft);
  candidate.edits = candidate.device_edits = candidate.special_edits = draft.program().edits();
  return candidate;
}

std::string why_no_cap(const Evidence &evidence) {
  return evidence.source.is_lambda
             ? "a cap for one lambda needs nvcc, and a kernel template that can be edited, has no "
               "bounds of its own and takes the lambda as it is"
             : "a macro, an `#if` or another declaration may give it launch bounds, and no cap can "
               "stand beside those";
}

} // namespace spillway
