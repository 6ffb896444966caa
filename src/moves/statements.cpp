#include "moves/statements.h"

#include "source/tokens.h"

namespace spillway {

int rank_at_place(const Body &body, const LocalValue &value) {
  return static_cast<int>(std::count_if(body.values.data(), &value, [&](const LocalValue &other) {
    return other.place == value.place;
  }));
}

FoundValue find_value(const Draft &draft, const Span &place, int rank) {
  const Span now = draft.locate(place);
  for (const Routine &routine : draft.routines())
    for (const LocalValue &value : routine.body.values)
      if (value.place.starts_with(now) && rank_at_place(routine.body, value) == rank)
        return {routine, value};
  throw Refusal("another move has rewritten the variable at line {}", place.line);
}

const BodyStatement &find_statement(const Draft &draft, const Span &before) {
  const Span now = draft.locate(before);
  for (const Routine &routine : draft.routines())
    for (const BodyStatement &statement : routine.body.statements)
      if (statement.before.starts_with(now) && statement.takes_statement) return statement;
  throw Refusal("another move has rewritten the statement at line {}", before.line);
}

Edits put_before(const std::string &text, const BodyStatement &before,
                 const std::string &statement) {
  const Span &place = before.before;
  const size_t start = line_start(text, place.begin);
  if (before.close) return {{place, "{ " + statement + " "}, {*before.close, " }"}};
  if (start + indent_at(text, place.begin).size() < place.begin) return {{place, statement + " "}};
  // A pragma is often not indented like the loop below it.
  const size_t model = text[place.begin] == '#' ? text.find('\n', place.begin) + 1 : place.begin;
  return {{{place.file, start, start, place.line},
           fmt::format("{}{}\n", indent_at(text, model), statement)}};
}

void put_before(Draft &draft, const BodyStatement &before, const std::string &statement) {
  draft.edit(put_before(draft.model().texts.at(before.before.file), before, statement));
}

void TargetMacro::define(Draft &draft, const fs::path &file) const {
  draft.define(file, head.substr(0, head.find('(')),
               fmt::format("// {}\n#if {}\n#define {} {}\n#else\n#define {} ((void)0)\n#endif\n\n",
                           comment, condition, head, definition, head));
}

bool can_be_assigned(const LocalValue &value) {
  return value.plain && value.elements == 0 && (!value.is_const || value.const_word);
}

void make_assignable(Draft &draft, const LocalValue &value) {
  if (!can_be_assigned(value)) throw Refusal("`{}` can no longer be assigned", value.name);
  draft.names(value);
  if (value.is_const) draft.edit_once({*value.const_word, ""});
}

int statement_after(const Body &body, const LocalValue &value) {
  const std::vector<BodyStatement> &all = body.statements;
  const int next = value.statement < 0            ? (all.empty() || all[0].parent >= 0 ? -1 : 0)
                   : all[value.statement].is_loop ? -1
                                                  : all[value.statement].next;
  return next >= 0 && all[next].takes_statement ? next : -1;
}

int beside_declaration(const Body &body, const LocalValue &value, int statement) {
  const int parent = value.statement < 0 ? -1 : body.statements[value.statement].parent;
  while (statement >= 0 && body.statements[statement].parent != parent)
    statement = body.statements[statement].parent;
  return statement;
}

bool is_held(const Holder &holder, const LocalValue &value) {
  return holder.name.quality == Name::variable && mentions(holder.name.text, value.name);
}

const LoopPressure *loop_of(const Evidence &evidence, const Routine &routine,
                            const BodyStatement &statement) {
  for (const LoopPressure &loop : evidence.pressure.loops)
    if (statement.is_loop && loop.report.place.file == routine.file &&
        loop.extent.end == statement.extent.end)
      return &loop;
  return nullptr;
}

Span above_function(const FileTexts &texts, const Routine &routine) {
  Span place = routine.body.start.value();
  const std::string_view text = texts.at(place.file);
  const size_t start = line_start(text, place.begin);
  if (trim(text.substr(start, place.begin - start)).empty()) place.begin = start;
  while (place.begin > line_start(text, 0) && text[place.begin - 1] == '\n') {
    size_t above = line_start(text, place.begin - 1);
    const size_t opening = text.rfind("/*", place.begin - 1);
    if (trim(text.substr(above, place.begin - above)).ends_with("*/") && opening != text.npos)
      above = line_start(text, opening);
    if (match("^/[/*]", trim(text.substr(above, place.begin - above))).empty()) break;
    place.begin = above;
  }
  return place.before();
}

} // namespace spillway
