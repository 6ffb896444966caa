#include "moves/draft.h"

#include "moves/file_top.h"
#include "source/kernel_lambda.h"
#include "support/edit_history.h"

namespace spillway {
namespace {

/// The top of a file may be host code.
Edit within_string(const Evidence &evidence, const Edit &definition) {
  const std::optional<Span> &start = evidence.string_start;
  return start && start->file == definition.span.file && definition.span.begin <= start->begin
             ? Edit{*start, "\n" + definition.text}
             : definition;
}

} // namespace

Edits rebased(const Edits &history, Edits edits) {
  for (Edit &edit : edits) {
    const auto moved = moved_by(history, edit.span);
    if (!moved) throw Refusal("another move has rewritten line {}", edit.span.line);
    edit.span = *moved;
  }
  return edits;
}

Draft::Draft(const Evidence &known)
    : evidence(known), program_(known.program), model_(program_.parse()) {}

void Draft::parse() {
  if (since_parse_.empty()) return;
  model_ = program_.parse();
  SourceKernel kernel = model_->kernel(evidence.source.symbol);
  if (evidence.source.is_lambda && kernel.lambda != nullptr) kernel = as_lambda(kernel);
  if (!kernel.routine)
    throw Refusal("Clang cannot parse what the moves before it made: {}", kernel.parse_error);
  parsed_ = {kernel, own_routines(*model_, kernel)};
  before_parse_ = program_.edits();
  since_parse_.clear();
  made_once_.clear();
  named_.clear();
  redeclared_.clear();
}

Span Draft::locate(const Span &anchor) const {
  return rebased(before_parse_, {{anchor.before()}})[0].span;
}

void Draft::edit_current(const Edits &edits) {
  const Program next = program_.with(edits);
  since_parse_ = followed_by(since_parse_, program_.texts(), edits);
  program_ = next;
}

void Draft::edit(const Edits &edits) { edit_current(rebased(since_parse_, edits)); }

void Draft::edit_original(const Edits &edits) { edit_current(rebased(program_.edits(), edits)); }

void Draft::edit_once(const Edit &edit) {
  if (contains(made_once_, edit)) return;
  made_once_.push_back(edit);
  this->edit({edit});
}

Span Draft::in_original(const Span &span) const {
  Span original = span;
  for (const Edit &earlier : before_parse_)
    if (earlier.span.file == span.file &&
        earlier.span.begin + earlier.text.size() <= original.begin) {
      const size_t growth = earlier.text.size() - (earlier.span.end - earlier.span.begin);
      original.begin -= growth;
      original.end -= growth;
    }
  return original;
}

void Draft::define(const fs::path &file, std::string_view name, const std::string &text) {
  if (defines(program_.texts().at(file), name)) return;
  const Edit definition = within_string(evidence, at_top(evidence.texts(), file, text));
  append(definitions_, edits_for(file, evidence.texts().at(file), {definition}));
  edit_original({definition});
}

void Draft::define_for_device(const fs::path &file, std::string_view name,
                              const std::string &text) {
  const std::string guard = fmt::format("#ifndef {0}\n#define {0}\n", name);
  if (replaced(program_.texts().at(file), "\r", "").find(guard) != std::string::npos) return;
  const Edit definition = within_string(
      evidence, above_device_code(evidence.texts(), file, guard + text + "#endif\n\n"));
  append(definitions_, edits_for(file, evidence.texts().at(file), {definition}));
  edit_original({definition});
}

void Draft::scaffold(const std::string &declaration) {
  const std::string text = fmt::format("/* scaffolding */ {} ", declaration);
  if (contains(scaffolding_, text)) return;
  scaffolding_.push_back(text);
  edit_original({{evidence.routines.at(0).body.start->before(), text}});
}

void Draft::remove_scaffolding() {
  const fs::path &file = evidence.source.body.file;
  for (const std::string &text : std::exchange(scaffolding_, {})) {
    const size_t at = program_.texts().at(file).find(text);
    edit_current({{{file, at, at + text.size()}, ""}});
  }
}

void Draft::names(const LocalValue &value) {
  if (contains(redeclared_, value.place)) throw Refusal("another move redeclares `{}`", value.name);
  named_.push_back(value.place);
}

void Draft::redeclares(const LocalValue &value) {
  if (contains(named_, value.place)) throw Refusal("another move names `{}`", value.name);
  redeclared_.push_back(value.place);
}

} // namespace spillway
