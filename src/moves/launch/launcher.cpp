// It has the kernel's own parameters, so each argument is still written and evaluated once, and the
// guard sees what the kernel gets.
#include "moves/launch/launcher.h"

#include "machine/symbol.h"

namespace spillway {

Launcher::Launcher(const KernelText &text)
    : name(unused_name(text.texts, "launch_" + text.kernel.identifier)), text_(text),
      source_(text.kernel), own_stream_type_(names_stream_type() ? "" : text.name_with("_stream")) {
  std::ranges::copy_if(source_.sites, std::back_inserter(sites_), &LaunchSite::editable);
  if (!sites_.empty() && sites_[0].wrapper != nullptr) {
    configuration = wrapped.emplace(text, *sites_[0].wrapper).configuration;
    return;
  }
  size_t parts = 0;
  for (const LaunchSite &site : sites_) parts = std::max(parts, site.configuration.size());
  // A site that keeps its order declares these names among the user's own.
  const bool is_alone =
      std::ranges::none_of(sites_, [](auto &site) { return site.ordered_until.has_value(); });
  for (const auto &[brief, distinct] : {std::pair{"grid", "grid_dims"},
                                        {"block", "block_dims"},
                                        {"shared", "shared_bytes"},
                                        {"stream", "on_stream"}})
    if (configuration.size() < parts)
      configuration.push_back(is_alone && text.is_free(brief) ? brief
                                                              : unused_name(text.texts, distinct));
}

Strings Launcher::launch(const std::string &kernel, const Strings &parts, Strings leading) const {
  const Strings arguments = text_.parameter_names(std::move(leading));
  if (wrapped) return wrapped->launch(kernel, parts, arguments);
  const std::string indent = text_.format.body + text_.format.step;
  return {listed(indent, listed(indent, kernel + "<<<", parts, ">>>("), arguments, ");")};
}

bool Launcher::is_flat(size_t part) const {
  return wrapped && !(part == 0 ? wrapped->wrapper.grid : wrapped->wrapper.block).integer.empty();
}

std::string Launcher::definition(const Strings &tests, const Strings &special,
                                 const std::string &comment, const std::string &branch_test) const {
  const Formatting &format = text_.format;
  const std::string test = fmt::format("if ({})", conjunction(tests, format.body + "    "));
  const std::string inner = "\n" + format.body + format.step;
  const std::string general = launch(general_name(), configuration).at(0);
  const std::string taken = join(special, inner);
  const Strings sizes = wrapped ? wrapped->declarations(test + taken) : Strings{};
  const std::string leaving = special.back().starts_with("return ") ? "" : inner + "return;";
  const std::string opening = sizes.empty() ? "" : sizes[0] + "\n" + format.body;
  const Strings statements =
      !branch_test.empty()
          ? Strings{fmt::format("#if {}\n{}{}{} {{{}{}{}\n{}}}\n#endif", branch_test, format.body,
                                opening, test, inner, taken, leaving, format.body),
                    general}
      : special.size() == 1
          ? Strings{opening + format.controlled(test, special[0]),
                    format.controlled("else", general)}
          : Strings{opening + test + " {" + inner + taken, format.controlled("} else", general)};
  return fmt::format("{}\n\n{}{}{}{}", needs_prototype() ? "" : stream_typedef(),
                     comment.empty() ? "" : format.outer + as_comment(comment, format.outer) + "\n",
                     format.outer, head(text_.parameters()),
                     replaced(format.braced(statements), format.body + "#if ", "#if "));
}

// A parameter may have the kernel's own name.
std::string Launcher::general_name() const {
  const std::string whole = replaced(name_of(source_.symbol), "(anonymous namespace)::", "");
  return text_.instance_of(contains(text_.parameter_names(), source_.identifier)
                               ? "::" + whole.substr(0, whole.find('<'))
                               : source_.identifier);
}

Edits Launcher::site_edits() const {
  Edits edits;
  if (needs_prototype())
    edits.push_back({source_.prototype_end->after(),
                     fmt::format("{}\n{}{};", stream_typedef(), text_.format.outer,
                                 head(prototype_parameters()))});
  for (const LaunchSite &site : sites_) {
    if (wrapped) {
      append(edits, wrapped->site_edits(site, name));
      continue;
    }
    const std::string &text = text_.texts.at(site.call.file);
    std::string rest;
    for (size_t i = site.configuration.size(); i < configuration.size(); ++i) rest += ", 0";
    const std::string arguments = text.substr(site.closing.end, site.call.end - site.closing.end);
    if (tokenize(arguments).size() > 1 && !text_.parameter_names().empty())
      rest += contains(std::string_view("\r\n "), text[site.closing.end]) ? "," : ", ";
    append(edits, site.ordered_until ? in_order(site) : Edits{});
    append(edits, {{site.name, name}, {site.opening, "("}, {site.closing, rest}});
  }
  return edits;
}

/// If the file names it outside any `#if`, every build has it, HIP's too.
bool Launcher::names_stream_type() const {
  const std::string &text = text_.texts.at(source_.body.file);
  if (text.find("cudaStream_t") == text.npos) return false;
  const std::vector<Branch> branches = branches_of(text);
  return std::ranges::any_of(tokenize(text), [&](const Token &token) {
    return token.text == "cudaStream_t" && !token.in_directive &&
           std::ranges::none_of(branches, [&](const Branch &b) { return b.holds(token.offset); });
  });
}

std::string Launcher::stream_typedef() const {
  if (configuration.size() < 4 || own_stream_type_.empty()) return "";
  return fmt::format("\n\n#ifdef __HIP__\n{0}typedef hipStream_t {1};\n#else\n"
                     "{0}typedef cudaStream_t {1};\n#endif",
                     text_.format.outer, own_stream_type_);
}

std::string Launcher::declared(size_t part, const std::string &scope) const {
  const std::array<std::string, 4> types{"dim3", "dim3", "size_t",
                                         own_stream_type_.empty() ? "cudaStream_t"
                                                                  : scope + own_stream_type_};
  return types.at(part) + " " + configuration[part];
}

bool Launcher::needs_prototype() const {
  return std::ranges::any_of(sites_, &LaunchSite::precedes_definition);
}

/// The definition may name types that are not yet declared there.
Strings Launcher::prototype_parameters() const {
  const Span &end = *source_.prototype_end;
  for (const Declaration &one : source_.declarations)
    if (const Span &head = one.head;
        head.file == end.file && head.end < end.begin && one.template_header.empty())
      if (const std::string list(
              trim(text_with_edits(text_.texts, {end.file, head.end, end.begin})));
          list.ends_with(')') && list.find_first_of(";/#=") == list.npos &&
          !source_.parameters.empty()) {
        Strings each = arguments_of("f" + list);
        for (std::string &parameter : each) parameter = trim(parameter);
        return each;
      }
  return text_.parameters();
}

std::string Launcher::head(const Strings &own) const {
  Strings parameters = wrapped ? wrapped->parameters() : Strings{};
  for (size_t i = 0; !wrapped && i < configuration.size(); ++i) parameters.push_back(declared(i));
  append(parameters, own);
  return listed(text_.format.outer,
                fmt::format("{}{}inline {} {}(", text_.template_line({}),
                            source_.is_internal ? "static " : "",
                            wrapped ? wrapped->wrapper.result : "void", name),
                parameters, ")");
}

/// The configuration becomes variables, so that it is still evaluated before the arguments.
Edits Launcher::in_order(const LaunchSite &site) const {
  const std::string &text = text_.texts.at(site.call.file);
  const std::string &step = text_.format.step;
  const std::string indent(indent_at(text, site.call.begin));
  const std::string scope = text.substr(site.call.begin, site.name.begin - site.call.begin);
  const std::string line = (site.setting == LaunchSite::in_macro_body ? " \\\n" : "\n") + indent;
  // The semicolon that a macro leaves to its user must end the statement, or an `else` would break.
  const bool has_semicolon = site.ordered_until->begin < site.ordered_until->end;
  std::string opening = has_semicolon ? "{" : "do {";
  Edits edits;
  for (size_t i = 0; i < site.configuration.size(); ++i) {
    const Span &part = site.configuration[i];
    if (is_literal(text_with_edits(text_.texts, part))) continue;
    opening += fmt::format("{}{}const {} = {};", line, step, declared(i, scope),
                           text_with_edits(text_.texts, part));
    edits.push_back({part, configuration[i]});
  }
  append(edits,
         {{site.call.before(), opening + line + step},
          {site.ordered_until->after(), has_semicolon ? line + "}" : ";" + line + "} while (0)"}});
  return edits;
}

} // namespace spillway
