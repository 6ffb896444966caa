#include "moves/launch/wrapper_call.h"

namespace spillway {

WrapperCall::WrapperCall(const KernelText &text, const LaunchWrapper &own)
    : wrapper(own), text_(text), taken_{own.name} {
  if (contains(text.parameter_names(), wrapper.name))
    throw Refusal("one of its parameters hides the wrapper `{}`", wrapper.name);
  for (const LaunchWrapper::Input &input : wrapper.inputs) inputs.push_back(fresh(input.name));
  for (const std::string &input : inputs) copies_.push_back(fresh("tuned_" + input));
  for (const auto &[part, name] : {std::pair{wrapper.grid, "grid"}, {wrapper.block, "block"}})
    configuration.push_back(part.member.empty() && part.integer.empty() ? text_of(part)
                                                                        : fresh(name));
  if (wrapper.shared) configuration.push_back(text_of(*wrapper.shared));
}

std::string WrapperCall::fresh(const std::string &wanted) {
  std::string name = wanted;
  for (int number = 2; !text_.is_free(name) || contains(taken_, name); ++number)
    name = wanted + std::to_string(number);
  return taken_.emplace_back(name);
}

std::string WrapperCall::text_of(const LaunchWrapper::Part &part) const {
  const std::string &input = inputs.at(part.input);
  if (part.member.empty()) return input;
  return input + (wrapper.inputs[part.input].is_pointer ? "->" : ".") + part.member;
}

Strings WrapperCall::parameters() const {
  Strings all;
  for (size_t i = 0; i < inputs.size(); ++i) all.push_back(wrapper.inputs[i].type + inputs[i]);
  return all;
}

Strings WrapperCall::declarations(const std::string &code) const {
  Strings named;
  for (size_t i = 0; const LaunchWrapper::Part &part : {wrapper.grid, wrapper.block})
    if (const std::string &name = configuration[i++];
        name != text_of(part) &&
        !match(("(^|[^A-Za-z0-9_.>])" + name + "\\.[xyz]").c_str(), code).empty())
      named.push_back(fmt::format("{} = {}", name, text_of(part)));
  if (named.empty()) return {};
  return {listed(text_.format.body, "const dim3 ", named, ";")};
}

Strings WrapperCall::attribute_tests() const {
  if (!wrapper.takes_attributes) return {};
  const std::string none = inputs[0] + "->numAttrs == 0";
  const bool may_overlap = std::ranges::any_of(text_.kernel.sites, [&](const LaunchSite &site) {
    return site.editable() && mentions(text_.texts.at(site.call.file), overlap_attribute);
  });
  if (!may_overlap) return {none};
  return {fmt::format("({0} || ({1}->numAttrs == 1 &&\n{2}     {1}->attrs->id == {3}))", none,
                      inputs[0], text_.format.body, overlap_attribute)};
}

Strings WrapperCall::launch(const std::string &kernel, const Strings &parts,
                            const Strings &arguments) const {
  Strings statements;
  Strings given = inputs;
  for (size_t i = 0; i < 2; ++i) {
    if (parts[i] == configuration[i]) continue;
    const auto &[input, member, integer] = i == 0 ? wrapper.grid : wrapper.block;
    const std::string value = integer.empty() || is_literal(parts[i])
                                  ? parts[i]
                                  : fmt::format("({})({})", integer, parts[i]);
    const bool is_pointer = wrapper.inputs[input].is_pointer;
    if (!member.empty() && given[input] == inputs[input])
      statements.push_back(
          fmt::format("auto {} = {}{};", copies_[input], is_pointer ? "*" : "", inputs[input]));
    if (!member.empty())
      statements.push_back(fmt::format("{}.{} = {};", copies_[input], member, value));
    given[input] = member.empty() ? value : (is_pointer ? "&" : "") + copies_[input];
  }
  given.insert(given.begin() + static_cast<ptrdiff_t>(wrapper.kernel_position),
               std::string(trim(kernel)));
  append(given, arguments);
  statements.push_back(listed(text_.format.body + text_.format.step,
                              (wrapper.result == "void" ? "" : "return ") + wrapper.name + "(",
                              given, ");"));
  return statements;
}

// The template's arguments leave the wrapper's parentheses, which hid their commas from a macro.
Edits WrapperCall::site_edits(const LaunchSite &site, const std::string &launcher) const {
  std::string callee = text_with_edits(text_.texts, site.kernel, {{site.name, launcher}});
  if (site.setting != LaunchSite::in_code && callee.find(',') != callee.npos)
    callee = "(" + callee + ")";
  return {{site.opening, callee + "("}, {site.closing, ""}};
}

} // namespace spillway
